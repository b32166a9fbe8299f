"""The model on disk: a large base that rarely changes, and a small delta on top of it.

A file is a preamble (magic, checksum of the rest, header length), a MessagePack header, padding,
the slots of a `Counts`, and `Facts`. It is never changed, only replaced, so processes can map and share it.
"""

import mmap
import os
import struct
import weakref
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec
from xxhash import xxh3_64, xxh3_64_intdigest

from spamodds.errors import DataError
from spamodds.model.calibration import Calibration
from spamodds.model.counts import Counts
from spamodds.model.facts import FACT_BYTES, Facts
from spamodds.model.priors import UserMail
from spamodds.settings.scoring import ModelSettings
from spamodds.site_key import SiteKey
from spamodds.state import StateFolder

BASE, DELTA = "model.base", "model.delta"
# Change the number whenever the header or the slots change meaning. Older files are then rebuilt.
MAGIC = b"spamodds model 2"
PREAMBLE = struct.Struct("<16sQQ")
ALIGNMENT = 64

# A calibration is valid only for the code and the constants that fitted it, which are all in this package.
ESTIMATOR = xxh3_64_intdigest(b"".join(map(Path.read_bytes, sorted(Path(__file__).parent.glob("*.py")))))

Signature = tuple[int, int, int]


class ModelError(DataError):
    """The model must be rebuilt."""


class Stamp(msgspec.Struct, frozen=True):
    """What the counts were derived from."""

    ledger: str
    position: int
    mark: int
    tokenizer: str
    # See `ledger.records.Head`.
    count_changes: int = 0
    secret: bytes = b""


class Fit(msgspec.Struct, frozen=True):
    """A calibration, with the `Stamp.count_changes` and a digest of the sample that it was fitted on."""

    calibration: Calibration = msgspec.field(default_factory=Calibration)
    position: int = 0
    sample: int = 0
    # The sample has changed since the fit.
    due: bool = False
    min_token_count: int = 1

    def suits(self, settings: ModelSettings) -> bool:
        """False if it was fitted under other settings."""
        return not self.position or self.min_token_count == settings.min_token_count


class Recipients(msgspec.Struct, frozen=True):
    users: dict[str, UserMail] = {}
    # The users who get an address's mail, under the keyed hash of that address.
    aliases: dict[int, list[str]] = {}


class FileHeader(msgspec.Struct, frozen=True):
    # Names the base: itself, or the one that a delta belongs on.
    base: bytes
    stamp: Stamp
    fit: Fit
    spam: int
    ham: int
    tokens: int
    estimator: int = 0
    facts: int = 0
    recipients: Recipients = msgspec.field(default_factory=Recipients)


class Contents(NamedTuple):
    """What a base or a delta holds besides its header."""

    counts: Counts
    facts: Facts


class Layer(NamedTuple):
    """One verified, mapped file."""

    header: FileHeader
    counts: Counts
    facts: Facts
    file: "OpenFile"
    mapping: mmap.mmap


class OpenFile:
    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor
        weakref.finalize(self, os.close, descriptor)
        found = os.fstat(descriptor)
        self.signature, self.size, self.time = _signature(found), found.st_size, found.st_mtime

    def untouched(self) -> bool:
        return _signature(os.fstat(self.descriptor)) == self.signature


class Model:
    def __init__(self, base: Layer, delta: Layer) -> None:
        self._files = base.file, delta.file
        # A base is published before its delta, so in between it stands alone.
        self.paired = delta.header.base == base.header.base
        header = delta.header if self.paired else base.header
        self.base, self.delta = base.counts, delta.counts if self.paired else Counts()
        self.base_name, self.stamp, self.fit = header.base, header.stamp, header.fit
        self.base_facts, self.delta_facts = base.facts, delta.facts if self.paired else Facts()
        self.has_facts = bool(self.base_facts or self.delta_facts)
        self.recipients, self.users = header.recipients, header.recipients.users
        self.site_key = SiteKey(header.stamp.secret)
        self.size = base.file.size + delta.file.size
        self.time = max(base.file.time, delta.file.time)

    def fact(self, key: int) -> int:
        """0 if there is none."""
        newer = self.delta_facts.get(key)
        return self.base_facts.get(key) or 0 if newer is None else newer

    def mailboxes_of(self, address: str) -> Sequence[str]:
        """The users in whose mailboxes this address's mail was found."""
        aliases = self.recipients.aliases
        return aliases.get(self.site_key.address(address), ()) if aliases else ()

    def intact(self) -> bool:
        """False once something has written into or cut a mapped file, which is then unsafe to read."""
        return self._files[0].untouched() and self._files[1].untouched()


