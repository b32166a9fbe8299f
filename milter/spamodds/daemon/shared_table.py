"""What this host's processes remember for each other about recently accepted mail."""

import os
import struct
import tempfile
import time
from contextlib import suppress
from hashlib import sha256

from spamodds.errors import SpamoddsError
from spamodds.state import StateFolder

FILE_NAME = "accepted.table"
# Up to 32,768 entries, in 16 MB.
BUCKETS, BUCKET_BYTES, SLOT_BYTES = 4096, 4096, 512
# A slot holds a key, the time, the value's length and the value.
TIME_AT, LENGTH_AT, VALUE_AT = 8, 16, 18
TIMES = struct.Struct(">" + f"{TIME_AT}xQ{SLOT_BYTES - LENGTH_AT}x" * (BUCKET_BYTES // SLOT_BYTES))


class SharedTable:
    """A hash table in a file, for all workers and across restarts. New entries push out the oldest."""

    def __init__(self, state: StateFolder) -> None:
        self._descriptor = -1
        try:
            self._descriptor = state.open(FILE_NAME, os.O_RDWR | os.O_CREAT)
        except (OSError, SpamoddsError):
            with suppress(OSError), tempfile.TemporaryFile() as file:
                self._descriptor = os.dup(file.fileno())

    def get(self, name: str) -> bytes:
        with suppress(OSError):
            key, _, slot = self._find(name)
            if slot.startswith(key):
                return slot[VALUE_AT : VALUE_AT + int.from_bytes(slot[LENGTH_AT:VALUE_AT])]
        return b""

    def put(self, name: str, value: bytes) -> None:
        if VALUE_AT + len(value) <= SLOT_BYTES:
            with suppress(OSError):
                key, offset, _ = self._find(name)
                os.pwrite(
                    self._descriptor,
                    key + time.time_ns().to_bytes(8) + len(value).to_bytes(2) + value,
                    offset,
                )

    def _find(self, name: str) -> tuple[bytes, int, bytes]:
        """The name's key, and the offset and contents of its slot or else the oldest in its bucket."""
        key = sha256(name.encode()).digest()[:TIME_AT]
        start = int.from_bytes(key) % BUCKETS * BUCKET_BYTES
        bucket = os.pread(self._descriptor, BUCKET_BYTES, start)
        if (at := bucket.find(key)) < 0 or at % SLOT_BYTES:
            times = TIMES.unpack(bucket.ljust(BUCKET_BYTES, b"\0"))
            at = times.index(min(times)) * SLOT_BYTES
        return key, start + at, bucket[at : at + SLOT_BYTES]
