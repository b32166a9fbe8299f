"""What is remembered about sent mail."""

import re
from collections.abc import Iterable
from enum import StrEnum
from typing import NamedTuple

from spamodds.clock import DAY, HOUR
from spamodds.mail.conversation import is_automatic, is_forwarded, own_id
from spamodds.mail.message import Message
from spamodds.settings.addresses import without_tag

CORRESPONDENT_SECONDS, QUESTION_SECONDS = 180 * DAY, 60 * DAY
# A message to more addresses than this is a mailing, not a conversation.
MAX_ADDRESSES = 50
# A list with another kind of name is recognised when it sends a user's message back.
LIST_NAME = re.compile(
    r"(^|-)(list|users|devel|discuss|announce)@"
    r"|@(lists?|listserv|mailman|groups)\.[^.]+\."
    r"|[@.](googlegroups\.com|groups\.io|freelists\.org|vger\.kernel\.org)$"
)


class LinkKind(StrEnum):
    """The values are hashed into stored keys."""

    # The user has written to the address.
    CORRESPONDENT = "correspondent"
    # The user has sent the Message-ID in `detail` to the address.
    QUESTION = "question"
    # The address is a mailing list.
    LIST = "list"
    # The user's Message-ID in `detail` went to a mailing list, so anyone may know it.
    PUBLIC = "public"
    # In the hour in `detail`, the user's account was sending a burst of spam.
    BURST = "burst"
    # The address was forgotten, so a sweep must not bring it back from older mail.
    FORGOTTEN = "forgotten"


class SentLink(NamedTuple):
    kind: LinkKind
    user: str
    address: str = ""
    detail: str = ""

    @property
    def lifetime(self) -> int:
        return (
            QUESTION_SECONDS if self.kind in (LinkKind.QUESTION, LinkKind.PUBLIC) else CORRESPONDENT_SECONDS
        )


def links_of_sent(message: Message, users: Iterable[str], recipients: Iterable[str]) -> list[SentLink]:
    """`users` are the sender's canonical names: an address, and perhaps a login."""
    own = {without_tag(user) for user in users if user}
    # Spam often claims to come from its own recipient.
    addresses = sorted({without_tag(address) for address in recipients if "@" in address} - own)
    if len(addresses) > MAX_ADDRESSES or is_automatic(message) or is_forwarded(message):
        return []
    people = [address for address in addresses if not LIST_NAME.search(address)]
    message_id, links = own_id(message), []
    for user in sorted(own) if people else ():
        links += [SentLink(LinkKind.CORRESPONDENT, user, address) for address in people]
        if message_id:
            links += [SentLink(LinkKind.QUESTION, user, address, message_id) for address in people]
            if people != addresses:
                links.append(SentLink(LinkKind.PUBLIC, user, "", message_id))
    return links


def burst_link(user: str, moment: float) -> SentLink:
    return SentLink(LinkKind.BURST, without_tag(user), "", str(int(moment // HOUR)))


def forgotten_link(name: str) -> SentLink:
    return SentLink(LinkKind.FORGOTTEN, "", "", name)
