"""Single-use tickets, which let a released message through the filter and record that it passed.

A ticket is a random secret in a header of the released message, and a file that is named after its hash.
Only the owner of the state folder can make the file. Its suffix is the state of the release:

    issued -> passed -> sent     the filter lets the message through; the mail server answers 250
    issued -> void               the release was interrupted, and a later one takes its place

Each step is one rename, so of the filter and a later release exactly one gets an issued ticket.
"""

import os
import re
import time
from collections.abc import Iterable
from contextlib import suppress
from hashlib import sha256
from typing import NamedTuple, Self

import msgspec

from spamodds.clock import HOUR
from spamodds.decisions.kept.entry import FOLDER, ID_PATTERN, Release
from spamodds.policy.decision import Action
from spamodds.state import StateFolder, sync_folder

HEADER = "X-Spamodds-Release"
ISSUED, PASSED, SENT, VOID = STATES = ".issued", ".passed", ".sent", ".void"
VALID_SECONDS = HOUR
SECRET = re.compile(rf"({ID_PATTERN})-[0-9a-f]{{32}}")


class Ticket(NamedTuple):
    folder: StateFolder
    stem: str

    @classmethod
    def issue(cls, folder: StateFolder, kept_id: str, release: Release) -> tuple[Self, str]:
        """The ticket, and the value of its header."""
        secret = f"{kept_id}-{os.urandom(16).hex()}"
        ticket = cls(folder, _stem(secret))
        folder.write(ticket.stem + ISSUED, msgspec.json.encode(release))
        return ticket, secret

    def move(self, old: str, new: str) -> bool:
        """False if the ticket was not in the old state."""
        try:
            (self.folder.path / (self.stem + old)).rename(self.folder.path / (self.stem + new))
        except FileNotFoundError:
            return False
        sync_folder(self.folder.path)
        return True

    def remove(self) -> None:
        self.folder.remove(*(self.stem + state for state in STATES))


def _stem(secret: str) -> str:
    return f"{secret.partition('-')[0]}.{sha256(secret.encode()).hexdigest()[:32]}"


def by_message(names: Iterable[str]) -> dict[str, list[str]]:
    """The names of the tickets' files, under their messages' IDs."""
    found: dict[str, list[str]] = {}
    for name in names:
        if name.endswith(STATES):
            found.setdefault(name.partition(".")[0], []).append(name)
    return found


def void_interrupted(folder: StateFolder, kept_id: str) -> None:
    """Call this with the message locked. Afterwards, what has not passed the filter never will."""
    for name in by_message(folder.names(ISSUED)).get(kept_id, []):
        Ticket(folder, name.removesuffix(ISSUED)).move(ISSUED, VOID)


def releases_in(folder: StateFolder, names: Iterable[str]) -> list[Release]:
    releases = []
    for name in (name for name in names if name.endswith((PASSED, SENT))):
        # A damaged ticket must not hide all kept mail. A second copy is the smaller harm.
        with suppress(FileNotFoundError, ValueError):
            releases.append(msgspec.json.decode(folder.read(name), type=Release))
            releases[-1].confirmed = name.endswith(SENT)
    return sorted(releases, key=lambda release: release.time)


def redeem(state: StateFolder, header: bytes) -> Action | None:
    """What to do with a message that has this ticket. None if it is forged, used or too old."""
    found = SECRET.fullmatch(header.strip().decode("latin-1"))
    if not found or not state.has(FOLDER):
        return None
    with state.subfolder(FOLDER) as folder:
        ticket = Ticket(folder, _stem(found[0]))
        with suppress(FileNotFoundError):
            age = time.time() - (folder.path / (ticket.stem + ISSUED)).lstat().st_mtime
            if age < VALID_SECONDS and ticket.move(ISSUED, PASSED):
                return Action.ACCEPT
        return Action.REJECT if folder.has(ticket.stem + VOID) else None
