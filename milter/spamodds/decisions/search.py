"""Find decisions by who sent or got the mail, by when, and by what was done with it."""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from email.utils import parseaddr
from typing import NamedTuple

from msgspec import Struct

from spamodds.decisions.index import rows
from spamodds.decisions.index.reader import DecisionIndex
from spamodds.decisions.index.rows import LOGIN, RECIPIENT, REFERENCE, SENDER
from spamodds.decisions.index.writer import id_range
from spamodds.decisions.records import Record, Records, bare_message_id
from spamodds.errors import NoInputError, SpamoddsError, UsageError
from spamodds.ledger.database import Database, Row, marks
from spamodds.policy.decision import Action
from spamodds.printable import printable
from spamodds.settings.addresses import NULL_SENDER, canonical_address

COLUMNS = {SENDER: "senders", RECIPIENT: "recipients", LOGIN: "login"}
MAX_TEXT_CHARS = 1000
# A name that is in more mail than this is found sooner by reading back from the newest.
COMMON = 20_000
# Decisions that lie further apart than this are misdated, and would need a key for each day between them.
MAX_DAYS = 4000
WHOLE_ADDRESS = re.compile(r"[^*]+@[^*@.]+(\.[^*@.]+)+")
WHOLE_DOMAIN = re.compile(r"(?:\*?[@.])?([^*@.]+(?:\.[^*@.]+)+)")


class Query(Struct, frozen=True):
    """Mail must match all that is given. A whole address or domain is exact, and other text may be a part."""

    # In any address, the login or the subject; or a queue ID, a Message-ID or the ID of kept mail.
    text: str = ""
    # The From address or the envelope sender.
    sender: str = ""
    recipient: str = ""
    # Of a sender or a recipient.
    domain: str = ""
    login: str = ""
    subject: str = ""
    since: float = 0
    until: float = math.inf
    actions: tuple[Action, ...] = ()
    min_score: float | None = None
    max_score: float | None = None


class Found(Struct):
    id: int
    host: str
    record: Record
    is_local: bool = True


class Page(Struct):
    found: list[Found]
    # What to pass as `before` for the page of older decisions, if there are any.
    next: int | None = None


class Condition(NamedTuple):
    sql: str
    parameters: list[object]
    # If known: every decision that meets it has a key with one of these hashes.
    hashes: list[int] | None = None


def search(index: DecisionIndex, query: Query, limit: int = 50, before: int | None = None) -> Page:
    """The newest decisions that match."""
    _check(query)
    since = max(query.since, index.horizon)
    last = min(rows.id_at(query.until), rows.MAX_ID if before is None else max(0, before)) - 1

    def find(database: Database) -> Page:
        finder = Finder(database, rows.id_at(since), last)
        ids = finder.named(query.text) if query.text.strip() else None
        conditions = [*_conditions(query)]
        if ids:
            conditions.append(Condition(f"id IN ({marks(len(ids))})", [*ids]))
        elif query.text.strip():
            conditions.append(_anywhere(query.text))
        ids = finder.newest(conditions, limit + 1)
        return Page(_load(index, database, ids[:limit]), ids[limit - 1] if len(ids) > limit else None)

    return index.read(find, since) or Page([])


def all_matching(index: DecisionIndex, query: Query, page_size: int = 1000) -> Iterator[Found]:
    page = search(index, query, page_size)
    yield from page.found
    while page.next:
        page = search(index, query, page_size, page.next)
        yield from page.found


def get_decision(index: DecisionIndex, id: int) -> Found:
    if rows.id_at(index.horizon) <= id < rows.MAX_ID:
        for found in index.read(lambda database: _load(index, database, [id]), id / rows.MICROSECONDS) or []:
            return found
    raise NoInputError("this decision has expired, or was erased")


def decisions_named(index: DecisionIndex, name: str) -> list[Found]:
    """Those with this queue ID, Message-ID or ID of kept mail, the newest first."""

    def find(database: Database) -> list[Found]:
        return _load(index, database, Finder(database, rows.id_at(index.horizon), rows.MAX_ID).named(name))

    with suppress(SpamoddsError, OSError):
        if (found := index.read(find, index.horizon)) or index.is_current:
            return found or []
    # On a full or read-only disk the index cannot be filled, but the files can be read.
    records, queue_id = Records(index.settings), printable(name).strip().rstrip(":*!")
    found_here = records.with_queue_id(queue_id) or records.with_queue_id(queue_id.upper())
    return [
        Found(rows.id_at(record.time), index.host.rpartition(" ")[0], record)
        for record in found_here or records.with_message_id(name)
    ]


