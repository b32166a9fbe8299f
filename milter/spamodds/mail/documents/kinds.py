"""Tell what kind of document a file is, as the program that opens it would."""

import re
from enum import StrEnum


class Kind(StrEnum):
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
    Kind.TEXT: "txt text",
    Kind.HTML: "htm html shtm shtml xht xhtml hta xhtml+xml",
    Kind.SVG: "svg svg+xml",
    Kind.CALENDAR: "ics ical vcs calendar vcalendar",
    Kind.MAIL: "eml mht mhtml",
    Kind.PDF: "pdf",
    Kind.RTF: "rtf",
    Kind.SIGNED: "p7m pkcs7-mime",
    Kind.TNEF: "tnef ms-tnef vnd.ms-tnef",
    Kind.UNKNOWN: "dat bin",
}
BY_NAME = {name: kind for kind, names in NAMES.items() for name in names.split()}
TEXTUAL = (Kind.HTML, Kind.SVG, Kind.CALENDAR, Kind.MAIL)
EXTENSION = re.compile(rb"\.([a-z0-9]{1,8})[ .]*$")
OPENINGS = (
    (Kind.TNEF, rb"\x78\x9f\x3e\x22"),
    (Kind.RTF, rb"\{\\rt"),
    (Kind.CALENDAR, rb"\s*+begin:vcalendar"),
    (Kind.SVG, rb"\s*+(?:<[?!][^>]*+>\s*+)*+<svg\b"),
    (Kind.HTML, rb"\s*+<(?:!doctype html|html|head|body|script|meta|table|div)\b"),
    (Kind.MAIL, rb"(?:received|return-path|delivered-to|mime-version|message-id|from):.*\n[\w\s-]"),
)
# Viewers look this far for the start of a PDF.
OPENING_BYTES = 1024


def declared_kind(content_type: str, name: bytes) -> Kind | None:
    """None for what is not read, such as a photograph or an archive."""
    found = EXTENSION.search(name[-64:].lower())
    by_name = BY_NAME.get(found[1].decode()) if found else Kind.UNKNOWN
    family, _, subtype = content_type.partition("/")
    by_type = BY_NAME.get(subtype.removeprefix("x-"))
    if family == "text":
        # Some clients show it whatever its name.
        return by_type or (by_name if by_name in TEXTUAL else Kind.TEXT)
    if by_name and by_name != Kind.UNKNOWN:
        return by_name
    return by_type or (by_name if family == "application" else None)


def real_kind(declared: Kind, data: bytes) -> Kind:
    """A binary format's signature overrules the sender. So does any opening, if no format is named."""
    opening = data[:OPENING_BYTES].removeprefix(b"\xef\xbb\xbf")
    if declared in (*TEXTUAL, Kind.SIGNED):
        return Kind.PDF if opening.startswith(b"%PDF-") else declared
    if opening.startswith(b"%PDF-") or (declared != Kind.TEXT and b"%PDF-" in opening):
        return Kind.PDF
    return next((kind for kind, pattern in OPENINGS if re.match(pattern, opening, re.I)), declared)
