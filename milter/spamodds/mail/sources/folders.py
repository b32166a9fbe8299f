"""List the files of a folder tree that may hold mail."""

import os
import re
from collections.abc import Iterator

from spamodds.mail.sources.item import Problem

MAILDIR_MESSAGES = ("cur", "new")
MAILDIR_FILE = re.compile(r"(?:^|/)(?:cur|new)/\d+[._][^/]+$")
# What mail servers, mail clients and version control keep beside the messages. MH deletes 7 to `,7`.
BOOKKEEPING = re.compile(
    r"\.?dovecot[.-].*|courier.*|maildirfolder|maildirsize|\.?subscriptions|cyrus\.\w+|.*\.msf"
    r"|\.(?:mh_sequences|uidvalidity|mbsyncstate|imap|notmuch|git|svn|hg|DS_Store)|\._.*|[,#]\d+"
)


def walk(folder: str, seen: set[tuple[int, int]]) -> Iterator[str | Problem]:
    """The files in natural order of their names. `seen` keeps links from leading into a folder twice."""
    try:
        status = os.stat(folder)
        if (status.st_dev, status.st_ino) in seen:
            return
        seen.add((status.st_dev, status.st_ino))
        files, others = list_folder(folder)
    except OSError as error:
        yield Problem.unreadable(folder, error)
        return
    prefix = os.path.join(folder, "")
    is_maildir = any(name in others for name in MAILDIR_MESSAGES)
    for name in files:
        yield passed_over(prefix + name) if BOOKKEEPING.fullmatch(name) else prefix + name
    for name in others:
        path = prefix + name
        if BOOKKEEPING.fullmatch(name):
            yield passed_over(path)
        elif is_maildir and name == "tmp":
            continue  # Deliveries that are not finished.
        elif os.path.isdir(path) or not os.path.exists(path):
            yield from walk(path, seen)
        else:
            yield Problem(path, "not mail: a pipe, socket or device", os.EX_OK)


def list_folder(folder: str) -> tuple[list[str], list[str]]:
    """The names of the regular files, and of everything else."""
    files: list[str] = []
    others: list[str] = []
    with os.scandir(folder) as entries:
        for entry in entries:
            try:
                (files if entry.is_file() else others).append(entry.name)
            except OSError:
                others.append(entry.name)
    # MH numbers its messages without leading zeros.
    files.sort(key=lambda name: name.zfill(20) if name.isdigit() else name)
    return files, sorted(others)


def is_in_maildir(path: str) -> bool:
    """Whether the file lies in a Maildir and has the kind of name that delivery gives."""
    return MAILDIR_FILE.search(path) is not None


def passed_over(path: str) -> Problem:
    return Problem(path, "not mail: another program's bookkeeping", os.EX_OK)
