"""Take text, links and inner files out of the binary formats. Only the sandbox may call these.

Each function yields what it finds as it goes, so that a crash later in the file loses only the rest.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from spamodds.mail.documents.kinds import FileKind
from spamodds.mail.documents.limits import MAX_PDF_PAGES
from spamodds.mail.limits import KIB, MAX_EXCERPT_BYTES

# What is found: a label and its bytes. The label is one of these, a `FileKind`, or FILE and a file's name.
Piece = tuple[str, bytes]
WORDS, FAINT_WORDS, LINK, FILE = "words", "faint words", "link", "file:"

MAX_LINKS_A_PAGE = 50
MIN_LETTER_POINTS = 3
# Of 255, for each colour of white ink, and for the opacity of clear ink.
NEARLY_WHITE, NEARLY_CLEAR = 240, 16
MAX_LINK_BYTES = 2 * KIB
MAX_RTF_BYTES = 256 * KIB
MAX_PDF_TEXT_BYTES = 16 * KIB


def read_pdf(data: bytes) -> Iterator[Piece]:
    import pypdfium2

    document, room = pypdfium2.PdfDocument(data), MAX_PDF_TEXT_BYTES
    for number in range(min(len(document), MAX_PDF_PAGES)):
        with suppress(pypdfium2.PdfiumError):
            page = document[number]
            yield from _pdf_links(document, page)
            words, faint_words = _pdf_words(page, room)
            yield WORDS, words
            yield FAINT_WORDS, faint_words
            room -= len(words)
        if room <= 0:
            break


def _pdf_words(page: Any, room: int) -> tuple[bytes, bytes]:
    """The lines that can be seen, and apart from them the rest: filler, or the text of a scanned picture."""
    from pypdfium2 import raw

    text, bounds = page.get_textpage(), page.get_bbox()
    clear, faint = bytearray(), bytearray()
    at = 0
    for line in text.get_text_range().split("\n"):
        # PDFium marks a hyphen at the end of a line with U+FFFE.
        if words := line.replace("\ufffe", "").split():
            letter = raw.FPDFText_GetCharIndexFromTextIndex(text, at + len(line) - len(line.lstrip()))
            (faint if _is_faint(text, letter, bounds) else clear).extend(" ".join([*words, ""]).encode())
        at += len(line.encode("utf-16-le")) // 2 + 1
        if len(clear) >= room:
            break
    return bytes(clear[:room]), bytes(faint[:MAX_EXCERPT_BYTES])


def _is_faint(text: Any, letter: int, bounds: tuple[float, ...]) -> bool:
    """Whether the letter is tiny, off the page, white or not painted."""
    import ctypes

    from pypdfium2 import raw

    box, ink = raw.FS_RECTF(), [ctypes.c_uint() for _ in "RGBA"]
    if not raw.FPDFText_GetLooseCharBox(text, letter, box) or not raw.FPDFText_GetFillColor(
        text, letter, *ink
    ):
        return False
    left, bottom, right, top = bounds
    mode = raw.FPDFTextObj_GetTextRenderMode(raw.FPDFText_GetTextObject(text, letter))
    return bool(
        max(box.top - box.bottom, box.right - box.left) < MIN_LETTER_POINTS
        or not (box.right > left and box.left < right and box.top > bottom and box.bottom < top)
        or min(colour.value for colour in ink[:3]) >= NEARLY_WHITE
        or ink[3].value < NEARLY_CLEAR
        or mode == raw.FPDF_TEXTRENDERMODE_INVISIBLE
    )


def _pdf_links(document: Any, page: Any) -> Iterator[Piece]:
    import ctypes

    from pypdfium2 import raw

    place, link = ctypes.c_int(0), raw.FPDF_LINK()
    for _ in range(MAX_LINKS_A_PAGE):
        if not raw.FPDFLink_Enumerate(page, place, link):
            break
        if action := raw.FPDFLink_GetAction(link):
            buffer = ctypes.create_string_buffer(raw.FPDFAction_GetURIPath(document, action, None, 0) + 1)
            raw.FPDFAction_GetURIPath(document, action, buffer, len(buffer))
            yield LINK, buffer.value[:MAX_LINK_BYTES]


def read_rtf(data: bytes) -> Iterator[Piece]:
    from striprtf.striprtf import rtf_to_text

    text = rtf_to_text(data[:MAX_RTF_BYTES].decode("cp1252", "replace"), errors="replace")
    yield WORDS, text.encode(errors="replace")


def read_signed(data: bytes) -> Iterator[Piece]:
    """RFC 8551 3.5.2. The signature is not checked, and encrypted mail gives nothing."""
    from asn1crypto.cms import ContentInfo

    envelope = ContentInfo.load(data)
    if envelope["content_type"].native == "signed_data":
        yield FileKind.MAIL, bytes(envelope["content"]["encap_content_info"]["content"])


def read_tnef(data: bytes) -> Iterator[Piece]:
    from tnefparse import TNEF

    message = TNEF(data, do_checksum=False)
    for attachment in message.attachments:
        with suppress(ValueError):
            yield FILE + str(attachment.long_filename())[-64:], bytes(attachment.data)
    # Outlook writes the same body in up to three forms.
    if message.htmlbody:
        yield FileKind.HTML, _marked(message.htmlbody)
    if message.body:
        yield FileKind.TEXT, _marked(message.body, message.codepage)
    if not message.htmlbody and (rtf := message.rtfbody):
        yield from read_rtf(rtf)


def _marked(text: str | bytes, codec: str | None = None) -> bytes:
    """With a byte order mark, if it was decoded: that overrules a charset that the text itself names."""
    if isinstance(text, bytes):
        if not codec:
            return text
        text = text.decode(codec, "replace")
    return text.encode("utf-8-sig", "replace")


# Each reader, and the modules to load once for all its documents.
READERS: dict[FileKind, tuple[Callable[[bytes], Iterator[Piece]], tuple[str, ...]]] = {
    FileKind.PDF: (read_pdf, ("pypdfium2", "encodings.utf_16_le")),
    FileKind.RTF: (read_rtf, ("striprtf.striprtf", "encodings.cp1252")),
    FileKind.SIGNED: (read_signed, ("asn1crypto.cms",)),
    FileKind.TNEF: (read_tnef, ("tnefparse", "compressed_rtf", "striprtf.striprtf", "encodings.cp1252")),
}
