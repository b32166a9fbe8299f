"""A Maildir++ tree, or one with its folders as plain subfolders. It is read through `confined`."""

import math
import os
import re
import stat
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache, cached_property
from itertools import groupby

from spamodds.errors import DataError, NoInputError
from spamodds.label import Label
from spamodds.sources.account.confined import UnsafeFileError, open_file, open_folder, subfolders
from spamodds.sources.account.roles import FolderRole, decoded, role_of
from spamodds.sources.account.store import (
    ANSWERED,
    DELETED,
    DRAFT,
    SEEN,
    Folder,
    ListedMessage,
    MessageFilter,
    moved_meanwhile,
)
from spamodds.sources.folders import MAILDIR_MESSAGES
from spamodds.sources.item import Entry, Item, Problem
from spamodds.sources.kinds import DOVEADM
from spamodds.sources.paths import read_maildir_file

FLAG_LETTERS = {"S": SEEN, "R": ANSWERED, "T": DELETED, "D": DRAFT}
# The colon is replaced on file systems that forbid it.
FLAGS_IN_NAME = re.compile(r"[:;!]2,([A-Za-z]*)\Z")
TIME_IN_NAME = re.compile(r"[0-9]{9,10}(?=\.)")
MAX_FOLDERS, MAX_DEPTH, MAX_KEYWORD_BYTES = 10_000, 32, 64 * 1024


def open_maildir(path: str) -> "Maildir":
    """The Maildir that someone named, or the one in the home folder that they named."""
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
    source = os.path.realpath(found[0])
    parent, name = os.path.split(source)
    # Someone who names a single folder, such as .Junk, must not have it taken for an inbox.
    in_tree = name.startswith(".") and is_maildir(parent)
    is_folder = in_tree or role_of([decoded(name)]) not in (FolderRole.KEPT, FolderRole.UNCLEAR)
    return Maildir(source, [name] if is_folder else [])


class Maildir:
    def __init__(self, source: str, top: Sequence[str] = ()) -> None:
        """`source` is an absolute path without links. `top` names it, if it is a folder of a larger tree."""
        self.source, self.top = source, top

    @cached_property
    def owner(self) -> int:
        with open_folder(self.source, to_list=False) as folder:
            return os.fstat(folder).st_uid

    def folders(self) -> list[Folder]:
        found, waiting = [], [(self.source, 0)]
        for place, depth in waiting:
            try:
                names, links = subfolders(place)
            except OSError:
                # Listing its messages will say why.
                found.append(Folder(place, self.path_of(place)))
                continue
            if (names | links).intersection(MAILDIR_MESSAGES):
                found.append(Folder(place, self.path_of(place)))
            # Maildir++ shares a folder, or gives it a second name, by a link.
            found += [Folder(link, self.path_of(link), shared=True) for link in below(place, links)]
            if depth < MAX_DEPTH:
                waiting += [(path, depth + 1) for path in below(place, names)[: MAX_FOLDERS - len(waiting)]]
        return found

    def path_of(self, place: str) -> tuple[str, ...]:
        steps = [*self.top, *place.removeprefix(self.source).split("/")[1:]]
        names = [name for step in steps for name in (step[1:].split(".") if step.startswith(".") else [step])]
        return tuple(map(decoded, names)) or ("INBOX",)

    def messages(self, folder: Folder, wanted: MessageFilter | None = None) -> list[ListedMessage] | Problem:
        found: list[ListedMessage] = []
        try:
            letters = FLAG_LETTERS | self.keyword_letters(folder.place)
            for name in MAILDIR_MESSAGES:
                with suppress(FileNotFoundError, NotADirectoryError):
                    found += listed(os.path.join(folder.place, name), letters, wanted)
        except OSError as error:
            return Problem.unreadable(folder.place, error)
        return sorted(found, key=lambda message: (message.arrived, message.key))

    def keyword_letters(self, place: str) -> dict[str, str]:
        """Dovecot writes keywords such as $Junk as the letters a to z, which this file defines."""
        with (
            suppress(FileNotFoundError, UnsafeFileError),
            open_folder(place) as folder,
            open(open_file("dovecot-keywords", folder, self.owner), errors="replace") as file,
        ):
            lines = re.findall(r"^(\d\d?) (\S+)", file.read(MAX_KEYWORD_BYTES), re.MULTILINE)
            return {chr(ord("a") + int(number)): keyword.lower() for number, keyword in lines}
        return {}

    def own_verdicts(self, folder: Folder, messages: Sequence[ListedMessage]) -> Iterator[str]:
        for _, entry in self.read(folder, messages, None):
            yield entry.message().own_verdict if isinstance(entry, Item) else ""

    def read(
        self, folder: Folder, messages: Sequence[ListedMessage], label: Label | None
    ) -> Iterator[tuple[ListedMessage, Entry]]:
        for place, group in groupby(messages, lambda message: message.place.rpartition("/")[0]):
            some = list(group)
            for message, entry in zip(some, self.entries(place, some, label), strict=True):
                gone = isinstance(entry, Problem) and entry.status == os.EX_NOINPUT
                yield message, moved_meanwhile(entry.name) if gone else entry

    def entries(self, place: str, messages: list[ListedMessage], label: Label | None) -> Iterator[Entry]:
        def opener(path: str) -> int:
            return open_file(path.rpartition("/")[2], folder, self.owner)

        try:
            with open_folder(place, to_list=False) as folder:
                # Each file's own errors come back as problems.
                yield from (read_maildir_file(message.place, label, opener) for message in messages)
        except OSError as error:
            yield from (Problem.unreadable(message.place, error) for message in messages)


def is_maildir(path: str) -> bool:
    return any(os.path.isdir(os.path.join(path, name)) for name in MAILDIR_MESSAGES)


def below(place: str, names: set[str]) -> list[str]:
    return [os.path.join(place, name) for name in sorted(names - {*MAILDIR_MESSAGES, "tmp"})]


def listed(place: str, letters: dict[str, str], wanted: MessageFilter | None) -> Iterator[ListedMessage]:
    @cache
    def flags_of(written: str) -> frozenset[str]:
        return frozenset(letters[letter] for letter in written if letter in letters)

    with open_folder(place) as folder:
        for name in os.listdir(folder):
            info, time = FLAGS_IN_NAME.search(name), TIME_IN_NAME.match(name)
            key, flags = (name[: info.start()], flags_of(info[1])) if info else (name, flags_of(""))
            # A plain copy of the tree renews the files' times, but not the times in their names.
            latest = float(time[0]) if time else math.inf
            if name.startswith(".") or (wanted and not wanted(key, flags, latest)):
                continue
            with suppress(FileNotFoundError):
                status = os.stat(name, dir_fd=folder, follow_symlinks=False)
                if stat.S_ISREG(status.st_mode):
                    yield ListedMessage(
                        f"{place}/{name}", key, flags, min(status.st_mtime, latest), status.st_size
                    )
