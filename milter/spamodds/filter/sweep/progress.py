"""What earlier sweeps on this host saw. Losing it costs time, and leaves a gone user's mail to expire."""

import os
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from functools import cache

import msgspec

from spamodds.sources.server.mailbox import MailServer
from spamodds.state import StateFolder

FILE = "sweep.progress"


class JunkedHam(msgspec.Struct, array_like=True):
    """When a sweep found mostly clear ham in a mailbox's Junk, how much, and in how many messages."""

    found: float
    ham: int
    messages: int


class SeenMailbox(msgspec.Struct, array_like=True):
    user: str
    server: str
    parent_id: int
    # The ledger and the limits that the marks hold for.
    basis: str
    # 64-bit hashes, one for each message that needs no further look while its folder and flags stay.
    marks: bytes
    last_found: float
    # From this sweep on, each has found some of the mail that the one before it saw.
    intact_since: float
    junked_ham: JunkedHam | None = None


# By each mailbox's source. Paths need not be UTF-8.
SweepProgress = dict[str, SeenMailbox]


def load_progress(folder: StateFolder) -> SweepProgress:
    with suppress(FileNotFoundError, msgspec.DecodeError):
        stored = msgspec.msgpack.decode(folder.read(FILE), type=dict[bytes, SeenMailbox])
        return {os.fsdecode(source): seen for source, seen in stored.items()}
    return {}


def save_progress(folder: StateFolder, progress: SweepProgress) -> None:
    folder.write(
        FILE, msgspec.msgpack.encode({os.fsencode(source): seen for source, seen in progress.items()})
    )


def missing_mailboxes(
    progress: Mapping[str, SeenMailbox],
    servers: Mapping[str, MailServer],
    found: Collection[str],
    intact: Collection[str],
) -> Iterator[tuple[str, bool]]:
    """Each known mailbox of these servers that was not found, and whether it was removed for certain."""

    @cache
    def witnesses(server: str, last_found: float) -> list[str]:
        """Mail that has arrived since then may lie on the mount point of a missing disk."""
        return [
            one
            for one in intact
            if progress[one].server == server and progress[one].intact_since <= last_found
        ]

    for source, seen in progress.items():
        if (server := servers.get(seen.server)) and source not in found:
            yield source, server.has_removed(source, seen.parent_id, witnesses(seen.server, seen.last_found))
