"""What a record adds to the index, and the form in which text is stored and searched for.

A decision's ID is its time in microseconds, or the next free number. So IDs give the order, bound a period
and mark a page. The narrow row in `decisions` is quick to scan for part of an address. The keys lead straight
to a whole address, domain, login or ID. A key begins with its day, so new keys lie together and old ones are
deleted together.
"""

import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache

import msgspec
from xxhash import xxh3_64_intdigest

from spamodds.clock import DAY
from spamodds.decisions.records import Record
from spamodds.ledger.database import Row
from spamodds.printable import printable
from spamodds.settings.addresses import without_tag

MICROSECONDS = 1_000_000
IDS_PER_DAY = DAY * MICROSECONDS
HASH_BITS = 47
# A key has no room for a later day than that of this ID, in 2149.
MAX_ID = (IDS_PER_DAY << (63 - HASH_BITS)) - 1
# A domain of more labels than this has no key, so that a forged one cannot make hundreds.
MAX_LABELS = 4
# The part that a name plays. It is hashed with the name.
SENDER, RECIPIENT, LOGIN, REFERENCE = "<", ">", "=", "#"
EVIDENCE_DIGITS = 4

_decode = msgspec.json.Decoder(Record).decode
_encode = msgspec.json.Encoder().encode


def id_at(moment: float) -> int:
    return int(min(MAX_ID, max(0, moment * MICROSECONDS)))


def first_key(id: int) -> int:
    """The lowest key of that decision's day."""
    return id // IDS_PER_DAY << HASH_BITS


def hash_of(role: str, name: str) -> int:
    return xxh3_64_intdigest((role + name).encode()) >> (64 - HASH_BITS)


def folded(text: str) -> str:
    return printable(text.lower() if text.isascii() else unicodedata.normalize("NFC", text).casefold())


def word_of(name: str) -> str:
    """Spaces set the names in a column apart, and a quoted mailbox can have one."""
    return folded(name).replace(" ", "_")


def decoded(line: bytes) -> Record | None:
    """None for a line that was erased or cut short."""
    with suppress(msgspec.DecodeError, UnicodeError):
        record = _decode(line)
        return record if 0 < id_at(record.time) < MAX_ID - IDS_PER_DAY else None
    return None


def encoded(record: Record) -> bytes:
    """Most of a record is digits of evidence that nobody reads."""
    scale = 10**EVIDENCE_DIGITS
    evidence = {name: (share * scale + 0.5) // 1 / scale for name, share in record.evidence.items()}
    return _encode(msgspec.structs.replace(record, evidence=evidence))


def row_of(id: int, record: Record) -> tuple[Row, list[tuple[int, int]]]:
    """The row of `decisions`, and those of `decision_keys`."""
    hashes = {
        hash_of(REFERENCE, folded(name))
        for name in (record.queue_id, record.message_id, record.kept_id)
        if name
    }

    def column(role: str, names: Iterable[str]) -> str:
        text = ""
        for name in filter(None, names):
            words, keys = _searchable(role, name)
            text += words
            hashes.update(keys)
        return text and text + " "

    decision, day = record.decision, first_key(id)
    row = (
        *(id, decision.action.value, decision.log_odds, int(bool(decision.removed_recipients))),
        column(SENDER, {record.author, record.sender}),
        column(RECIPIENT, record.recipients),
        column(LOGIN, [record.login]),
        folded(record.subject),
    )
    return row, [(day + each, id) for each in hashes]


@lru_cache(maxsize=4096)
def _searchable(role: str, name: str) -> tuple[str, list[int]]:
    """A name's words in its column, and the hashes of all the names that find it."""
    word = word_of(name)
    mailbox, at, domain = word.rpartition("@")
    if not at:
        return f" {word}", [hash_of(role, word)]
    words = {word, without_tag(word)}
    labels = domain.split(".")[-MAX_LABELS:]
    names = [*words, *(".".join(labels[start:]) for start in range(len(labels) - 1))]
    # jo.smith cannot be told from a domain, so it is searched for in the same way.
    if "." in mailbox:
        names += (each.rpartition("@")[0] for each in words)
    return " " + " ".join(words), [hash_of(role, each) for each in names]
