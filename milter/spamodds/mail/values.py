# cython: infer_types=True
"""Read header values: encoded words (RFC 2047), parameters (RFC 2231) and addresses."""

import binascii
import re

from cython.cimports.spamodds.mail.scan import search

from spamodds.mail.charsets import to_utf8
from spamodds.mail.headers import Header, first
from spamodds.mail.transfer import decode_base64

ENCODED_WORD = re.compile(rb"=\?([^?\s*]*+)[^?\s]*+\?([bq])\?([^?]*+)\?=", re.I)
MEDIA_TYPE = re.compile(rb"[\w.+-]{1,64}/[\w.+-]{1,128}")
PARAMETER = re.compile(
    rb'[;\s]([\w-]++)(\*\d{1,3})?(\*?)\s*+=\s*+(?:"((?:[^"\\]++|\\.)*+)"?|([^;\n]*+))', re.S
)
ESCAPE_OR_LINE_BREAK = re.compile(rb'\\(["\\])|[\r\n]')
COMMENT = re.compile(rb"\([^()]*+\)")
PERCENT_ESCAPE = re.compile(rb"%([0-9a-fA-F]{2})")
ADDRESS = re.compile(rb"(?<![^\s<>\"(),;:@])[^\s<>\"(),;:@]*+@[^\s<>\"(),;:@]++")
# Real values are far shorter, and every part of a message can bring its own.
MAX_VALUE_BYTES = 4096


def header_text(value: bytes) -> bytes:
    """A value as it is displayed, in UTF-8."""
    if search(value, b"=?") < 0:
        return value if value.isascii() else to_utf8(value)
    plain, *rest = ENCODED_WORD.split(value[:MAX_VALUE_BYTES])
    runs = [(b"", plain)]
    for label, method, encoded, after in zip(*[iter(rest)] * 4, strict=True):
        data = decode_base64(encoded) if method in b"bB" else binascii.a2b_qp(encoded, header=True)
        # Senders split one character over two words.
        if runs[-1][0] == label.lower():
            data = runs.pop()[1] + data
        runs.append((label.lower(), data))
        if after.strip():
            runs.append((b"", after))
    return b"".join(to_utf8(data, label) for label, data in runs)


def media_type(value: bytes, default: str) -> str:
    if ord("(") in value:
        value = COMMENT.sub(b"", value[:MAX_VALUE_BYTES])
    found = MEDIA_TYPE.match(value.lstrip(b"\"' "))
    return found[0].lower().decode() if found else default


def parameter(value: bytes, wanted: bytes) -> bytes:
    """A parameter of a Content-Type or Content-Disposition, or nothing."""
    if search(value.lower(), wanted) < 0:
        return b""
    plain = None
    sections = {}
    for name, number, star, quoted, bare in PARAMETER.findall(value, 0, MAX_VALUE_BYTES):
        if name.lower() != wanted:
            continue
        text = ESCAPE_OR_LINE_BREAK.sub(_escaped, quoted) if quoted else bare.partition(b" (")[0].strip()
        if number or star:
            sections[int(number[1:] or 0)] = (star, text)
        elif plain is None:
            plain = text
    return _joined([sections[number] for number in sorted(sections)]) if sections else plain or b""


def _escaped(found: re.Match[bytes]) -> bytes:
    return found[1] or b""


def is_marked_attached(headers: list[Header]) -> bool:
    return first(headers, "content-disposition")[:10].lower() == b"attachment"


def file_name(headers: list[Header]) -> bytes:
    name = parameter(first(headers, "content-disposition"), b"filename")
    return header_text(name or parameter(first(headers, "content-type"), b"name"))


def _joined(sections: list[tuple[bytes, bytes]]) -> bytes:
    label = b""
    star, text = sections[0]
    if star and text.count(b"'") >= 2:
        label, _, text = text.split(b"'", 2)
        sections[0] = (star, text)
    return to_utf8(b"".join(percent_decoded(text) if star else text for star, text in sections), label)


def percent_decoded(text: bytes) -> bytes:
    return PERCENT_ESCAPE.sub(lambda escape: binascii.unhexlify(escape[1]), text)


def mailbox(value: bytes) -> tuple[bytes, bytes]:
    """The display name and the lower-case address in a From or Reply-To."""
    name, bracket, rest = value[:512].rpartition(b"<")
    found = ADDRESS.search(rest)
    if not found:
        return header_text(value[:512]), b""
    return header_text(name if bracket else rest[found.end() :]), found[0].lower()
