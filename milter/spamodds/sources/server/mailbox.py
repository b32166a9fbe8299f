"""What a sweep needs of a place that keeps many users' mail."""

from collections.abc import Collection, Iterator
from typing import NamedTuple, Protocol

from spamodds.sources.account.store import Folder, FolderTree, ListedMessage, MessageFilter
from spamodds.sources.item import Problem


class ServerStore(FolderTree, Protocol):
    def messages(self, folder: Folder, wanted: MessageFilter | None = None) -> list[ListedMessage] | Problem:
        """In a Maildir, a message that is not wanted costs no disk access of its own."""


class Mailbox(NamedTuple):
    # Spelled as mail is addressed to the user, or else the login.
    user: str
    store: ServerStore
    # Identifies the folder around the user's, which is another one while its disk is unmounted.
    parent_id: int = 0


class MailServer(Protocol):
    name: str

    def mailboxes(self) -> Iterator[Mailbox | Problem]: ...

    def has_removed(self, source: str, parent_id: int, intact: Collection[str]) -> bool:
        """Whether a mailbox that is no longer found was removed for certain, and is not just out of reach.

        `intact` are the sources of the mailboxes that still hold mail which an earlier sweep saw.
        """
