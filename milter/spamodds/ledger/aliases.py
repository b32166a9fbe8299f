"""Which mailboxes an envelope address leads to, as the learned mail shows.

A lesson has the keyed hash of the address that its message was sent to, and the message takes that from its
deciding lesson. So whatever undoes, forgets or expires a message takes back what it showed.
"""

from collections import Counter, defaultdict
from collections.abc import Container, Sequence

from spamodds.ledger.read_transaction import ReadTransaction
from spamodds.ledger.write_transaction import WriteTransaction

# A mailbox with under this share of what the address's main mailbox got has only stray copies.
MIN_SHARE = 0.1


def mailboxes_by_alias(reader: ReadTransaction, swept: Container[str]) -> dict[int, list[str]]:
    """Mailboxes in `swept` take precedence, because a helpdesk or a script may report other people's mail."""
    query = "SELECT alias, username, COUNT(*) FROM messages WHERE alias IS NOT NULL GROUP BY 1, 2"
    received: defaultdict[int, Counter[str]] = defaultdict(Counter)
    for alias, user, count in reader.database.run(query):
        received[alias][user] = count

    def mailboxes(counts: Counter[str]) -> list[str]:
        users = [user for user in counts if user in swept] or [*counts]
        least = MIN_SHARE * max(counts[user] for user in users)
        return sorted(user for user in users if counts[user] >= least)

    return {alias: mailboxes(counts) for alias, counts in received.items()}


def remove(writer: WriteTransaction, column: str, values: Sequence[object]) -> None:
    """Erase the alias from the lessons and the messages that have these values."""
    writer.save()
    for table in ("lessons", "messages"):
        query = f"UPDATE {table} SET alias = NULL WHERE {column} IN ({{}}) AND alias IS NOT NULL RETURNING id"
        if [*writer.database.among(query, values)]:
            writer.note_users_changed()
