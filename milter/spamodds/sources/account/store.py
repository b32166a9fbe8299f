"""What a plan needs of the place where a mailbox is kept."""

from collections.abc import Callable, Iterator, Sequence
from typing import Protocol

import msgspec

from spamodds.label import Label
from spamodds.sources.item import Entry, Problem

SEEN, ANSWERED, DELETED, DRAFT = "\\seen", "\\answered", "\\deleted", "\\draft"


class Folder(msgspec.Struct, frozen=True):
    # What the store calls it, and the names down to it.
    place: str
    path: tuple[str, ...]
    flags: frozenset[str] = frozenset()
    shared: bool = False

    @property
    def name(self) -> str:
        return "/".join(self.path)


class ListedMessage(msgspec.Struct):
    """A message, not yet read. Its key lasts while it stays in its folder; its flags are in lower case."""

    place: str
    key: str
    flags: frozenset[str]
    arrived: float
    size: int


# Asked with a message's key, its flags and the latest time at which it can have arrived.
MessageFilter = Callable[[str, frozenset[str], float], bool]


class FolderTree(Protocol):
    source: str

    def folders(self) -> list[Folder]: ...

    def read(
        self, folder: Folder, messages: Sequence[ListedMessage], label: Label
    ) -> Iterator[tuple[ListedMessage, Entry]]: ...


class MailStore(FolderTree, Protocol):
    def messages(self, folder: Folder) -> list[ListedMessage] | Problem:
        """The oldest first."""

    def own_verdicts(self, folder: Folder, messages: Sequence[ListedMessage]) -> Iterator[str]:
        """For each message, the verdict that spamodds stamped on it, if any."""


def moved_meanwhile(name: str) -> Problem:
    return Problem(name, "it was moved or deleted meanwhile", status=0)
