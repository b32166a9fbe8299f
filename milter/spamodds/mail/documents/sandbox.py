"""The converter's process. It loads the libraries once, and forks a child for each document.

So a document can crash, hang or exhaust only its own child. The process reads requests
from its standard input, a socket, and ends when that closes. A request is a line, `KIND SECONDS`, and
then the document. The answer is the pieces, each as `LABEL\\0BYTES`, and then `\\0SECONDS FINISHED`.
"""

import gc
import os
import resource
import signal
from contextlib import suppress
from importlib import import_module
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from typing import NoReturn

from spamodds.mail.documents.formats import READERS
from spamodds.mail.documents.kinds import FileKind
from spamodds.mail.documents.limits import MAX_CONVERTER_MEMORY, MAX_DOCUMENT_BYTES

MAX_PIECES = 1000


def serve(client: Connection) -> None:
    # The daemon's workers block some signals, and that is inherited.
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    for number in (signal.SIGTERM, signal.SIGPROF, signal.SIGCHLD):
        signal.signal(number, signal.SIG_DFL)
    # A collection would only copy the pages that the children share.
    gc.disable()
    with suppress(EOFError, ConnectionError):
        while True:
            kind, seconds = client.recv_bytes().decode().split()
            _convert(client, FileKind(kind), float(seconds), client.recv_bytes())


def _convert(client: Connection, kind: FileKind, seconds: float, data: bytes) -> None:
    for name in READERS[kind][1]:
        import_module(name)
    reading, writing = Pipe(duplex=False)
    if not (child := os.fork()):
        client.close()
        _run(writing, kind, seconds, data)
    writing.close()
    room = 2 * MAX_DOCUMENT_BYTES
    with reading, suppress(EOFError, OSError):
        for _ in range(MAX_PIECES):
            piece = reading.recv_bytes(room)
            room -= len(piece)
            if piece[:1].strip(b"\0"):
                client.send_bytes(piece)
        os.kill(child, signal.SIGKILL)
    _, status, usage = os.wait4(child, 0)
    client.send_bytes(b"\0%f %d" % (usage.ru_utime + usage.ru_stime, status == 0))


def _run(parent: Connection, kind: FileKind, seconds: float, data: bytes) -> NoReturn:
    status = os.EX_SOFTWARE
    try:
        _confine(seconds, may_import=kind != FileKind.PDF)
        try:
            for label, piece in READERS[kind][0](data):
                parent.send_bytes(label.replace("\0", "").encode(errors="replace") + b"\0" + piece)
        except MemoryError:
            raise
        except Exception:
            # A damaged or encrypted file has reached no limit.
            pass
        status = os.EX_OK
    finally:
        os._exit(status)


def _confine(seconds: float, *, may_import: bool) -> None:
    mapped = int(Path("/proc/self/statm").read_bytes().split()[0]) * resource.getpagesize()
    limits = {
        resource.RLIMIT_AS: mapped + MAX_CONVERTER_MEMORY,
        resource.RLIMIT_CORE: 0,
        resource.RLIMIT_FSIZE: 0,
        resource.RLIMIT_NPROC: 0,
        resource.RLIMIT_CPU: 2,
    }
    if not may_import:
        # No file or socket can be opened. That also keeps this host's fonts from changing the text.
        limits[resource.RLIMIT_NOFILE] = 0
    for name, most in limits.items():
        # It fails only where the limit is lower already.
        with suppress(ValueError):
            resource.setrlimit(name, (most, most))
    # CPU time, so that a busy machine reads as much as an idle one. The signal ends the process.
    signal.setitimer(signal.ITIMER_PROF, seconds)


if __name__ == "__main__":
    serve(Connection(0))
