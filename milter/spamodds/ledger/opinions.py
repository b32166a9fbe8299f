"""Work out, from the lessons about one sender, each user's taste and which moves stay personal."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from spamodds.label import Label
from spamodds.site_key import SiteKey
from spamodds.strength import Strength, contradicts
from spamodds.taste import (
    AGREEING_USERS,
    HAS_TASTE,
    MAX_TASTES,
    REGULAR_MESSAGES,
    SCORE_MARGIN,
    Taste,
    Traits,
    Whose,
    taste_key,
)


class Opinion(NamedTuple):
    """A lesson about a sender: a move, or ham that somebody kept."""

    user: str
    label: Label
    strength: int
    is_trusted: bool
    score: float | None
    traits: Traits
    alias: int | None = None
    lesson: int = 0
    identity: bytes = b""
    is_personal: bool = False

    @property
    def is_move(self) -> bool:
        return self.strength == Strength.MOVED and bool(self.user)

    @property
    def taste(self) -> Taste:
        return Taste.of(self.label, self.traits, self.score)


class SenderOpinions:
    """`opinions` are those that stand, newest first."""

    def __init__(self, opinions: Sequence[Opinion]) -> None:
        # `learn --mailbox` names no user, so it may have found a junked message in the mover's own inbox.
        junked = {opinion.identity for opinion in opinions if opinion.label is Label.SPAM}
        opinions = [
            one for one in opinions if one.user or one.strength > Strength.READ or one.identity not in junked
        ]
        opinions = _with_imitations_narrowed(opinions)
        ham_users = {opinion.user for opinion in opinions if opinion.label is Label.HAM}
        self._has_ham = bool(ham_users)
        by_user = defaultdict(list)
        for opinion in opinions:
            by_user[opinion.user].append(opinion)
        current = {
            id(opinion)
            for user, own in by_user.items()
            for opinion in _current_opinions(own, others_want=len(ham_users) > (user in ham_users))
        }
        self._current = [opinion for opinion in opinions if id(opinion) in current]
        self._users: dict[Label, dict[Traits, set[str]]] = {label: defaultdict(set) for label in Label}
        for opinion in self._current:
            if opinion.is_trusted:
                self._users[opinion.label][opinion.traits].add(opinion.user)
        rescued = {one.score: one for one in self._current if one.label is Label.HAM and one.is_trusted}
        self._spam_from = max((one.taste.score for one in rescued.values()), default=0) + SCORE_MARGIN
        self._sides = cache(self._find_sides)

    def _find_sides(self, traits: Traits) -> tuple[set[str], bool]:
        """Who wants the sender of such mail, and whether enough users have junked it all the same."""
        ham, spam = self._users[Label.HAM].items(), self._users[Label.SPAM].items()
        wanting = {user for good, users in ham if traits.is_more_of(good) for user in users}
        junking = {user for junked, users in spam if traits.is_like(junked) for user in users}
        return wanting, len(junking) >= max(AGREEING_USERS, len(wanting))

    def is_personal(self, move: Opinion) -> bool:
        wanting, is_agreed = self._sides(move.traits)
        # A wanted sender's account may be stolen, and then one report has to protect everyone.
        if not move.traits.is_newsletter and (move.score or 0) >= self._spam_from:
            return False
        # A site that does not sweep may know of nobody who reads a newsletter.
        looks_wanted = not self._has_ham and move.traits.is_newsletter and contradicts(move.label, move.score)
        return not is_agreed and (looks_wanted or bool(wanting - {move.user}))

    def facts(self, key: SiteKey, sender: int) -> dict[int, int]:
        lists: dict[tuple[Whose, int], dict[Taste, None]] = defaultdict(dict)
        for whose, name, opinion in self._listed(key):
            lists[whose, name][opinion.taste] = None
        labels = {taste.label for listed in lists.values() for taste in listed}
        return {sender: sum(HAS_TASTE[label] for label in labels)} | {
            taste_key(key, sender, whose, name, place): taste.pack()
            for (whose, name), listed in lists.items()
            for place, taste in enumerate([*listed][:MAX_TASTES])
        }

    def _listed(self, key: SiteKey) -> Iterator[tuple[Whose, int, Opinion]]:
        moves = [opinion for opinion in self._current if opinion.is_move]
        agreed = [move for move in moves if move.label is Label.SPAM and self._sides(move.traits)[1]]
        # Those who read the sender's mail go on getting it when others have agreed against it.
        kept = [one for one in self._current if agreed and one.user and not one.is_move]
        for opinion in moves + kept:
            yield Whose.USER, key.address(opinion.user), opinion
        # Several users may share an alias, and then a rescue comes first.
        for opinion in sorted(moves + kept, key=lambda one: one.label is Label.SPAM):
            if opinion.alias:
                yield Whose.ALIAS, opinion.alias, opinion
            if opinion.label is Label.HAM and opinion.is_trusted:
                yield Whose.ANYONE, 0, opinion
        yield from ((Whose.SITE, 0, move) for move in agreed if move.traits.is_newsletter)


def _with_imitations_narrowed(opinions: Sequence[Opinion]) -> list[Opinion]:
    """A junked message that shares no link with the sender's good mail stands only for mail with its links.

    It may have come through the same mailing service, or from a stolen account.
    """
    good = {one.traits for one in opinions if one.label is Label.HAM and one.is_trusted}
    good_links = {link for traits in good for link in traits.links}

    def is_imitation(one: Opinion) -> bool:
        links = one.traits.links
        return bool(one.label is Label.SPAM and good and links) and good_links.isdisjoint(links)

    return [
        one._replace(traits=one.traits._replace(origin=0)) if is_imitation(one) else one for one in opinions
    ]


def _current_opinions(own: Sequence[Opinion], *, others_want: bool) -> Iterator[Opinion]:
    """One user's opinions, without slips and without those that a later move has reversed."""
    if {one.label for one in own} == {Label.HAM}:
        yield from own
        return
    is_reader = sum(one.label is Label.HAM for one in own) >= REGULAR_MESSAGES
    is_disputed = others_want and not is_reader
    repeated = {
        new.lesson for new, old in pairwise(own) if old.label is Label.SPAM and new.traits.is_like(old.traits)
    }
    junked = [
        one
        for one in own
        if one.label is Label.SPAM and one.is_move and not _is_slip(one, is_disputed, one.lesson in repeated)
    ]
    last_rescue = max((one.lesson for one in own if one.label is Label.HAM and one.is_move), default=0)
    yield from (move for move in junked if move.lesson > last_rescue)
    for good in own:
        # A sweep may find old mail after the move, so only a rescue is newer than it.
        later = (move for move in junked if move.lesson > good.lesson or not good.is_move)
        if good.label is Label.HAM and not any(good.traits.is_like(move.traits) for move in later):
            yield good


def _is_slip(move: Opinion, is_disputed: bool, is_repeated: bool) -> bool:
    """Junk used as a delete key, by habit or for one plainly good message. That must not cost later mail."""
    if move.traits.is_newsletter:
        return False
    is_meant = is_repeated or (is_disputed and not move.traits.is_conversation)
    return not move.is_trusted or (contradicts(move.label, move.score) and not is_meant)