class ModelFiles:
    def __init__(self, folder: StateFolder, tokenizer: str) -> None:
        self._folder = folder
        self._tokenizer = tokenizer
        self._seen: dict[str, tuple[Signature, Layer | str]] = {}
        self._model: tuple[Layer, Layer, Model] | None = None

    def load(self) -> Model:
        """The published model. While the files stay the same it is one object, for a `stat` each."""
        # In this order, a base can be newer than the delta but never older.
        delta, base = self._layer(DELTA), self._layer(BASE)
        cached = self._model
        if not (cached and cached[0] is base and cached[1] is delta):
            cached = self._model = base, delta, Model(base, delta)
        if cached[2].stamp.tokenizer != self._tokenizer:
            raise ModelError("the model was built with another tokenizer")
        return cached[2]

    def published(self) -> Model | None:
        """The model, unless it must be rebuilt."""
        try:
            return self.load()
        except ModelError:
            return None

    def exist(self) -> bool:
        return any(os.path.lexists(self._folder.path / name) for name in (BASE, DELTA))

    def _layer(self, name: str) -> Layer:
        path = f"{self._folder.path}/{name}"
        try:
            signature = _signature(os.lstat(path))
            seen = self._seen.get(name)
            if not seen or seen[0] != signature:
                file = OpenFile(self._folder.open(name))
                seen = self._seen[name] = file.signature, _read(file)
        except FileNotFoundError:
            raise ModelError(f"{path} is missing") from None
        if isinstance(seen[1], str):
            raise ModelError(f"{path} {seen[1]}")
        return seen[1]

    def release_pages(self) -> None:
        """Take the files out of this process's memory until they are next read."""
        for _, layer in self._seen.values():
            if isinstance(layer, Layer):
                layer.mapping.madvise(mmap.MADV_DONTNEED)

    def spill(self, counts: Counts) -> Counts:
        """The same counts in a nameless file, where they take memory only while they are read."""
        with self._folder.scratch(BASE) as (_, file):
            file.write(counts.slots)
            file.flush()
            mapping = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
        return Counts.over(mapping, spam=counts.spam, ham=counts.ham, tokens=counts.tokens)

    def write_base(self, contents: Contents, stamp: Stamp, fit: Fit, recipients: Recipients) -> bytes:
        """Publish a base with an empty delta, and return the name that later deltas refer to."""
        name = os.urandom(8)
        # A base lasts long, so it must not name users who may be gone by then.
        self._write(BASE, name, contents, stamp, fit, Recipients())
        self._write(DELTA, name, Contents(Counts(), Facts()), stamp, fit, recipients)
        return name

    def write_delta(
        self, base_name: bytes, contents: Contents, stamp: Stamp, fit: Fit, recipients: Recipients
    ) -> None:
        self._write(DELTA, base_name, contents, stamp, fit, recipients)

    def _write(
        self, name: str, base: bytes, contents: Contents, stamp: Stamp, fit: Fit, recipients: Recipients
    ) -> None:
        counts, facts = contents
        header = msgspec.msgpack.encode(
            FileHeader(
                base, stamp, fit, counts.spam, counts.ham, counts.tokens, ESTIMATOR, len(facts), recipients
            )
        )
        padded = header.ljust(_slots_offset(len(header)) - PREAMBLE.size, b"\0")
        checksum = xxh3_64(padded, seed=len(header))
        checksum.update(counts.slots)
        checksum.update(facts.data)
        with self._folder.replacing(name) as file:
            file.write(PREAMBLE.pack(MAGIC, checksum.intdigest(), len(header)) + padded)
            file.write(counts.slots)
            file.write(facts.data)


def _read(file: OpenFile) -> Layer | str:
    """The layer, or what is wrong with it."""
    if file.size <= PREAMBLE.size:
        return "is truncated"
    mapping = mmap.mmap(file.descriptor, 0, flags=mmap.MAP_SHARED | mmap.MAP_POPULATE, prot=mmap.PROT_READ)
    data = memoryview(mapping)
    magic, checksum, length = PREAMBLE.unpack_from(data)
    if magic != MAGIC:
        return "is not a model of this release"
    if xxh3_64_intdigest(data[PREAMBLE.size :], seed=length) != checksum:
        return "is damaged"
    try:
        header = msgspec.msgpack.decode(data[PREAMBLE.size : PREAMBLE.size + length], type=FileHeader)
    except msgspec.DecodeError:
        return "is not a model of this release"
    if header.estimator != ESTIMATOR:
        return "was built with another estimator"
    facts_offset = len(data) - header.facts * FACT_BYTES
    slots = data[_slots_offset(length) : facts_offset]
    counts = Counts.over(slots, spam=header.spam, ham=header.ham, tokens=header.tokens)
    return Layer(header, counts, Facts(data[facts_offset:]), file, mapping)


def _slots_offset(header_length: int) -> int:
    return -(-(PREAMBLE.size + header_length) // ALIGNMENT) * ALIGNMENT


def _signature(found: os.stat_result) -> Signature:
    return found.st_ino, found.st_size, found.st_mtime_ns
