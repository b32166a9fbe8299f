"""How much of a message's documents is read."""

from spamodds.mail.limits import KIB, MIB

MAX_DOCUMENTS = 16
# Of a document as it is sent, before decoding. Of a larger one, the start and the end are held.
MAX_DOCUMENT_BYTES = 4 * MIB
MAX_ALL_DOCUMENT_BYTES = 6 * MIB
# Every document gets this much, however large the ones before it.
MIN_DOCUMENT_BYTES = 64 * KIB

# Of a page or a text, without its long scripts, style sheets and embedded pictures.
MAX_SOURCE_BYTES = 96 * KIB
MAX_ALL_SOURCE_BYTES = 192 * KIB
MIN_SOURCE_BYTES = 4 * KIB

MAX_PDF_PAGES = 10
# CPU time for all of a message's binary documents, and memory for each.
MAX_CONVERTER_SECONDS = 0.12
MAX_CONVERTER_MEMORY = 128 * MIB

# A body with this much text may take most of the time that a message has, so its documents get less.
LARGE_BODY_BYTES = 128 * KIB
SHARE_BESIDE_LARGE_BODY = 0.5
