"""The bytes of a message that is being received, in case it has to be kept."""

import io
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from spamodds.errors import StorageError

MEMORY_BYTES = 1 << 20


class MessageCopy:
    """Most mail is accepted, so this copies nothing until it must: it only holds on to the chunks.

    A large message moves to a file without a name, which vanishes when it is closed or the process dies.
    """

    def __init__(self, folder: Path, max_bytes: int) -> None:
        self._folder, self._max_bytes = folder, max_bytes
        self._chunks: list[bytes] = []
        self._size = 0
        self._file: BinaryIO | None = None
        self._failure: Exception | None = None

    def write(self, chunk: bytes) -> None:
        """Never raises, since the message may well be accepted."""
        self._size += len(chunk)
        self._chunks.append(chunk)
        if self._size > MEMORY_BYTES:
            self._move_to_file()

    def _move_to_file(self) -> None:
        try:
            if self._size > self._max_bytes:
                raise StorageError("it is larger than kept.max_megabytes")
            if not self._failure:
                self._file = self._file or tempfile.TemporaryFile(dir=self._folder)  # noqa: SIM115
                self._file.writelines(self._chunks)
        except (OSError, StorageError) as error:
            self._failure = error.with_traceback(None)
            self.close()
        self._chunks.clear()

    def rewound(self) -> BinaryIO:
        """The whole message. Raises if any of it could not be held."""
        if self._failure:
            raise self._failure
        if not self._file:
            return io.BytesIO(b"".join(self._chunks))
        self._file.seek(0)
        return self._file

    def close(self) -> None:
        if self._file:
            with suppress(OSError):
                self._file.close()

    __del__ = close
