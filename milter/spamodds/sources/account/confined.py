"""Open folders and files that a user controls, on behalf of a reader that may be root.

The user can swap any name for a link or a FIFO at any moment. So each step of a path is opened from the
step before, no link is followed, and a file is judged by its open descriptor, not by its name.
"""

import errno
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

MAX_LINKS = 40
NO_FOLLOW = os.O_NOFOLLOW | os.O_CLOEXEC


class UnsafeFileError(OSError):
    def __init__(self, reason: str) -> None:
        super().__init__(errno.EINVAL, reason)


@contextmanager
def closing_descriptor(descriptor: int) -> Iterator[int]:
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def open_step(name: str, flags: int, folder: int) -> int:
    flags |= NO_FOLLOW
    try:
        return os.open(name, flags | os.O_NOATIME, dir_fd=folder)
    except PermissionError:
        # Only the owner and root may leave the time of access as it is.
        return os.open(name, flags, dir_fd=folder)


@contextmanager
def open_folder(path: str, *, to_list: bool = True) -> Iterator[int]:
    """`path` is absolute. A link anywhere in it raises NotADirectoryError."""
    descriptor = os.open("/", os.O_PATH | NO_FOLLOW)
    for name in filter(None, path.split("/")):
        with closing_descriptor(descriptor) as parent:
            descriptor = os.open(name, os.O_PATH | os.O_DIRECTORY | NO_FOLLOW, dir_fd=parent)
    if to_list:
        with closing_descriptor(descriptor) as folder:
            descriptor = open_step(".", os.O_RDONLY | os.O_DIRECTORY, folder)
    with closing_descriptor(descriptor):
        yield descriptor


def subfolders(path: str) -> tuple[set[str], set[str]]:
    """The names of the folders in a folder, and those of the links."""
    with open_folder(path) as folder, os.scandir(folder) as entries:
        others = [entry for entry in entries if not entry.is_file(follow_symlinks=False)]
        folders = {entry.name for entry in others if entry.is_dir(follow_symlinks=False)}
        return folders, {entry.name for entry in others if entry.is_symlink()}


def open_file(name: str, folder: int, owner: int) -> int:
    """Open a plain file that `owner` could read anyway: their own, or one that everybody can read."""
    try:
        descriptor = open_step(name, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY, folder)
    except OSError as error:
        if error.errno in (errno.ELOOP, errno.ENXIO):
            raise UnsafeFileError("it is a link or a special file") from None
        raise
    found = os.fstat(descriptor)
    if not stat.S_ISREG(found.st_mode):
        reason = "it is a link or a special file"
    # Dovecot shares one file between mailboxes by hard links, so the number of links alone says nothing.
    elif found.st_uid != owner and (found.st_nlink > 1 or not found.st_mode & stat.S_IROTH):
        reason = "it does not belong to the mailbox's owner"
    else:
        return descriptor
    os.close(descriptor)
    raise UnsafeFileError(reason)


def resolve_trusted(path: str) -> str:
    """Like `os.path.realpath`, but it follows only the links that root or the caller made."""
    resolved, steps, links = "/", list(Path(path).absolute().parts[:0:-1]), 0
    while steps:
        name = steps.pop()
        with (
            open_folder(resolved, to_list=False) as folder,
            closing_descriptor(os.open(name, os.O_PATH | NO_FOLLOW, dir_fd=folder)) as step,
        ):
            found, place = os.fstat(step), os.path.normpath(os.path.join(resolved, name))
            if not stat.S_ISLNK(found.st_mode):
                resolved = place
                continue
            if found.st_uid not in (0, os.geteuid()):
                raise UnsafeFileError(f"{place} is another user's link; give the path that it leads to")
            if (links := links + 1) > MAX_LINKS:
                raise OSError(errno.ELOOP, os.strerror(errno.ELOOP))
            steps += Path(resolved, os.readlink("", dir_fd=step)).parts[:0:-1]
            resolved = "/"
    return resolved
