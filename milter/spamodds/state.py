"""The state folder: private files that belong to the folder's owner, whoever creates them.

Root works here on behalf of the daemon's user, who can plant links in the folder. So a file is opened
only if it is a plain one, and a subfolder only through `subfolder`.
"""

import errno
import fcntl
import os
import re
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from spamodds.errors import AccessError, StorageError

SCRATCH_NAME = re.compile(r".+\.[0-9a-f]{12}\.partial(-wal|-shm|-journal)?")
ABANDONED_SECONDS = 24 * 3600
LOCK_RETRY_SECONDS = 0.002


class StateFolder:
    def __init__(self, path: str | Path, *, shared: bool = False) -> None:
        """In a `shared` folder, such as one for backups, a file stays its creator's."""
        self.path = Path(path).absolute()
        self._shared = shared

    def create(self) -> None:
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)

    def has(self, name: str) -> bool:
        try:
            (self.path / name).lstat()
        except FileNotFoundError:
            return False
        return True

    @contextmanager
    def subfolder(self, name: str) -> Iterator["StateFolder"]:
        """A folder inside this one, under the same rules. It is created if it is missing."""
        if is_new := not self.has(name):
            (self.path / name).mkdir(mode=0o700, exist_ok=True)
            sync_folder(self.path)
        try:
            descriptor = os.open(self.path / name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        except NotADirectoryError:
            raise AccessError(f"{self.path / name} is a link or a file; remove it") from None
        try:
            if (owner := self._other_owner()) and is_new:
                os.fchown(descriptor, *owner)
            # Root goes through the descriptor, since the owner could still swap the folder for a link.
            yield StateFolder(f"/proc/self/fd/{descriptor}" if owner else self.path / name)
        finally:
            os.close(descriptor)

    def names(self, suffix: str | tuple[str, ...] = "") -> list[str]:
        """The names of the files that end in `suffix`, in order."""
        try:
            return sorted(name for name in os.listdir(self.path) if name.endswith(suffix))  # noqa: PTH208
        except FileNotFoundError:
            return []

    def open(self, name: str, flags: int = os.O_RDONLY) -> int:
        """Like `os.open`, without O_TRUNC. A file that O_CREAT creates is private to the folder's owner."""
        if flags & os.O_CREAT:
            self.create()
            try:
                return self._open_new(name, flags)
            except FileExistsError:
                if flags & os.O_EXCL:
                    raise
        self.require_plain(name)
        return os.open(self.path / name, flags & ~os.O_CREAT | os.O_NOFOLLOW | os.O_NONBLOCK)

    def open_file(self, name: str, flags: int = os.O_RDONLY) -> BinaryIO:
        descriptor = self.open(name, flags)
        return os.fdopen(descriptor, "wb") if flags & os.O_WRONLY else os.fdopen(descriptor, "rb")

    def read(self, name: str) -> bytes:
        with self.open_file(name) as file:
            return file.read()

    def write(self, name: str, data: bytes) -> None:
        with self.replacing(name) as file:
            file.write(data)

    def remove(self, *names: str) -> None:
        """In this order. A file that is missing is no error."""
        for name in names:
            (self.path / name).unlink(missing_ok=True)

    def _open_new(self, name: str, flags: int) -> int:
        descriptor = os.open(self.path / name, flags | os.O_EXCL, 0o600)
        if not self._shared and (owner := self._other_owner()):
            os.fchown(descriptor, *owner)
        return descriptor

    def _other_owner(self) -> tuple[int, int] | None:
        """The user and group that root is working for, if it is."""
        folder = self.path.stat()
        return (folder.st_uid, folder.st_gid) if os.geteuid() == 0 and folder.st_uid != 0 else None

    def require_plain(self, name: str) -> None:
        """Refuse a link or a device under this name."""
        try:
            found = (self.path / name).lstat()
        except FileNotFoundError:
            return
        owner = self._other_owner()
        borrowed = owner is not None and found.st_nlink > 1 and found.st_uid != owner[0]
        if borrowed or not stat.S_ISREG(found.st_mode):
            raise AccessError(f"{self.path / name} is a link or a special file; remove it")

    @contextmanager
    def scratch(self, name: str) -> Iterator[tuple[Path, BinaryIO]]:
        """A new file that is to become `name`. It is removed unless the block has renamed it."""
        path = self.path / f"{name}.{os.urandom(6).hex()}.partial"
        try:
            with os.fdopen(self.open(path.name, os.O_RDWR | os.O_CREAT | os.O_EXCL), "wb") as file:
                yield path, file
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                raise
            raise StorageError(f"cannot write {self.path / name}: {error.strerror}") from error
        finally:
            path.unlink(missing_ok=True)

    @contextmanager
    def replacing(self, name: str) -> Iterator[BinaryIO]:
        """Write a file that appears under `name` whole and durable, or not at all."""
        with self.scratch(name) as (path, file):
            yield file
            file.flush()
            os.fsync(file.fileno())
            path.replace(self.path / name)
        sync_folder(self.path)

    def remove_abandoned(self, prefix: str) -> None:
        """Remove what killed writers left: scratch files with this prefix, and any that are a day old.

        No writer of files with the prefix may be at work.
        """
        for name in filter(SCRATCH_NAME.fullmatch, self.names()):
            with suppress(FileNotFoundError):
                path = self.path / name
                if name.startswith(prefix) or time.time() - path.lstat().st_mtime > ABANDONED_SECONDS:
                    path.unlink()

    @contextmanager
    def locked(self, name: str, *, timeout: float | None = None) -> Iterator[bool]:
        """Hold a lock that dies with its process. Yields False if `timeout` seconds pass first."""
        with self.open_file(f"{name}.lock", os.O_RDONLY | os.O_CREAT) as file:
            try:
                yield _lock(file, timeout)
            finally:
                # Closing is not enough, since forked workers share the descriptor.
                fcntl.flock(file, fcntl.LOCK_UN)


def _lock(file: BinaryIO, timeout: float | None) -> bool:
    deadline = time.monotonic() + (timeout or 0)
    while True:
        with suppress(BlockingIOError):
            fcntl.flock(file, fcntl.LOCK_EX | (0 if timeout is None else fcntl.LOCK_NB))
            return True
        if time.monotonic() >= deadline:
            return False
        time.sleep(LOCK_RETRY_SECONDS)


def sync_folder(path: Path) -> None:
    """Make a rename in this folder survive a power cut."""
    descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
