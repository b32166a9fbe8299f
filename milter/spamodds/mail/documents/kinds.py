"""Tell what kind of document a file is, as the program that opens it would."""

import re
from enum import StrEnum


class FileKind(StrEnum):
    TEXT = "text"
    HTML = "html"
    SVG = "svg"
    CALENDAR = "calendar"
    MAIL = "mail"
    PDF = "pdf"
    RTF = "rtf"
    SIGNED = "signed"
    TNEF = "tnef"
    # Only the contents can tell.
    UNKNOWN = "unknown"


# Each kind's file extensions and media subtypes.
NAMES = {
    FileKind.TEXT: "txt text",
    FileKind.HTML: "htm html shtm shtml xht xhtml hta xhtml+xml",
    FileKind.SVG: "svg svg+xml",
    FileKind.CALENDAR: "ics ical vcs calendar vcalendar",
    FileKind.MAIL: "eml mht mhtml",
    FileKind.PDF: "pdf",
    FileKind.RTF: "rtf",
    FileKind.SIGNED: "p7m pkcs7-mime",
    FileKind.TNEF: "tnef ms-tnef vnd.ms-tnef",
    FileKind.UNKNOWN: "dat bin",
}
BY_NAME = {name: kind for kind, names in NAMES.items() for name in names.split()}
TEXTUAL = (FileKind.HTML, FileKind.SVG, FileKind.CALENDAR, FileKind.MAIL)
EXTENSION = re.compile(rb"\.([a-z0-9]{1,8})[ .]*$")
OPENINGS = (
    (FileKind.TNEF, rb"\x78\x9f\x3e\x22"),
    (FileKind.RTF, rb"\{\\rt"),
    (FileKind.CALENDAR, rb"\s*+begin:vcalendar"),
    (FileKind.SVG, rb"\s*+(?:<[?!][^>]*+>\s*+)*+<svg\b"),
    (FileKind.HTML, rb"\s*+<(?:!doctype html|html|head|body|script|meta|table|div)\b"),
    (FileKind.MAIL, rb"(?:received|return-path|delivered-to|mime-version|message-id|from):.*\n[\w\s-]"),
)
# Viewers look this far for the start of a PDF.
OPENING_BYTES = 1024


def declared_kind(content_type: str, name: bytes) -> FileKind | None:
    """None for what is not read, such as a photograph or an archive."""
    found = EXTENSION.search(name[-64:].lower())
    by_name = BY_NAME.get(found[1].decode()) if found else FileKind.UNKNOWN
    family, _, subtype = content_type.partition("/")
    by_type = BY_NAME.get(subtype.removeprefix("x-"))
    if family == "text":
        # Some clients show it whatever its name.
        return by_type or (by_name if by_name in TEXTUAL else FileKind.TEXT)
    if by_name and by_name != FileKind.UNKNOWN:
        return by_name
    return by_type or (by_name if family == "application" else None)


def real_kind(declared: FileKind, data: bytes) -> FileKind:
    """A binary format's signature overrules the sender. So does any opening, if no format is named."""
    opening = data[:OPENING_BYTES].removeprefix(b"\xef\xbb\xbf")
    if declared in (*TEXTUAL, FileKind.SIGNED):
        return FileKind.PDF if opening.startswith(b"%PDF-") else declared
    if opening.startswith(b"%PDF-") or (declared != FileKind.TEXT and b"%PDF-" in opening):
        return FileKind.PDF
    return next((kind for kind, pattern in OPENINGS if re.match(pattern, opening, re.I)), declared)
