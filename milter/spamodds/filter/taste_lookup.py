# cython: infer_types=True
"""Look up users' tastes in the published model: while scoring, and from a short note on delivery."""

import re
from collections.abc import Callable, Sequence
from math import ceil

from spamodds.label import Label
from spamodds.mail.message import Message
from spamodds.model.files import Model
from spamodds.policy.decision import SenderTaste
from spamodds.settings.addresses import without_tag
from spamodds.taste import HAS_TASTE, MAX_SCORE, Sender, Traits, Whose, tastes
from spamodds.tokens.author import Author
from spamodds.tokens.sender import sender_of

NOTE = re.compile(r"([0-9a-f]{1,16})\.([0-9a-f]{1,16})\.(\d{1,3})\.(spam|ham)")


class SenderView:
    """One message's sender, as the model knows it. Its traits are worked out only if they are needed."""

    def __init__(self, model: Model, sender: int, score: int, find_traits: Callable[[], Traits]) -> None:
        self._model, self._sender, self._score, self._find_traits = model, sender, score, find_traits
        self._found: Traits | None = None

    def label_for(self, recipient: str, *, is_login: bool = False) -> Label | None:
        """The recipient's own taste, or else the site's. A login is never taken for an alias."""
        for whose, name in _lists_of(self._model, recipient, is_login=is_login):
            if label := self._label(whose, name):
                return label
        return label if (label := self._label(Whose.SITE, 0)) and self._traits().is_newsletter else None

    def is_wanted(self) -> bool:
        return self._label(Whose.ANYONE, 0) is not None

    def note(self) -> str:
        return f"{self._sender:x}.{self._traits().pack():x}.{self._score}"

    def _traits(self) -> Traits:
        self._found = self._found or self._find_traits()
        return self._found

    def _label(self, whose: Whose, name: int) -> Label | None:
        for taste in tastes(self._model.fact, self._model.site_key, self._sender, whose, name):
            if taste.covers(self._traits(), self._score):
                return taste.label
        return None


def _lists_of(model: Model, recipient: str, *, is_login: bool = False) -> list[tuple[Whose, int]]:
    """The lists of tastes that may be this recipient's own, in the order of precedence."""
    address = without_tag(recipient)
    if not address:
        return []
    hashed = model.site_key.address(address)
    lists = [(Whose.USER, model.site_key.address(recipient))] if recipient != address else []
    lists.append((Whose.USER, hashed))
    if not is_login:
        lists.append((Whose.ALIAS, hashed))
    # On most sites that have logins without a domain, ann@example.org is the login ann.
    if "@" in address and address not in model.users:
        lists.append((Whose.USER, model.site_key.address(address.rpartition("@")[0])))
    return lists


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
    if not (known := model.fact(hashed)):
        return None

    def traits() -> Traits:
        return Traits.of(sender_of(message, author) or Sender(""), model.site_key)

    # Rounded as in the note, so that delivery comes to the same result.
    view = SenderView(model, hashed, min(MAX_SCORE, max(0, ceil(log_odds))), traits)
    label = view.label_for(recipients[0] if recipients else "")
    # Under Cython a generator here would share its scope with `traits`, and that cycle would hold the model.
    if label and {*map(view.label_for, recipients[1:])} - {label}:
        label = None
    return SenderTaste(
        label, [each for each, bit in HAS_TASTE.items() if known & bit], view.is_wanted, view.note
    )


def read_note(model: Model | None, note: str) -> tuple[SenderView, Label] | None:
    """The sender of the message that has this note, and its verdict without tastes."""
    if not (model and (found := NOTE.fullmatch(note))):
        return None
    traits = Traits.unpack(int(found[2], 16))
    return SenderView(model, int(found[1], 16), int(found[3]), lambda: traits), Label(found[4])
