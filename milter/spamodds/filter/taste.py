"""Look up users' tastes in the published model: while scoring, and from a short note on delivery."""

import re
from collections.abc import Iterator, Sequence
from math import ceil
from typing import NamedTuple

from spamodds.label import Label
from spamodds.mail.message import Message
from spamodds.model.files import Model
from spamodds.policy.decision import SenderTaste
from spamodds.settings.addresses import without_tag
from spamodds.taste import HAS_TASTE, MAX_SCORE, Traits, Whose, tastes
from spamodds.tokens.author import Author
from spamodds.tokens.sender import sender_of

NOTE = re.compile(r"([0-9a-f]{1,16})\.([0-9a-f]{1,16})\.(\d{1,3})\.(spam|ham)")


class SenderView(NamedTuple):
    """One message's sender, as the model knows it."""

    model: Model
    sender: int
    traits: Traits
    log_odds: float

    def label_for(self, recipient: str, *, is_login: bool = False) -> Label | None:
        """The recipient's own taste, or else the site's. A login is never taken for an alias."""
        labels = (self._label(*each) for each in _lists_of(self.model, recipient, is_login=is_login))
        own = next(filter(None, labels), None)
        return own or (self._label(Whose.SITE, 0) if self.traits.is_newsletter else None)

    def is_wanted(self) -> bool:
        return self._label(Whose.ANYONE, 0) is not None

    def _label(self, whose: Whose, name: int) -> Label | None:
        listed = tastes(self.model.fact, self.model.site_key, self.sender, whose, name)
        return next((taste.label for taste in listed if taste.covers(self.traits, self.log_odds)), None)


def _lists_of(model: Model, recipient: str, *, is_login: bool = False) -> Iterator[tuple[Whose, int]]:
    """The lists of tastes that may be this recipient's own, in the order of precedence."""
    address = without_tag(recipient)
    lists = [(Whose.USER, name) for name in dict.fromkeys((recipient, address))]
    if not is_login:
        lists.append((Whose.ALIAS, address))
    # On most sites that have logins without a domain, ann@example.org is the login ann.
    if "@" in address and address not in model.users:
        lists.append((Whose.USER, address.rpartition("@")[0]))
    return ((whose, model.site_key.address(name)) for whose, name in lists if name)


def has_junked(model: Model, recipient: str, author: Author) -> bool:
    """Whether the recipient last moved this address's mail to Junk, wherever that mail came from.

    Junking mail that was not vouched for says nothing about mail that is.
    """
    sender = model.site_key.address(without_tag(author.address))
    moves = (
        taste.label
        for each in _lists_of(model, recipient)
        for taste in tastes(model.fact, model.site_key, sender, *each)
        if taste.traits.is_vouched or not author.is_vouched
    )
    return next(moves, None) is Label.SPAM


def taste_in(
    model: Model, message: Message, author: Author, log_odds: float, recipients: Sequence[str]
) -> SenderTaste | None:
    """None, after one lookup, if no user has moved mail from this address."""
    hashed = model.site_key.address(without_tag(author.address))
    if not (known := model.fact(hashed)) or not (sender := sender_of(message, author)):
        return None
    # Rounded as in the note, so that delivery comes to the same result.
    score = min(MAX_SCORE, max(0, ceil(log_odds)))
    view = SenderView(model, hashed, Traits.of(sender, model.site_key), score)
    first, *others = recipients or [""]
    label = view.label_for(first)
    return SenderTaste(
        label if label and all(view.label_for(other) is label for other in others) else None,
        is_wanted=bool(known & HAS_TASTE[Label.HAM]) and view.is_wanted(),
        held=[each for each in Label if known & HAS_TASTE[each]],
        note=f"{hashed:x}.{view.traits.pack():x}.{score}",
    )


def read_note(model: Model | None, note: str) -> tuple[SenderView, Label] | None:
    """The sender of the message that has this note, and its verdict without tastes."""
    if not (model and (found := NOTE.fullmatch(note))):
        return None
    traits = Traits.unpack(int(found[2], 16))
    return SenderView(model, int(found[1], 16), traits, int(found[3])), Label(found[4])