class Finder:
    """Looks among the decisions with IDs from `first` to `last`."""

    def __init__(self, database: Database, first: int, last: int) -> None:
        self._database = database
        oldest, newest = id_range(database) or (1, 0)
        self._span = max(first, oldest), min(last, newest)
        days = range(self._span[0] // rows.IDS_PER_DAY, self._span[1] // rows.IDS_PER_DAY + 1)
        self._days = [day << rows.HASH_BITS for day in days[:MAX_DAYS]]
        self._has_all_days = len(days) <= MAX_DAYS

    def named(self, name: str) -> list[int]:
        # As it is copied from a header, a log line or the mailq listing.
        spellings = {bare_message_id(name), name.strip().rstrip(":*!")}
        keyed = self._keyed([rows.hash_of(REFERENCE, rows.folded(each)) for each in spellings])
        query = (
            f"SELECT id FROM decisions WHERE id BETWEEN ? AND ? AND id IN ({keyed}) ORDER BY id DESC LIMIT ?"
        )
        return [id for (id,) in self._database.run(query, *self._span, COMMON)]

    def newest(self, conditions: list[Condition], limit: int) -> list[int]:
        parts = [f"({each.sql})" for each in conditions]
        parameters = [value for each in conditions for value in each.parameters]
        if self._has_all_days and (keyed := [self._keyed(each.hashes) for each in conditions if each.hashes]):
            count, rarest = min((self._count(each), each) for each in keyed)
            if not count:
                return []
            if count < COMMON:
                parts.append(f"id IN ({rarest})")
        where = " AND ".join(["id BETWEEN ? AND ?", *parts])
        query = f"SELECT id FROM decisions WHERE {where} ORDER BY id DESC LIMIT ?"
        return [id for (id,) in self._database.run(query, *self._span, *parameters, limit)]

    def _keyed(self, hashes: list[int]) -> str:
        keys = ",".join(str(day + each) for day in self._days for each in hashes)
        return f"SELECT id FROM decision_keys WHERE hash IN ({keys or -1})"

    def _count(self, keyed: str) -> int:
        return int(self._database.run(f"SELECT COUNT(*) FROM ({keyed} LIMIT {COMMON}) AS found")[0][0])


def _load(index: DecisionIndex, database: Database, ids: list[int]) -> list[Found]:
    stored: list[Row] = [
        *database.among("SELECT id, host, record FROM decision_records WHERE id IN ({})", ids)
    ]
    return [
        Found(id, (host or index.host).rpartition(" ")[0], record, host in ("", index.host))
        for id, host, line in sorted(stored, key=lambda row: -row[0])
        if (record := rows.decoded(line))
    ]


def _check(query: Query) -> None:
    texts = query.text, query.sender, query.recipient, query.domain, query.login, query.subject
    if max(map(len, texts)) > MAX_TEXT_CHARS:
        raise UsageError(f"the text to search for is longer than {MAX_TEXT_CHARS:,} characters")
    if query.until <= query.since:
        raise UsageError("the period ends before it begins")
    lowest = -math.inf if query.min_score is None else query.min_score
    if not lowest <= (math.inf if query.max_score is None else query.max_score):
        raise UsageError("the scores must be numbers, and the lowest must not be above the highest")


def _conditions(query: Query) -> Iterator[Condition]:
    """The cheapest first."""
    if query.actions:
        # Mail that a deny entry kept from some recipients was refused, as far as they can tell.
        denied = " OR denied = 1" * (Action.REJECT in query.actions)
        yield Condition(f"action IN ({marks(len(query.actions))}){denied}", [*map(str, query.actions)])
    if query.min_score is not None:
        yield Condition("score >= ?", [query.min_score])
    if query.max_score is not None:
        yield Condition("score <= ?", [query.max_score])
    if query.subject.strip():
        yield _in_subject(query.subject)
    if login := rows.word_of(query.login.strip()):
        # A login need not be an address, so a plain name is a whole one too.
        is_name = not {"@", "*"} & {*login}
        whole = [f"% {_escaped(login)} %", f"% {_escaped(login)}@%"]
        yield _like(["login"], whole) if is_name else _naming(login, [LOGIN])
    for text, roles in (
        (query.sender, [SENDER]),
        (query.recipient, [RECIPIENT]),
        (query.domain.strip() and "@" + query.domain.rpartition("@")[2].strip(" *."), [SENDER, RECIPIENT]),
    ):
        if text.strip():
            yield _naming(text, roles)


def _anywhere(text: str) -> Condition:
    named = _naming(text, [*COLUMNS])
    if named.hashes:
        return named
    subject = _in_subject(text)
    return Condition(f"{named.sql} OR {subject.sql}", named.parameters + subject.parameters)


def _in_subject(text: str) -> Condition:
    return _like(["subject"], [f"%{_escaped(rows.folded(' '.join(text.split())))}%"])


def _naming(text: str, roles: list[str]) -> Condition:
    """Takes an address as it is copied from a mail program: `Jo Smith <jo@example.org>` or `mailto:`."""
    text = text.strip().rstrip(",;")
    text = (parseaddr(text)[1] if "@" in text and "<" in text else "") or text
    # A final dot shows that a part is meant, as in `jo.`, unless it ends a domain.
    name = rows.word_of(canonical_address(text) if "." in text.rstrip(".") else text).removeprefix("mailto:")
    columns = [COLUMNS[role] for role in roles]
    if name == NULL_SENDER or WHOLE_ADDRESS.fullmatch(name):
        patterns = [f"% {_escaped(name)} %"]
    elif (domain := WHOLE_DOMAIN.fullmatch(name)) and domain[1].count(".") < rows.MAX_LABELS:
        patterns = [f"%@{_escaped(domain[1])} %", f"%.{_escaped(domain[1])} %"]
        patterns += [f"% {_escaped(name)}@%", f"% {_escaped(name)} %"] * (name == domain[1])
        name = domain[1]
    else:
        return _like(columns, [f"%{_escaped(name).replace('*', '%')}%"])
    return _like(columns, patterns)._replace(hashes=[rows.hash_of(role, name) for role in roles])


def _like(columns: list[str], patterns: list[str]) -> Condition:
    # Testing for an empty column costs far less than matching it.
    tests = " OR ".join(["{0} LIKE ? ESCAPE '!'"] * len(patterns))
    sql = " OR ".join(f"{column} <> '' AND ({tests.format(column)})" for column in columns)
    return Condition(sql, [*patterns] * len(columns))


def _escaped(text: str) -> str:
    return re.sub("[!%_]", r"!\g<0>", text)
