# cython: infer_types=True
"""Cut the attachments that the parser read as text down to an excerpt, and all excerpts to one bound.

The parser keeps the text of an invitation, of a part that has only a file name, and of an attached message,
because that text is part of the message's identity. The tokenizer and the ledger both take the cut message,
so a stored message gives the tokens that it was learned with.
"""

import xxhash
from msgspec.structs import replace

from spamodds.mail.documents.kinds import FileKind, declared_kind
from spamodds.mail.documents.reader import DocumentReader
from spamodds.mail.excerpts import shortened
from spamodds.mail.headers import Header, first
from spamodds.mail.identity import identity
from spamodds.mail.limits import MAX_EXCERPT_BYTES
from spamodds.mail.message import Message, Part
from spamodds.mail.values import file_name, is_marked_attached, parameter

# Of the headers inside an attached message, those that give the type and the name of its own attachments.
DESCRIBING = ("content-type", "content-disposition")
INVITATIONS = ("text/calendar", "text/x-vcalendar")


def with_excerpts(message: Message, reader: DocumentReader | None = None) -> Message:
    """The message with each attachment cut down. It is the same object if there is nothing to cut."""
    parts = message.parts
    is_outermost = reader is None
    if spans := _attachments_in_full(parts):
        parts = list(parts)
        reader = reader or DocumentReader(body_bytes=sum([len(part.text) for part in parts]))
        for start, end in spans:
            _cut(parts, start, end, reader)
    size = 0
    for part in parts:
        if part.digest:
            size += len(part.text)
    if size > MAX_EXCERPT_BYTES:
        texts = iter(shortened([part.text for part in parts if part.digest and part.text]))
        parts = [replace(part, text=next(texts)) if part.digest and part.text else part for part in parts]
    if parts is message.parts:
        return message
    message = replace(message, parts=parts, limits=list(message.limits))
    if reader:
        if is_outermost:
            message.sections = message.sections + reader.sections()
        if reader.overflowed:
            message.note_limit("attachments")
    return message


def open_mislabelled(message: Message, parts: list[Part], reader: DocumentReader) -> None:
    """Open the PDF files that the parser read as text, because their type says so."""
    message.identity = identity(message)
    for part in parts:
        if part.parent >= 0 and (name := file_name(part.headers)):
            part.digest = xxhash.xxh3_128_digest(part.text)
            part.text = reader.read_file(declared_kind(part.content_type, name) or FileKind.TEXT, part.text)
        else:
            # Clients show its source as the body, so that must stay. Some also offer it as a file.
            reader.read_unstored(FileKind.PDF, part.text)


def _cut(parts: list[Part], start: int, end: int, reader: DocumentReader) -> None:
    top, inside = parts[start], parts[start + 1 : end]
    text = b""
    if not inside:
        kind = declared_kind(top.content_type, file_name(top.headers)) or FileKind.TEXT
        text = reader.read_file(kind, top.text, parameter(first(top.headers, "content-type"), b"charset"))
    elif reader.admits_another():
        inner = [
            Part([], -1, top.content_type),
            *[replace(part, parent=part.parent - start) for part in inside],
        ]
        text = reader.read_message(with_excerpts(Message(inner), reader))
    contents = [top.text, *[part.digest or part.text for part in inside]]
    parts[start] = replace(top, text=text, digest=xxhash.xxh3_128_digest(b"".join(contents)))
    parts[start + 1 : end] = [replace(part, headers=_describing(part.headers), text=b"") for part in inside]


def _describing(headers: list[Header]) -> list[Header]:
    return [header for header in headers if header[0] in DESCRIBING]


def _attachments_in_full(parts: list[Part]) -> list[tuple[int, int]]:
    """Where each starts and ends among the parts."""
    spans = []
    start = 0
    while start < len(parts):
        end = start + 1
        if parts[start].digest or _is_attachment(parts, start):
            while end < len(parts) and parts[end].parent >= start:
                end += 1
            if not parts[start].digest:
                spans.append((start, end))
        start = end
    return spans


def _is_attachment(parts: list[Part], at: int) -> bool:
    part = parts[at]
    if is_marked_attached(part.headers):
        return at > 0 or not part.content_type.startswith("multipart/")
    if part.content_type in INVITATIONS:
        return True
    # Some mailers give the body a name too.
    container = parts[part.parent].content_type
    if at == 0 or container == "multipart/alternative":
        return False
    if container == "multipart/related" and at == part.parent + 1:
        return False
    return bool(file_name(part.headers))
