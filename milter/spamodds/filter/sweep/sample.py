"""List one mailbox, and pick the messages to read."""

import math
from array import array
from collections import Counter
from collections.abc import Container, Iterator, Sequence
from fnmatch import fnmatchcase
from functools import cache
from heapq import nlargest
from itertools import islice, zip_longest
from typing import NamedTuple

from msgspec import Struct, field
from xxhash import xxh3_64_intdigest

from spamodds.clock import DAY
from spamodds.filter.correspondents.links import CORRESPONDENT_SECONDS
from spamodds.filter.sweep.rules import SETTLING_DAYS
from spamodds.label import Label
from spamodds.settings.sweep import SweepSettings
from spamodds.sources.account.plan import MARKED_JUNK, MARKED_NOT_JUNK, folder_roles, folder_spelling
from spamodds.sources.account.roles import FolderRole
from spamodds.sources.account.store import ANSWERED, DELETED, DRAFT, SEEN, Folder, ListedMessage
from spamodds.sources.item import Problem
from spamodds.sources.server.mailbox import ServerStore

# The flags that can change what a message teaches.
TELLING_FLAGS = {SEEN, ANSWERED, *MARKED_JUNK, *MARKED_NOT_JUNK}
SEEN_BEFORE, TOO_RECENT, TOO_OLD = "seen before", "too recent", "too old"
DISCARDED, BEYOND_SHARE = "deleted or drafts", "beyond the mailbox's share"


class Pick(Struct, array_like=True, gc=False):
    # The number of its mailbox in the sweep.
    mailbox: int
    folder: Folder
    role: FolderRole
    message: ListedMessage
    mark: int


class Sample(Struct):
    """What a sweep means to do with one mailbox."""

    picks: list[Pick] = []
    # The newest of each label that did not fit into the share, for a model that has too few to start.
    spare: list[Pick] = []
    # From Sent, for the user's correspondents.
    sent: list[Pick] = []
    # Of all settled messages, the picked ones too.
    marks: bytes = b""
    # Whether it still holds a message that the last sweep saw.
    is_intact: bool = False
    has_junk: bool = False
    roles: dict[Folder, FolderRole] = {}
    left_out: Counter[str] = field(default_factory=Counter)
    problems: list[Problem] = []


class Listing:
    """Sorts one mailbox's messages into the new, those seen before and those left out."""

    def __init__(self, number: int, store: ServerStore, done: Container[int], sample: Sample) -> None:
        self._number, self._store, self._done, self._sample = number, store, done, sample
        self.seen_before = array("Q")

    def new_in(self, folder: Folder, oldest: float, newest: float) -> Iterator[Pick]:
        """The messages of that period that no sweep has seen in this folder with these flags."""

        @cache
        def seed(flags: frozenset[str]) -> int:
            telling = sorted(flags & TELLING_FLAGS) if role.label else []
            return xxh3_64_intdigest(ascii((folder.path, telling)).encode())

        def mark_of(key: str, flags: frozenset[str]) -> int:
            return xxh3_64_intdigest(key.encode("utf-8", "surrogatepass"), seed(flags))

        def is_wanted(key: str, flags: frozenset[str], latest: float) -> bool:
            if latest < oldest:
                left_out[TOO_OLD] += 1
            elif DRAFT in flags or (DELETED in flags and role.label):
                left_out[DISCARDED] += 1
            elif (mark := mark_of(key, flags)) in self._done:
                self.seen_before.append(mark)
            else:
                return True
            return False

        role, left_out, before = self._sample.roles[folder], Counter[str](), len(self.seen_before)
        messages = self._store.messages(folder, is_wanted)
        if isinstance(messages, Problem):
            self._sample.problems.append(messages)
            return
        left_out[SEEN_BEFORE] = len(self.seen_before) - before
        self._sample.has_junk |= role is FolderRole.JUNK and bool(messages or left_out.total())
        for message in messages:
            if oldest <= message.arrived <= newest:
                yield Pick(self._number, folder, role, message, mark_of(message.key, message.flags))
            else:
                left_out[TOO_OLD if message.arrived < oldest else TOO_RECENT] += 1
        if role.label:
            self._sample.left_out += left_out


