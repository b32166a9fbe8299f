# cython: infer_types=True
"""Read a message's MIME structure (RFC 2045, 2046) as a stream, in bounded time and memory."""

import codecs
import re
from functools import partial
from typing import Any

import cython
from cython.cimports.spamodds.mail.scan import search

from spamodds.mail import limits
from spamodds.mail.attachments import open_mislabelled, with_excerpts
from spamodds.mail.contents import Digest, Text
from spamodds.mail.delivery import as_received
from spamodds.mail.documents.buffer import DocumentBuffer
from spamodds.mail.documents.reader import DocumentReader
from spamodds.mail.headers import Header, HeaderSplitter, first
from spamodds.mail.message import Message, Part
from spamodds.mail.recipient import recipient_in
from spamodds.mail.transfer import decode_transfer
from spamodds.mail.values import is_marked_attached, media_type, parameter

FORWARDED = ("message/rfc822", "message/global", "message/news")
# Mail clients show these, and also a multipart that has no parts.
SHOWN = ("text/", "multipart/", "message/")
ENCODED = (b"base64", b"quoted-printable")
# What files have before their first header: a byte order mark, blank lines, an mbox separator.
FILE_PREFIX = re.compile(
    rb"(?:%s)?(?:\s{0,64}>?From [^\s:][^\n]{0,998}\n(?=[!-9;-~]+:)|[\r\n]{1,64}(?=[A-Z][\w-]+: ))?"
    % codecs.BOM_UTF8
)
UNDECLARED_BOUNDARY = re.compile(rb"^--(\S{1,200})[ \t]*\ncontent-", re.I | re.M)
CHUNK_BYTES = 64 * limits.KIB


def parse(raw: bytes, *, in_transit: bool = False) -> Message:
    reader = Reader(in_transit)
    reader.feed(raw)
    return reader.finish()


