# cython: infer_types=True
"""Tell whether a message answers its recipient, or comes from someone to whom the recipient has written."""

import time

from spamodds.clock import HOUR
from spamodds.filter.correspondents.links import LinkKind, SentLink
from spamodds.mail.conversation import list_address, own_id, quoted_ids
from spamodds.mail.message import Message
from spamodds.model.files import Model
from spamodds.policy.decision import Relation
from spamodds.settings.addresses import canonical_address, without_tag
from spamodds.tokens.author import Author

# What a correspondent's vouched-for address adds to the log-odds: 100:1 for ham. It is chosen, not fitted.
VOUCHED_CORRESPONDENT = -4.6


class KnownLinks:
    """The links that have not expired, in a model and in the pending files."""

    def __init__(self, model: Model | None, pending: dict[SentLink, float]) -> None:
        self._model, self._pending, self._now = model, pending, time.time()

    def __bool__(self) -> bool:
        return bool(self._pending or (self._model and self._model.has_facts))

    def __contains__(self, link: SentLink) -> bool:
        if self._pending and self._pending.get(link, 0) > self._now:
            return True
        model = self._model
        return model is not None and model.fact(model.site_key.hash(*link)) * HOUR > self._now


def relation_to(recipient: str, message: Message, author: Author, known: KnownLinks) -> Relation:
    user, address = without_tag(recipient), without_tag(author.address)
    if SentLink(LinkKind.CORRESPONDENT, user, address) not in known:
        return Relation.STRANGER
    # A list may put its own address into From, whoever wrote the post.
    if SentLink(LinkKind.LIST, user, address) in known or _list_of(message) == address:
        return Relation.STRANGER
    if not author.has_failed:
        for quoted in quoted_ids(message):
            # The Message-ID is the proof that From is true, unless it has been published.
            is_proven = author.is_vouched or SentLink(LinkKind.PUBLIC, user, "", quoted) not in known
            if is_proven and SentLink(LinkKind.QUESTION, user, address, quoted) in known:
                return Relation.ANSWER
    return Relation.CORRESPONDENT


def links_of_list_mail(recipient: str, message: Message, known: KnownLinks) -> list[SentLink]:
    """What is new in mail that shows that the user has posted to a list.

    Only someone who has seen the post knows its Message-ID, so no stranger can declare an address a list.
    """
    user, address = without_tag(recipient), _list_of(message)
    if SentLink(LinkKind.CORRESPONDENT, user, address) not in known:
        return []
    links = [
        SentLink(LinkKind.PUBLIC, user, "", post)
        for post in (own_id(message), *quoted_ids(message))
        if SentLink(LinkKind.QUESTION, user, address, post) in known
    ]
    links += [SentLink(LinkKind.LIST, user, address)] * bool(links)
    return [link for link in links if link not in known]


def _list_of(message: Message) -> str:
    return (address := list_address(message)) and without_tag(canonical_address(address))