class Sampler(NamedTuple):
    settings: SweepSettings
    now: float
    share: int
    spare: int

    def sample(self, number: int, store: ServerStore, known: bytes, *, skip_known: bool) -> Sample:
        """The newest over all folders, which keeps the mailbox's own share of spam."""
        sample, earlier = Sample(roles=self._roles(store)), set(array("Q", known))
        listing = Listing(number, store, earlier if skip_known else (), sample)
        oldest = self.now - self.settings.max_age_days * DAY
        new: list[Pick] = []
        sent: list[Pick] = []
        for folder, role in sample.roles.items():
            if role.label:
                new += listing.new_in(folder, oldest, self.now - SETTLING_DAYS * DAY)
            elif role is FolderRole.SENT:
                # Sent mail has nothing to wait for.
                sent += listing.new_in(folder, max(oldest, self.now - CORRESPONDENT_SECONDS), math.inf)
        # Sent mail that does not fit is left without a mark, for the next sweep.
        sample.sent = nlargest(self.share, sent, key=recency)
        marks = listing.seen_before + array("Q", (pick.mark for pick in new + sample.sent))
        sample.is_intact = not earlier.isdisjoint(marks)
        # What an unreadable folder, or an empty mount point, hides will be back.
        hidden = earlier.difference(marks) if skip_known and (sample.problems or not marks) else ()
        sample.marks = (marks + array("Q", hidden)).tobytes()
        new.sort(key=recency, reverse=True)
        sample.picks, rest = new[: self.share], new[self.share :]
        for label in Label if self.spare else ():
            sample.spare += [pick for pick in rest if pick.role.label is label][: self.spare]
        sample.left_out += {BEYOND_SHARE: len(rest)}
        return sample

    def _roles(self, store: ServerStore) -> dict[Folder, FolderRole]:
        return {
            folder: FolderRole.SKIPPED if is_excluded(folder, self.settings.exclude_folders) else role
            for folder, role in folder_roles(store, {}).items()
        }


def recency(pick: Pick) -> tuple[float, int]:
    """Equal times are ordered by the mark, so that no folder is favoured."""
    return pick.message.arrived, pick.mark


def share_of(mailboxes: int, settings: SweepSettings) -> int:
    return max(1, min(settings.max_per_mailbox, settings.max_messages // max(1, mailboxes)))


def is_excluded(folder: Folder, patterns: Sequence[str]) -> bool:
    """A folder is named as a mail client shows it, with dots or slashes, with or without INBOX in front."""

    def spelled(name: str) -> str:
        return folder_spelling(name).removeprefix("inbox/")

    names = [spelled("/".join(folder.path[:end])) for end in range(1, len(folder.path) + 1)]
    # On some servers every folder is below INBOX.
    names = names[1:] if len(names) > 1 and names[0] == "inbox" else names
    return any(fnmatchcase(name, spelled(text).replace("[", "[[]")) for name in names for text in patterns)


def top_up(samples: Sequence[Sample], wanted: int) -> None:
    """Add older mail of a label of which the samples have fewer than `wanted`, from the mailboxes in turn."""
    for label in Label:
        lacking = wanted - sum(pick.role.label is label for sample in samples for pick in sample.picks)
        spare = [[pick for pick in sample.spare if pick.role.label is label] for sample in samples]
        in_turn = (pick for row in zip_longest(*spare) for pick in row if pick)
        for pick in islice(in_turn, max(0, lacking)):
            samples[pick.mailbox].picks.append(pick)
            samples[pick.mailbox].left_out -= {BEYOND_SHARE: 1}
    for sample in samples:
        sample.spare = []