@cython.final
@cython.cclass
class Reader:
    """Takes a message in chunks of any size. Never fails: what has no structure is text."""

    _in_transit: cython.bint
    _may_reparse: cython.bint
    _message: Message
    _parts: list[Part]
    _splitter: HeaderSplitter
    # The input.
    _pending: list[bytes]
    _pending_size: cython.Py_ssize_t
    _size: cython.Py_ssize_t
    _bare_returns: cython.bint
    _mid_line: cython.bint
    # The budgets.
    _searches: cython.Py_ssize_t
    _text_room: cython.Py_ssize_t
    _digest_room: cython.Py_ssize_t
    # The open multiparts, outermost first: delimiter, index of the part, depth.
    _open: list[tuple[bytes, int, int]]
    # The part being read.
    _parent: cython.Py_ssize_t
    _depth: cython.Py_ssize_t
    _in_head: cython.bint
    _contents: Any
    # Made for the first attachment.
    _buffer: DocumentBuffer | None
    # Files that are called text, but start as a PDF does.
    _mislabelled: list[Part]

    def __init__(self, in_transit: bool = False) -> None:
        self._in_transit, self._may_reparse = in_transit, True
        self._parts, self._pending, self._open, self._mislabelled = [], [], [], []
        self._message = Message(self._parts)
        self._splitter = HeaderSplitter()
        self._text_room, self._digest_room = limits.MAX_ALL_TEXT_BYTES, limits.MAX_DIGESTED_BYTES
        self._parent, self._in_head = -1, True

    def feed(self, chunk: bytes) -> None:
        room = limits.MAX_MESSAGE_BYTES - self._size
        if len(chunk) > room:
            self._message.note_limit("size")
            chunk = chunk[:room]
        if chunk:
            self._size += len(chunk)
            self._pending.append(chunk)
            self._pending_size += len(chunk)
            if self._pending_size >= 2 * CHUNK_BYTES:
                self._drain(False)

    def finish(self) -> Message:
        self._read_rest()
        if self._buffer or self._mislabelled:
            buffered = self._buffer = self._buffer or DocumentBuffer()
            documents = DocumentReader(
                partial(_parse_document, buffered), limits.MAX_ALL_TEXT_BYTES - self._text_room
            )
            self._open_documents(documents)
            self._message.sections = documents.sections()
            if buffered.overflowed or documents.overflowed:
                self._message.note_limit("attachments")
        return self._message

    @cython.cfunc
    def _open_documents(self, documents: DocumentReader) -> None:
        if self._mislabelled:
            open_mislabelled(self._message, self._mislabelled, documents)
        if self._buffer:
            self._buffer.read_all(documents)

    @cython.cfunc
    def _read_rest(self) -> Message:
        self._drain(True)
        self._close_part()
        if self._splitter.overflowed:
            self._message.note_limit("headers")
        return self._message

    @cython.cfunc
    def _drain(self, last: bool) -> None:
        """Read the whole lines that are pending, and any line too long to be a boundary or header."""
        data = b"".join(self._pending)
        start: cython.Py_ssize_t = 0
        opens_file = len(data) == self._size and not self._in_transit
        if opens_file:
            self._bare_returns = data.find(b"\n", 0, 2000) < 0 <= data.find(b"\r", 0, 1000)
        if self._bare_returns:
            data = data.replace(b"\r", b"\n")
        if opens_file and (prefix := FILE_PREFIX.match(data)):
            start = prefix.end()
        end: cython.Py_ssize_t = (
            len(data) if last else data.rfind(b"\n", -CHUNK_BYTES) + 1 or len(data) - data.endswith(b"\r")
        )
        self._pending, self._pending_size = [data[end:]], len(data) - end
        if self._mid_line:
            start = data.find(b"\n", 0, end) + 1 or end
            if self._contents:
                self._contents.write(data, 0, start)
        self._mid_line = data[end - 1 : end] != b"\n"
        while start < end:
            start = self._read_head(data, start, end) if self._in_head else self._read_body(data, start, end)

    @cython.cfunc
    def _read_head(self, data: bytes, start: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.Py_ssize_t:
        start = self._splitter.read(data, start, end)
        if start == end:
            return end
        stop = data.find(b"\n", start, end) + 1 or end
        if stop - start <= 3 and not data[start:stop].strip(b"\r\n"):
            start = stop
        elif self._open and self._searches < limits.MAX_DASHED_LINES and _headers_resume(data, start, stop):
            self._searches += 1
            return stop
        self._open_part()
        return start

    @cython.cfunc
    def _read_body(self, data: bytes, start: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.Py_ssize_t:
        """Read up to the next boundary line, and past it."""
        line = start if self._open else end
        while line < end:
            if not data.startswith(b"--", line):
                line = search(data, b"\n--", line) + 1 or end
                continue
            stop = data.find(b"\n", line, end) + 1 or end
            delimiter = data[line + 2 : min(stop, line + 1000)].rstrip()
            for level in range(len(self._open) - 1, -1, -1):
                boundary = self._open[level][0]
                self._searches += 1
                if delimiter.startswith(boundary) and delimiter[len(boundary) :] in (b"", b"--"):
                    if self._contents:
                        self._contents.write(data, start, line)
                    self._cross_boundary(level, delimiter != boundary)
                    return stop
            if self._searches > limits.MAX_DASHED_LINES:
                self._give_up_structure()
                break
            line = stop
        if self._contents:
            self._contents.write(data, start, end)
        return end

    @cython.cfunc
    def _cross_boundary(self, level: int, closes: bool) -> None:
        _, index, depth = self._open[level]
        if index == len(self._parts) - 1 and not closes:
            # The preamble, which no one sees.
            self._contents = None
        self._close_part()
        del self._open[level + (not closes) :]
        self._parent, self._depth, self._in_head = index, depth + 1, not closes
        if len(self._parts) >= limits.MAX_PARTS:
            self._give_up_structure()

    @cython.cfunc
    def _give_up_structure(self) -> None:
        """Read all the rest as one text."""
        self._message.note_limit("parts")
        self._close_part()
        self._open.clear()
        self._parts.append(Part([], 0))
        self._contents = Text(limits.MAX_PLAIN_BYTES)

    @cython.cfunc
    def _open_part(self) -> None:
        headers, parts = self._splitter.take(), self._parts
        if not parts:
            message, delivered = self._message, headers
            headers, message.own_verdict, message.arrival = as_received(delivered, self._in_transit)
            if message.own_verdict:
                message.recipient = recipient_in(delivered)
        in_digest = bool(parts) and parts[self._parent].content_type == "multipart/digest"
        declared = first(headers, "content-type")
        kind = media_type(declared, "message/rfc822" if in_digest else "text/plain")
        parts.append(Part(headers, self._parent, kind))
        self._in_head = False
        if kind in FORWARDED or kind.startswith("multipart/"):
            if self._depth >= limits.MAX_NESTING:
                self._message.note_limit("nesting")
            elif kind not in FORWARDED:
                if boundary := parameter(declared, b"boundary").rstrip():
                    self._open.append((boundary, len(parts) - 1, self._depth))
            elif not _transfer_encoding(headers).lower().startswith(ENCODED):
                self._parent, self._depth, self._in_head = len(parts) - 1, self._depth + 1, True
                return
        elif not kind.startswith(SHOWN) or (len(parts) > 1 and is_marked_attached(headers)):
            self._buffer = self._buffer or DocumentBuffer()
            self._contents = Digest(self._digest_room, self._buffer.add(parts[-1]))
            return
        most = limits.MAX_HTML_BYTES if kind == "text/html" else limits.MAX_PLAIN_BYTES
        self._contents = Text(max(min(most, self._text_room), limits.MIN_TEXT_BYTES))

    @cython.cfunc
    def _close_part(self) -> None:
        while self._in_head:
            self._open_part()
        contents, self._contents = self._contents, None
        part = self._parts[-1]
        if isinstance(contents, Digest):
            part.digest, self._digest_room = contents.finish(), contents.room
            if self._buffer and contents.copy:
                self._buffer.charge(contents.copy)
        elif contents:
            head, tail = contents.finish()
            self._text_room -= len(head) + len(tail)
            encoding = _transfer_encoding(part.headers)
            part.text = decode_transfer(head, encoding) if encoding else head
            if tail:
                self._message.note_limit("text")
                part.text += b"\n" + decode_transfer(tail, encoding)
            if not part.content_type.startswith("text/") and self._may_reparse:
                self._reparse(part)
            elif part.text.startswith(b"%PDF-"):
                self._mislabelled.append(part)

    @cython.cfunc
    def _reparse(self, part: Part) -> None:
        """Find the parts of a container that was encoded, or whose boundary is not the declared one."""
        if part.content_type in FORWARDED:
            head = b""
        elif found := UNDECLARED_BOUNDARY.search(part.text):
            head = b'Content-Type: %s; boundary="%s"\n\n' % (part.content_type.encode(), found[1])
        else:
            return
        reader: Reader = Reader(in_transit=True)
        reader._may_reparse, reader._buffer = False, self._buffer
        reader.feed(head + part.text)
        inner, parts = reader._read_rest(), self._parts
        self._buffer = reader._buffer
        self._mislabelled += reader._mislabelled
        offset = len(parts)
        parts += inner.parts
        for child in inner.parts:
            child.parent += offset
        part.text = b""
        for name in inner.limits:
            self._message.note_limit(name)


def _parse_document(buffered: DocumentBuffer, raw: bytes, documents: DocumentReader) -> Message:
    """A message that came as a file, read under the budgets of the one that carries it."""
    reader: Reader = Reader()
    reader._buffer = buffered
    reader.feed(raw)
    message = reader._read_rest()
    reader._open_documents(documents)
    return with_excerpts(message, documents)


def _headers_resume(data: bytes, start: int, stop: int) -> bool:
    """An MTA ends the top headers at a stray line, but in a part, mail clients read past one."""
    return not data.startswith(b"--", start) and data[stop : stop + 8].lower() == b"content-"


def _transfer_encoding(headers: list[Header]) -> bytes:
    return first(headers, "content-transfer-encoding")
