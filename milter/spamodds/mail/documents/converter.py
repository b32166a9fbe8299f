"""Have a binary document read in the sandbox. Each process starts its own, for its first such document."""

import atexit
import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from multiprocessing.connection import Pipe
from typing import NamedTuple

from spamodds.mail.documents.formats import Piece
from spamodds.mail.documents.kinds import FileKind

# The sandbox limits CPU time itself. This is for one that is stopped or starved.
PATIENCE_SECONDS = 5.0


class Conversion(NamedTuple):
    pieces: list[Piece]
    cpu_seconds: float
    finished: bool


class _Sandbox:
    def __init__(self) -> None:
        self.connection, theirs = Pipe()
        # Of the environment, which may hold passwords, it gets only what it needs to find its code.
        environment = {
            name: os.environ[name] for name in ("LD_LIBRARY_PATH", "PYTHONHOME") if name in os.environ
        }
        environment["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, sys.path))
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", "spamodds.mail.documents.sandbox"],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd="/",
                env=environment,
                start_new_session=True,
            )

    def convert(self, kind: FileKind, data: bytes, seconds: float) -> Conversion:
        # Sending can block too, so the limit is on the whole exchange.
        timer = threading.Timer(PATIENCE_SECONDS, self._kill)
        timer.daemon = True
        timer.start()
        try:
            self.connection.send_bytes(f"{kind} {seconds}".encode())
            self.connection.send_bytes(data)
            pieces: list[Piece] = []
            while True:
                label, _, piece = self.connection.recv_bytes().partition(b"\0")
                if not label:
                    spent, finished = piece.split()
                    return Conversion(pieces, float(spent), finished == b"1")
                pieces.append((label.decode(errors="replace"), piece))
        finally:
            timer.cancel()
            timer.join()

    def _kill(self) -> None:
        # Once it has been waited for, its number may be another's.
        if self.process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)

    def close(self) -> None:
        self.connection.close()
        self._kill()
        self.process.wait()


class Converter:
    """May be shared by threads, and survives a fork."""

    def __init__(self) -> None:
        # What all documents have taken so far.
        self.cpu_seconds = 0.0
        self._lock = threading.Lock()
        self._sandbox: _Sandbox | None = None

    def convert(self, kind: FileKind, data: bytes, seconds: float) -> Conversion:
        """Never fails. `seconds` is the CPU time that the document may take."""
        with self._lock:
            if self._sandbox and self._sandbox.process.poll() is not None:
                self.close()
            try:
                self._sandbox = self._sandbox or _Sandbox()
                conversion = self._sandbox.convert(kind, data, seconds)
                self.cpu_seconds += conversion.cpu_seconds
                return conversion
            except BaseException as error:
                # Half an exchange would give the next document this one's answer.
                self.close()
                if not isinstance(error, OSError | EOFError):
                    raise
                return Conversion([], seconds, finished=False)

    def close(self) -> None:
        sandbox, self._sandbox = self._sandbox, None
        if sandbox:
            sandbox.close()

    def leave_to_parent(self) -> None:
        if self._sandbox:
            self._sandbox.connection.close()
            self._sandbox.process.returncode = 0
        self._lock, self._sandbox = threading.Lock(), None


CONVERTER = Converter()
os.register_at_fork(after_in_child=CONVERTER.leave_to_parent)
atexit.register(CONVERTER.close)
