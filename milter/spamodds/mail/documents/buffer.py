"""The attachments that the parser holds until the message ends."""

from spamodds.mail.contents import Text
from spamodds.mail.documents import limits
from spamodds.mail.documents.kinds import FileKind, declared_kind
from spamodds.mail.documents.reader import DocumentReader
from spamodds.mail.headers import first
from spamodds.mail.message import Part
from spamodds.mail.transfer import decode_transfer
from spamodds.mail.values import file_name, parameter

# Finding a name takes time, so after this many attachments only the type is looked at.
MAX_NAMES_READ = 50


class DocumentBuffer:
    """One is shared by a message and the messages inside its documents."""

    def __init__(self) -> None:
        self.overflowed = False
        self._waiting: list[tuple[Part, FileKind, Text]] = []
        self._names, self._documents = MAX_NAMES_READ, limits.MAX_DOCUMENTS
        self._room = limits.MAX_ALL_DOCUMENT_BYTES

    def add(self, part: Part) -> Text | None:
        """Where to write the part's contents, if it may be a document."""
        self._names -= 1
        kind = declared_kind(part.content_type, file_name(part.headers) if self._names >= 0 else b"")
        if not kind:
            return None
        self._documents -= 1
        if self._documents < 0:
            self.overflowed |= kind != FileKind.UNKNOWN
            return None
        room = max(limits.MIN_DOCUMENT_BYTES, min(limits.MAX_DOCUMENT_BYTES, self._room))
        self._waiting.append((part, kind, Text(room)))
        return self._waiting[-1][2]

    def charge(self, contents: Text) -> None:
        """Call this when a part that was added has ended."""
        self._room -= contents.size()

    def read_all(self, reader: DocumentReader) -> None:
        """Give each part its excerpt."""
        waiting, self._waiting = self._waiting, []
        while waiting:
            part, kind, contents = waiting.pop(0)
            encoding = first(part.headers, "content-transfer-encoding")
            data = b"\n".join([decode_transfer(piece, encoding) for piece in contents.finish() if piece])
            charset = parameter(first(part.headers, "content-type"), b"charset")
            part.text = reader.read_file(kind, data, charset)
