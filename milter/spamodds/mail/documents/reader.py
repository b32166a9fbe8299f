"""Read the documents of one message, under one budget of size and time."""

from collections.abc import Callable

from msgspec.structs import replace

from spamodds.mail.charsets import to_utf8
from spamodds.mail.documents import limits, pages
from spamodds.mail.documents.formats import FAINT_WORDS, FILE, LINK, READERS, WORDS
from spamodds.mail.documents.kinds import TEXTUAL, FileKind, declared_kind, real_kind
from spamodds.mail.excerpts import passage, sections, shortened
from spamodds.mail.headers import first
from spamodds.mail.limits import KIB, MAX_ALL_TEXT_BYTES, MAX_HTML_BYTES, MAX_MARKUP
from spamodds.mail.message import Message, Part
from spamodds.mail.rendered import Rendered
from spamodds.mail.text import display, ends
from spamodds.mail.values import header_text

MAX_PASSAGES = 2 * limits.MAX_DOCUMENTS


class DocumentReader:
    """`parse` turns a file into a message with excerpts. Without it, only text formats are read."""

    def __init__(
        self, parse: "Callable[[bytes, DocumentReader], Message] | None" = None, body_bytes: int = 0
    ) -> None:
        share = limits.SHARE_BESIDE_LARGE_BODY if body_bytes > limits.LARGE_BODY_BYTES else 1.0
        # Whether something was left unread.
        self.overflowed = False
        self._parse = parse
        self._texts: list[bytes] = []
        self._unstored: list[bytes] = []
        self._text_room = limits.MAX_ALL_SOURCE_BYTES
        self._documents = limits.MAX_DOCUMENTS
        self._seconds = limits.MAX_CONVERTER_SECONDS * share
        self._source_room = int(limits.MAX_ALL_SOURCE_BYTES * share)
        self._bulk_room = int(MAX_ALL_TEXT_BYTES * share)
        self._markup = MAX_MARKUP - int(MAX_MARKUP * share / 2)

    def admits_another(self) -> bool:
        self._documents -= 1
        self.overflowed |= self._documents < 0
        return self._documents >= 0

    def sections(self) -> list[bytes]:
        """Of all that was read."""
        return self._unstored + sections(self._texts)

    def read_unstored(self, declared: FileKind, data: bytes) -> None:
        """For a file that has no excerpt in its message. The passages become sections."""
        self._unstored += filter(None, self.read_file(declared, data).split(b"\n"))

    def read_file(self, declared: FileKind, data: bytes, charset: bytes = b"") -> bytes:
        """The excerpt."""
        kind = real_kind(declared, data)
        if kind == FileKind.UNKNOWN or not data or not self.admits_another():
            return b""
        if self._parse and kind in READERS:
            excerpt = self._convert(kind, data)
            if excerpt or kind != FileKind.PDF or declared not in (FileKind.TEXT, *TEXTUAL):
                return excerpt
            # It only starts like a PDF, and opens as what it is called.
            kind = declared
        if self._parse and kind == FileKind.MAIL:
            return self.read_message(self._parse(data, self))
        if kind in (FileKind.HTML, FileKind.SVG, FileKind.CALENDAR):
            return self._read_page(kind, data, charset)
        if kind in (FileKind.PDF, FileKind.TNEF):
            return b""
        return self._passage(to_utf8(ends(data, limits.MAX_SOURCE_BYTES), charset), [])

    def read_message(self, message: Message) -> bytes:
        """The excerpt of a message whose own attachments are excerpts already."""
        parts = [
            part if part.digest else replace(part, text=self._fitted(part.text)) for part in message.parts
        ]
        subject = next(filter(None, (first(part.headers, "subject") for part in parts[:2])), b"")
        return self._excerpt(header_text(subject[:KIB]), parts, [])

    def _read_page(self, kind: FileKind, data: bytes, charset: bytes) -> bytes:
        if data[1:2] == b"\0" or data.startswith((b"\xff\xfe", b"\xfe\xff")):
            # The edits below need a charset that includes ASCII.
            data, charset = b"\xef\xbb\xbf" + to_utf8(data[:MAX_HTML_BYTES], charset), b""
        targets = pages.forwarding_targets(ends(data, limits.MAX_SOURCE_BYTES // 4))
        source = self._fitted(data)
        if kind != FileKind.HTML:
            source = pages.from_svg(source) if kind == FileKind.SVG else pages.from_calendar(source)
        declared = [("content-type", b'text/html; charset="%s"' % charset)]
        return self._excerpt(b"", [Part(declared, -1, "text/html", source)], targets)

    def _fitted(self, source: bytes) -> bytes:
        room = max(limits.MIN_SOURCE_BYTES, min(limits.MAX_SOURCE_BYTES, self._source_room))
        if room < len(source) <= self._bulk_room:
            self._bulk_room -= len(source)
            source = pages.without_bulk(source)
        self._source_room -= min(room, len(source))
        return ends(source, room)

    def _passage(self, text: bytes, targets: list[bytes]) -> bytes:
        self._texts.append(ends(text, max(limits.MIN_SOURCE_BYTES, self._text_room)))
        self._text_room -= len(text)
        return passage(text, targets)

    def _excerpt(self, title: bytes, parts: list[Part], targets: list[bytes]) -> bytes:
        page = display(Message(parts), self._markup)
        self._markup = page.markup
        doubtful = Rendered(shown=page.uncertain, links=page.uncertain_links)
        targets = targets + [link.target for link in page.links]
        body = self._passage(b" ".join([title, *page.shown]), targets)
        others = [
            passage(b" ".join(each.shown), [link.target for link in each.links])
            for each in [*page.attached, doubtful, *page.views][:MAX_PASSAGES]
        ]
        return _joined([body, *filter(None, others)])

    def _convert(self, kind: FileKind, data: bytes) -> bytes:
        # Starting processes takes modules that most mail has no use for.
        from spamodds.mail.documents.converter import CONVERTER

        if self._seconds < 0.001:
            self.overflowed = True
            return b""
        pieces, spent, finished = CONVERTER.convert(kind, data, self._seconds)
        self._seconds -= spent
        self.overflowed |= not finished
        words, faint_words, links = (
            [piece for label, piece in pieces if label == wanted] for wanted in (WORDS, FAINT_WORDS, LINK)
        )
        excerpts = [self._passage(b" ".join(words), links), passage(b" ".join(faint_words), [])]
        for label, piece in pieces:
            inner = (
                declared_kind("application/octet-stream", label.encode()) if label.startswith(FILE) else None
            )
            if inner := inner or (FileKind(label) if label in list(FileKind) else None):
                excerpts.append(self.read_file(inner, piece))
        return _joined(list(filter(None, excerpts)))


def _joined(excerpts: list[bytes]) -> bytes:
    passages = list(dict.fromkeys(b"\n".join(excerpts).split(b"\n")))[:MAX_PASSAGES]
    return shortened([b"\n".join(passages)])[0]
