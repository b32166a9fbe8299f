"""Keep the stored tastes in step with the lessons. `opinions` has the rules.

Nothing here is stored on its own account. Whoever adds, undoes or deletes lessons calls `refresh`.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache

from spamodds.clock import DAY, Clock
from spamodds.label import Label
from spamodds.ledger.opinions import Opinion, SenderOpinions
from spamodds.ledger.read_transaction import ReadTransaction
from spamodds.ledger.records import Kind
from spamodds.ledger.write_transaction import WriteTransaction
from spamodds.mail.message import Message
from spamodds.strength import Strength
from spamodds.taste import (
    TASTE_DAYS,
    Sender,
    Traits,
)

DESCRIBED_AT_ONCE = 2000
# The lessons that a taste rests on. The schema has an index with this very condition.
MOVES = f"strength = {Strength.MOVED} AND sender IS NOT NULL"
STANDING = f"""
    SELECT username, label, strength, trust > 0, score, traits, alias, lessons.id, identity, personal
    FROM lessons JOIN batches ON batches.id = batch
    WHERE sender = ? AND undone_by IS NULL AND NOT EXISTS (
        SELECT 1 FROM lessons AS later JOIN batches AS removal ON removal.id = later.batch
        WHERE later.identity = lessons.identity AND later.id > lessons.id AND later.label IS NULL
        AND removal.undone_by IS NULL AND removal.kind <> '{Kind.EXPIRE}'
    )
    ORDER BY lessons.id DESC
"""


def _opinions(reader: ReadTransaction, sender: int) -> list[Opinion]:
    # A busy sender has thousands of lessons, and few different traits.
    label_of, traits_of = cache(Label), cache(Traits.unpack)
    rows = reader.database.run(STANDING, sender)
    return [
        Opinion(user, label_of(label), strength, bool(trusted), score, traits_of(traits), *rest)
        for user, label, strength, trusted, score, traits, *rest in rows
    ]


def stays_personal(writer: WriteTransaction, sender: int, move: Opinion) -> bool:
    """For a move into Junk that is about to be recorded."""
    move = move._replace(lesson=writer.head.last_serial + 1)
    return move.is_move and SenderOpinions([move, *_opinions(writer, sender)]).is_personal(move)


def senders_of(reader: ReadTransaction, identities: Sequence[bytes]) -> set[int]:
    rows = reader.database.among("SELECT sender FROM lessons WHERE identity IN ({})", identities)
    return {sender for (sender,) in rows if sender}


def refresh(writer: WriteTransaction, senders: Iterable[int]) -> list[bytes]:
    """Bring the facts about these senders up to date. Returns the messages that must be decided again."""
    if not (senders := [*senders]):
        return []
    writer.save()
    among = writer.database.among
    known: dict[int, dict[int, int]] = defaultdict(dict)
    for sender, key, value in among("SELECT sender, id, value FROM facts WHERE sender IN ({})", senders):
        known[sender][key] = value
    moved = among(f"SELECT DISTINCT sender FROM lessons WHERE sender IN ({{}}) AND {MOVES}", senders)
    flipped = []
    for sender in {row[0] for row in moved}.union(known):
        opinions = _opinions(writer, sender)
        summary = SenderOpinions(opinions)
        facts = summary.facts(writer.site_key, sender)
        for key in facts.keys() | known[sender].keys():
            if facts.get(key, 0) != known[sender].get(key, 0):
                writer.set_fact(key, facts.get(key, 0), sender)
        junked = (one for one in opinions if one.is_move and one.label is Label.SPAM)
        flipped += [move for move in junked if summary.is_personal(move) != move.is_personal]
    query = "UPDATE lessons SET personal = 1 - personal WHERE id = ?"
    writer.database.run_many(query, [(move.lesson,) for move in flipped])
    return [move.identity for move in flipped]


def detach(writer: WriteTransaction, column: str, values: Sequence[object]) -> set[int]:
    """Make the lessons with these values say nothing more about their senders, which need a `refresh`."""
    where = f"WHERE {column} IN ({{}}) AND sender IS NOT NULL"
    senders = {row[0] for row in writer.database.among(f"SELECT sender FROM lessons {where}", values)}
    update = f"UPDATE lessons SET sender = NULL, traits = NULL, alias = NULL {where} RETURNING id"
    list(writer.database.among(update, values))
    return senders


def has_migrated(reader: ReadTransaction) -> bool:
    """Whether some ham from a format 1 ledger still lacks its sender."""
    return bool(reader.database.run("SELECT 1 FROM lessons WHERE traits = -1 LIMIT 1"))


def describe_migrated(writer: WriteTransaction, sender_of: Callable[[Message], Sender | None]) -> None:
    """Note the senders of some of that ham."""
    run, key = writer.database.run, writer.site_key
    lessons = run("SELECT id, identity FROM lessons WHERE traits = -1 LIMIT ?", DESCRIBED_AT_ONCE)
    copies = writer.newest_copies([identity for _, identity in lessons])
    described = {
        message: (key.address(sender.address), Traits.of(sender, key).pack())
        for message, packed in writer.extracts([copy.id for copy in copies.values()])
        if (sender := sender_of(writer.open_extract(packed)))
    }
    rows = [
        (*described.get(copies[identity].id if identity in copies else 0, (None, None)), lesson)
        for lesson, identity in lessons
    ]
    writer.database.run_many("UPDATE lessons SET sender = ?, traits = ? WHERE id = ?", rows)


def expired(reader: ReadTransaction, clock: Clock) -> list[int]:
    """The lessons whose taste has lasted long enough."""
    cutoff = clock.cutoff(TASTE_DAYS * DAY)
    return [
        row[0] for row in reader.database.run(f"SELECT id FROM lessons WHERE {MOVES} AND learned < ?", cutoff)
    ]
