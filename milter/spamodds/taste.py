# cython: infer_types=True
"""Each user's taste in senders: what is noted of a message, and when two messages have the same sender.

Anyone can write any From address. So a lesson also keeps the traits that tell the real sender from a forger,
and a move applies only to later mail whose traits fit. docs/taste.md states the rules for users.

This module has the types. `ledger.opinions` derives the tastes from lessons, `ledger.tastes` stores them,
`filter.taste_lookup` finds them in the model, and `policy.taste_rules` applies them to a decision.
"""

from collections.abc import Callable, Iterator
from enum import StrEnum
from math import ceil
from typing import NamedTuple

from msgspec import Struct

from spamodds.label import Label
from spamodds.site_key import SiteKey
from spamodds.strength import CLEAR_SPAM

# Moves of a sender whom others want count for everyone from this many users on.
AGREEING_USERS = 3
TASTE_DAYS = 730
# A user who has kept this many of a sender's messages does not turn against them by one move of clear ham.
REGULAR_MESSAGES = 10
# The newest moves about one sender that scoring looks at.
MAX_TASTES = 4
# Unless it is vouched for, wanted mail may score this much higher than the message that was rescued.
SCORE_MARGIN = 2

# The ledger stores traits packed into one number, so any change to these needs a migration.
ORIGIN_BITS, LINK_BITS, MAX_LINKS, FLAGS = 20, 10, 3, 4
TRAITS_BITS = ORIGIN_BITS + MAX_LINKS * LINK_BITS + FLAGS
MAX_SCORE = 127


class Sender(Struct, frozen=True):
    """What a message shows of its sender. Waiting reports store it."""

    address: str
    # The SMTP client's domain or network. Empty if the message does not show it.
    origin: str = ""
    # The domains that it links to most often, the commonest first.
    links: tuple[str, ...] = ()
    is_vouched: bool = False
    has_failed: bool = False
    is_newsletter: bool = False
    # An answer, or a post to a discussion list.
    is_conversation: bool = False


class Traits(NamedTuple):
    """A `Sender` without the address, and with short keyed hashes in place of names."""

    origin: int
    links: tuple[int, ...]
    is_vouched: bool
    has_failed: bool
    is_newsletter: bool
    is_conversation: bool

    @classmethod
    def of(cls, sender: Sender, key: SiteKey) -> "Traits":
        origin = _short_hash(key, sender, sender.origin, ORIGIN_BITS) if sender.origin else 0
        links = tuple([_short_hash(key, sender, domain, LINK_BITS) for domain in sender.links[:MAX_LINKS]])
        flags = sender.is_vouched, sender.has_failed, sender.is_newsletter, sender.is_conversation
        return cls(origin, links, *flags)

    def pack(self) -> int:
        packed = 0
        for link in reversed(self.links):
            packed = packed << LINK_BITS | link
        flags = self.is_vouched | self.has_failed << 1 | self.is_newsletter << 2 | self.is_conversation << 3
        return (packed << ORIGIN_BITS | self.origin) << FLAGS | flags

    @classmethod
    def unpack(cls, packed: int) -> "Traits":
        rest, origin = divmod(packed >> FLAGS, 1 << ORIGIN_BITS)
        links = []
        while rest:
            rest, link = divmod(rest, 1 << LINK_BITS)
            links.append(link)
        return cls(
            origin, tuple(links), bool(packed & 1), bool(packed & 2), bool(packed & 4), bool(packed & 8)
        )

    def is_genuine(self, good: "Traits") -> bool:
        """Whether this message comes from the sender of that good one. In doubt it is a forgery."""
        if self.is_vouched or good.is_vouched:
            return self.is_vouched
        if self.has_failed and not good.has_failed:
            return False
        if self.origin and good.origin:
            return self.origin == good.origin and (not self.links or self._links_like(good))
        return self._links_like(good)

    def is_more_of(self, good: "Traits") -> bool:
        """Whether it is also the same kind of mail, and not spam from that sender's stolen account."""
        is_next_issue = self.is_newsletter and good.is_newsletter
        return self.is_genuine(good) and (is_next_issue or not self.links or self._links_like(good))

    def is_like(self, junked: "Traits") -> bool:
        """Whether junking that message covers this one. Junking a forgery must not cover the real sender."""
        if self.is_vouched or junked.is_vouched:
            return junked.is_vouched
        if self.origin and junked.origin:
            # A newsletter's mailing service may send from several domains.
            both_newsletters = self.is_newsletter and junked.is_newsletter
            return self.origin == junked.origin or (both_newsletters and self._links_like(junked))
        return self._links_like(junked)

    def _links_like(self, other: "Traits") -> bool:
        if not self.links:
            return not other.links
        return self.links[0] in other.links or len({*self.links} & {*other.links}) > 1


def _short_hash(key: SiteKey, sender: Sender, name: str, bits: int) -> int:
    """Never 0, which stands for none."""
    return key.hash("trait", sender.address, name) % ((1 << bits) - 1) + 1


class Taste(NamedTuple):
    """One move about a sender, as scoring needs it."""

    label: Label
    traits: Traits
    # What the message scored, rounded up.
    score: int = 0

    @classmethod
    def of(cls, label: Label, traits: Traits, score: float | None) -> "Taste":
        return cls(label, traits, min(MAX_SCORE, max(0, ceil(score or 0))) if label is Label.HAM else 0)

    def pack(self) -> int:
        """Never 0."""
        return ((self.score << 1 | (self.label is Label.SPAM)) << TRAITS_BITS | self.traits.pack()) + 1

    @classmethod
    def unpack(cls, packed: int) -> "Taste":
        rest, traits = divmod(packed - 1, 1 << TRAITS_BITS)
        return cls(Label.SPAM if rest & 1 else Label.HAM, Traits.unpack(traits), rest >> 1)

    def covers(self, traits: Traits, log_odds: float) -> bool:
        if self.label is Label.SPAM:
            return traits.is_like(self.traits)
        # A forger may share the sender's network, so clear spam needs proof.
        is_plausible = traits.is_vouched or log_odds < max(CLEAR_SPAM, self.score + SCORE_MARGIN)
        return is_plausible and traits.is_genuine(self.traits)


class Whose(StrEnum):
    """The lists of tastes that the model has about one sender. The values are hashed into stored keys."""

    USER = "user"
    # Of the users who moved mail that was sent to this address.
    ALIAS = "alias"
    # What several users have agreed on.
    SITE = "site"
    # Every user's rescues. The recipient may be an alias of one of them.
    ANYONE = "anyone"


# The fact under a sender's own hash has these bits, so that most mail needs only one lookup.
HAS_TASTE = {Label.HAM: 1, Label.SPAM: 2}


def taste_key(key: SiteKey, sender: int, whose: Whose, name: int, place: int) -> int:
    """`name` is the `SiteKey.address` of a user or an alias, or 0."""
    return key.hash("taste", sender, whose, name, place)


def tastes(fact: Callable[[int], int], key: SiteKey, sender: int, whose: Whose, name: int) -> Iterator[Taste]:
    """In the order of precedence."""
    for place in range(MAX_TASTES):
        if not (packed := fact(taste_key(key, sender, whose, name, place))):
            return
        yield Taste.unpack(packed)
