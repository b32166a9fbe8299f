"""How much of a message is read. Mail past a cap is scored on what fits, and names the cap."""

KIB = 1024
MIB = 1024 * KIB

MAX_MESSAGE_BYTES = 128 * MIB

MAX_HEADERS = 1000
MAX_HEADER_BYTES = 32 * KIB
MAX_ALL_HEADER_BYTES = 512 * KIB
# Past the caps above, this many more headers are searched for those that say how to read the body.
MAX_HEADERS_SEARCHED = 30_000

MAX_PARTS = 500
MAX_NESTING = 40
MAX_DASHED_LINES = 50_000

MAX_PLAIN_BYTES = 256 * KIB
MAX_HTML_BYTES = 1536 * KIB
MAX_ALL_TEXT_BYTES = 2 * MIB
# Every text part gets this much, however large the ones before it.
MIN_TEXT_BYTES = 2 * KIB
# The end of an oversized part is read too, since padding in front is the usual way to hide text.
TAIL_BYTES = 32 * KIB
MAX_DIGESTED_BYTES = 8 * MIB

# What is scored and stored of a message's attachments. `documents.limits` has how much of them is read.
MAX_EXCERPT_BYTES = 4 * KIB
MAX_EXCERPT_LINKS = 8
# Text that does not fit in the excerpts is scored in sections, which are never stored.
SECTION_BYTES = KIB
MAX_SECTIONS = 32

MAX_MARKUP = 40_000
# Work on styles is counted in steps, each about the time that reading one byte takes.
STYLE_STEPS_PER_TAG = 256
# The passages of uncertain text that are kept apart, and the longest ones that are scored by themselves.
MAX_PASSAGES = 200
MAX_VIEWS = 6
MAX_VIEW_BYTES = 8 * KIB
MAX_SHOWN_BYTES = 256 * KIB
MAX_WORDS = 16_000
MAX_LINKS = 1000
