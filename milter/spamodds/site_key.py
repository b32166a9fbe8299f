# cython: infer_types=True
"""Keyed hashes, under which the ledger and the model remember addresses without their text."""

import os
from hashlib import blake2b


def new_secret() -> bytes:
    return os.urandom(16)


class SiteKey:
    """One for each ledger. Without it, nobody can test a guess or make two hashes collide."""

    def __init__(self, secret: bytes) -> None:
        self._start = blake2b(key=secret, digest_size=8)

    def hash(self, *parts: str | int) -> int:
        """A positive number that fits a signed 64-bit column. The first part names what is hashed."""
        digest = self._start.copy()
        digest.update("\0".join(map(str, parts)).encode(errors="surrogatepass"))
        return int.from_bytes(digest.digest()) >> 1 or 1

    def address(self, canonical: str) -> int:
        return self.hash("address", canonical)
