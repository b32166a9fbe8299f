"""A Maildir++ tree, or one with its folders as plain subfolders."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from spamodds.errors import DataError, NoInputError
from spamodds.label import Label
from spamodds.sources.account.roles import FolderRole, decoded, role_of
from spamodds.sources.account.store import DELETED, DRAFT, SEEN, Folder, ListedMessage, moved_meanwhile
from spamodds.sources.folders import MAILDIR_MESSAGES
from spamodds.sources.item import Entry, Item, Problem
from spamodds.sources.kinds import DOVEADM
from spamodds.sources.paths import read_maildir_file

FLAG_LETTERS = {"S": SEEN, "T": DELETED, "D": DRAFT}
# The colon is replaced on file systems that forbid it.
FILE_NAME = re.compile(r"(?P<key>(?P<time>\d{9,10}(?=\.))?.*?)(?:[:;!]2,(?P<flags>[A-Za-z]*))?", re.DOTALL)


class Maildir:
    def __init__(self, path: str) -> None:
        try:
            os.listdir(path)
        except (FileNotFoundError, NotADirectoryError) as error:
            raise NoInputError(f"{path}: {error.strerror}; give a Maildir or imaps://USER@HOST") from error
        roots = (path, os.path.join(path, "Maildir"))
        found = [root for root in roots if is_maildir(root) or is_maildir(os.path.join(root, "INBOX"))]
        if not found and any(
            os.path.isdir(os.path.join(path, dbox, "mailboxes")) for dbox in ("", "mdbox", "sdbox")
        ):
            raise DataError(f"{path} is in Dovecot's mdbox or sdbox format; {DOVEADM}")
        if not found:
            raise NoInputError(
                f"{path} is not one person's Maildir: it has no cur or new, nor an INBOX with them"
            )
        self.source = os.path.realpath(found[0])

    def folders(self) -> list[Folder]:
        found: list[Folder] = []
        closed: list[OSError] = []
        for place, below, _ in os.walk(self.source, onerror=closed.append):
            below[:] = sorted(set(below) - {*MAILDIR_MESSAGES, "tmp"})
            links = [path for name in below if os.path.islink(path := os.path.join(place, name))]
            found += [Folder(place, self.path_of(place))] if is_maildir(place) else []
            # Maildir++ shares a folder, or gives it a second name, by a link.
            found += [Folder(link, self.path_of(link), shared=True) for link in links if is_maildir(link)]
        return found + [Folder(error.filename, self.path_of(error.filename)) for error in closed]

    def path_of(self, place: str) -> tuple[str, ...]:
        steps = place.removeprefix(self.source).split("/")[1:]
        root = os.path.basename(self.source)
        # Someone who names a single folder, such as .Junk, must not have it taken for an inbox.
        in_tree = root.startswith(".") and is_maildir(os.path.dirname(self.source))
        if in_tree or role_of([decoded(root)]) not in (FolderRole.KEPT, FolderRole.UNCLEAR):
            steps = [root, *steps]
        names = [name for step in steps for name in (step[1:].split(".") if step.startswith(".") else [step])]
        return tuple(map(decoded, names)) or ("INBOX",)

    def messages(self, folder: Folder) -> list[ListedMessage] | Problem:
        found = []
        try:
            os.listdir(folder.place)
            letters = FLAG_LETTERS | keyword_letters(folder.place)
            for place in (os.path.join(folder.place, name) for name in MAILDIR_MESSAGES):
                # The owner could link to any file that root can read.
                if os.path.islink(place) or not os.path.isdir(place):
                    continue
                with os.scandir(place) as entries:
                    for entry in entries:
                        with suppress(FileNotFoundError):
                            if entry.is_file(follow_symlinks=False) and not entry.name.startswith("."):
                                found.append(listed(entry, letters))
        except OSError as error:
            return Problem.unreadable(folder.place, error)
        return sorted(found, key=lambda message: (message.arrived, message.key))

    def own_verdicts(self, folder: Folder, messages: Sequence[ListedMessage]) -> Iterator[str]:
        for message in messages:
            entry = read_maildir_file(message.place)
            yield entry.message().own_verdict if isinstance(entry, Item) else ""

    def read(
        self, folder: Folder, messages: Sequence[ListedMessage], label: Label
    ) -> Iterator[tuple[ListedMessage, Entry]]:
        for message in messages:
            entry = read_maildir_file(message.place, label)
            gone = isinstance(entry, Problem) and entry.status == os.EX_NOINPUT
            yield message, moved_meanwhile(entry.name) if gone else entry


def is_maildir(path: str) -> bool:
    return any(os.path.isdir(os.path.join(path, name)) for name in MAILDIR_MESSAGES)


def keyword_letters(place: str) -> dict[str, str]:
    """Dovecot writes keywords such as $Junk as the letters a to z, which this file defines."""
    with suppress(FileNotFoundError), open(os.path.join(place, "dovecot-keywords"), errors="replace") as file:
        lines = re.findall(r"^(\d\d?) (\S+)", file.read(), re.MULTILINE)
        return {chr(ord("a") + int(number)): keyword.lower() for number, keyword in lines}
    return {}


def listed(entry: os.DirEntry[str], letters: dict[str, str]) -> ListedMessage:
    name = FILE_NAME.fullmatch(entry.name)
    assert name
    flags = frozenset(letters[letter] for letter in name["flags"] or "" if letter in letters)
    status = entry.stat()
    # A plain copy of the tree renews the files' times, but not the times in their names.
    arrived = min(status.st_mtime, float(name["time"] or "inf"))
    return ListedMessage(entry.path, name["key"], flags, arrived, status.st_size)
