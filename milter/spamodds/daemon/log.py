"""The daemon's log: whole lines on standard error, which the journal stamps and keeps.

Writing never waits. While the log's reader is stalled, lines wait in memory, and then are dropped.
"""

import os
import select
import stat
import threading
import traceback
from collections import deque
from pathlib import Path

from spamodds.errors import SpamoddsError
from spamodds.printable import printable

STDERR = 2
MAX_WAITING_LINES = 10_000
STALLED_MILLISECONDS = 1000


class LogBacklog:
    """The lines that this process could not write yet."""

    def __init__(self) -> None:
        self.lines: deque[bytes] = deque()
        self._dropped = 0
        self._lock = threading.Lock()

    def write(self, line: bytes = b"") -> None:
        """Write what waits, and then this line. Each is one write, so that workers' lines never mix."""
        with self._lock:
            if line and len(self.lines) >= MAX_WAITING_LINES:
                self._dropped += 1
            elif line:
                self.lines.append(line)
            while self.lines:
                try:
                    rest = self.lines[0][os.write(STDERR, self.lines[0]) :]
                except BlockingIOError:
                    return
                except OSError:
                    rest = b""
                self.lines.popleft()
                if rest:
                    self.lines.appendleft(rest)
                elif self._dropped and not self.lines:
                    self.lines.append(
                        b"warning: %d lines were dropped while the log was stalled\n" % self._dropped
                    )
                    self._dropped = 0


_backlog = LogBacklog()
flush_log = _backlog.write


def unblock_log() -> None:
    """Make writes to standard error fail instead of waiting, here and in forked processes."""
    os.register_at_fork(after_in_child=_backlog.lines.clear)
    if stat.S_ISREG(os.fstat(STDERR).st_mode):
        return
    try:
        # The shell shares a terminal's or pipe's flags with us, unless we open it afresh.
        fresh = os.open(f"/proc/self/fd/{STDERR}", os.O_WRONLY | os.O_NONBLOCK | os.O_NOCTTY)
    except OSError:
        os.set_blocking(STDERR, False)
    else:
        os.dup2(fresh, STDERR)
        os.close(fresh)


def is_log_stalled() -> bool:
    poll = select.poll()
    poll.register(STDERR, select.POLLOUT)
    return not poll.poll(STALLED_MILLISECONDS)


def log(line: str) -> None:
    _backlog.write(f"{printable(line)}\n".encode())


def warn(line: str) -> None:
    log(f"warning: {line}")


def describe(error: BaseException) -> str:
    """What went wrong. An unexpected error's text may quote mail, so only its location is given."""
    if isinstance(error, SpamoddsError | OSError):
        return str(error)
    frames = traceback.extract_tb(error.__traceback__)[-4:]
    places = " < ".join(f"{Path(frame.filename).name}:{frame.lineno}" for frame in reversed(frames))
    return f"{type(error).__name__} at {places}"
