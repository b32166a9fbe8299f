"""List the files of a folder tree that may hold mail."""

import os
import re
from collections.abc import Iterator

from spamodds.label import Label
from spamodds.sources.account.roles import DISCARDED, NAMES, decoded, letters_of, role_of
from spamodds.sources.item import Problem
from spamodds.sources.labels import WORDS, label_of_folder

MAILDIR_MESSAGES = ("cur", "new")
MAILDIR_FILE = re.compile(r"(?:^|/)(?:cur|new)/\d+[._][^/]+$")
# What mail servers, mail clients and version control keep beside the messages. MH deletes 7 to `,7`.
OWN_FILES = re.compile(
    r"dovecot(?:-uidlist|-uidvalidity|-keywords|-acl|-acl-list|\.index|\.list\.index|\.mailbox\.log)(?:\..*)?"
    r"|courierimap\w+|maildirfolder|maildirsize|\.?subscriptions|cyrus\.\w+|.*\.msf"
    r"|\.(?:mh_sequences|uidvalidity|mbsyncstate|DS_Store|_.*)|[,#]\d+"
)
OWN_FOLDERS = (".imap", ".notmuch", ".git", ".svn", ".hg", "courierimapkeywords")
OWN_FILE = "not mail: another program's index or settings"


def walk(folder: str, label: Label | None, seen: set[tuple[int, int]]) -> Iterator[str | Problem]:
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
        if OWN_FILES.fullmatch(name):
            yield Problem(prefix + name, OWN_FILE, os.EX_OK)
        elif label and (own := file_suggests(name) or label) != label:
            yield contradicting(prefix + name, own)
        else:
            yield prefix + name
    for name in others:
        path = prefix + name
        if name in OWN_FOLDERS:
            yield Problem(path, OWN_FILE, os.EX_OK)
        elif is_maildir and name == "tmp":
            continue  # Deliveries that are not finished.
        elif label and (own := folder_suggests(name) or label) != label:
            yield contradicting(path, own)
        elif os.path.isdir(path) or not os.path.exists(path):
            yield from walk(path, label, seen)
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


def folder_suggests(name: str) -> Label | None:
    """Whoever learns a whole Maildir as ham means neither its Junk nor the spam in its Trash."""
    steps = decoded(name).removesuffix(".sbd").removesuffix(".mbox").strip(".").split(".")
    return label_of_folder(name) or (Label.SPAM if role_of(steps) in DISCARDED else None)


def file_suggests(name: str) -> Label | None:
    """The same for an mbox. Only its whole name counts, as a message's file may be named by its subject."""
    if name[:1].isdigit():
        return None
    stem = decoded(name).lower().removesuffix(".mbox")
    return WORDS.get(stem) or (Label.SPAM if NAMES.get(letters_of(stem)) in DISCARDED else None)


def contradicting(path: str, label: Label) -> Problem:
    held = "spam or trash" if label is Label.SPAM else label
    return Problem(path, f"its name suggests {held}. To learn it, pass it as its own argument", os.EX_OK)
