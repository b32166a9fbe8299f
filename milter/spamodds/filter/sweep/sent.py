"""Learn from Sent folders to whom users write."""

from collections.abc import Iterable
from typing import NamedTuple

from spamodds.chunks import chunked
from spamodds.clock import HOUR
from spamodds.filter.correspondents.links import LinkKind, SentLink, burst_link, forgotten_link, links_of_sent
from spamodds.filter.correspondents.recording import contacts_of
from spamodds.filter.trainer import Trainer
from spamodds.ledger import contacts
from spamodds.ledger.records import Batch
from spamodds.ledger.write_transaction import WriteTransaction
from spamodds.mail.conversation import named_recipients
from spamodds.mail.headers import first
from spamodds.mail.message import Message
from spamodds.mail.values import mailbox
from spamodds.settings.addresses import canonical_address

MESSAGES_AT_ONCE = 1000


class SentCopy(NamedTuple):
    users: list[str]
    sent: float
    links: list[SentLink]


def read_sent(message: Message, user: str, sent: float) -> SentCopy:
    """A mailbox may send under an alias, but it does not speak for another customer's domain."""
    author = canonical_address(mailbox(first(message.headers, "from"))[1].decode(errors="replace"))
    is_own = "@" in author and user.partition("@")[2] in ("", author.rpartition("@")[2])
    users = [user, author] if is_own else [user]
    recipients = map(canonical_address, named_recipients(message))
    return SentCopy(users, sent, links_of_sent(message, users, recipients))


def remember_sent(trainer: Trainer, batch: Batch, copies: Iterable[SentCopy]) -> int:
    """Returns how many of the messages were new, and counted."""
    trainer.apply_spool()
    counted = 0
    for some in chunked((copy for copy in copies if copy.links), MESSAGES_AT_ONCE):
        with trainer.ledger.writing() as writer:
            wanted = _wanted(writer, some)
            found = [contact for copy in wanted for contact in contacts_of(writer, copy.links, copy.sent)]
            contacts.remember(writer, batch, found)
        counted += len(wanted)
    if counted:
        trainer.update_model()
    return counted


def _wanted(writer: WriteTransaction, copies: list[SentCopy]) -> list[SentCopy]:
    """Leave out what was recorded before, even if it is undone, and what a burst or `forget` rules out."""
    keys = {link: writer.site_key.hash(*link) for copy in copies for link in _links_to_ask(copy)}
    recorded = contacts.expiries(writer, [*keys.values()], with_undone=True)
    standing = contacts.expiries(writer, [key for key in keys.values() if key in recorded])

    def is_new(link: SentLink, sent: float) -> bool:
        markers = [forgotten_link(link.user), forgotten_link(link.address)]
        # Expiries are rounded down to the hour.
        if any(standing.get(keys[marker], 0) + HOUR > sent + marker.lifetime for marker in markers):
            return False
        return sent + link.lifetime > recorded.get(keys[link], writer.now) + HOUR

    wanted = []
    for copy in copies:
        is_repeat = any(keys[link] in recorded for link in copy.links if link.kind is LinkKind.QUESTION)
        if not (is_repeat or any(keys[burst_link(user, copy.sent)] in standing for user in copy.users)):
            wanted.append(copy._replace(links=[one for one in copy.links if is_new(one, copy.sent)]))
    return [copy for copy in wanted if copy.links]


def _links_to_ask(copy: SentCopy) -> list[SentLink]:
    names = {name for link in copy.links for name in (link.user, link.address)}
    return [*copy.links, *map(forgotten_link, names), *(burst_link(user, copy.sent) for user in copy.users)]
