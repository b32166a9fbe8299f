"""Make libmilter serve a socket that it did not open, and stop accepting without dropping mail.

libmilter can only open a socket of its own, and stops by abandoning its connections. So it opens
a throwaway one, and from then on we choose what stands behind that descriptor.
"""

import contextlib
import ctypes
import os
import signal
import socket
import sys
import threading
from pathlib import Path
from types import TracebackType

import milter
from spamodds.daemon.milter.session import Sessions
from spamodds.errors import UnavailableError

# libmilter hangs up on a header over 64 KB, but Postfix passes up to header_size_limit, 100 KB.
MAX_PACKET_BYTES = 1 << 20
# For the throwaway socket, if the state folder is read-only.
OTHER_FOLDERS = ("/dev/shm", "/tmp")
INTERRUPT = signal.SIGALRM


class Libmilter:
    """Made once, in the master. Each forked worker then runs its own copy."""

    def __init__(self, listener: socket.socket, state: Path) -> None:
        self._listener = listener
        # A pipe that nothing is written to never looks ready for accept().
        self._silence, _ = os.pipe()
        self._thread: threading.Thread | None = None
        milter.register("spamodds")
        self._descriptor = open_throwaway(listener, state)
        self.pause()
        ctypes.CDLL(milter.__file__).smfi_setmaxdatasize(ctypes.c_size_t(MAX_PACKET_BYTES))

    def start(self, sessions: Sessions) -> threading.Thread:
        """Serve on a thread, which ends only if libmilter gives up."""
        milter.set_connect_callback(sessions.connect)
        milter.set_helo_callback(sessions.hello)
        milter.set_envfrom_callback(sessions.mail)
        milter.set_envrcpt_callback(sessions.recipient)
        milter.set_header_callback(sessions.header)
        milter.set_eoh_callback(sessions.end_of_headers)
        milter.set_body_callback(sessions.body)
        milter.set_eom_callback(sessions.end_of_message)
        milter.set_abort_callback(sessions.abort)
        milter.set_close_callback(sessions.close)
        # pymilter raises on a host name that is not UTF-8, and any other policy would end the filtering.
        milter.set_exception_policy(milter.CONTINUE)
        sys.excepthook = report_unless_undecodable
        milter.register("spamodds", negotiate=sessions.negotiate)
        signal.signal(INTERRUPT, lambda *_: None)
        self.resume()
        self._thread = threading.Thread(target=milter.main, daemon=True)
        self._thread.start()
        return self._thread

    def pause(self) -> None:
        """Leave new connections to the other workers."""
        os.dup2(self._silence, self._descriptor)

    def resume(self) -> None:
        os.dup2(self._listener.fileno(), self._descriptor)
        if self._thread and self._thread.ident:
            # Its poll() still watches the pipe, and would for up to five seconds.
            signal.pthread_kill(self._thread.ident, INTERRUPT)

    def stop_accepting(self) -> None:
        self.pause()
        self._listener.close()


def report_unless_undecodable(
    kind: type[BaseException], error: BaseException, traceback: TracebackType | None
) -> None:
    """Any client can send such a greeting. Without a traceback, the error arose in pymilter itself."""
    if traceback or kind is not UnicodeDecodeError:
        sys.__excepthook__(kind, error, traceback)


def open_throwaway(listener: socket.socket, state: Path) -> int:
    """Its family must be the listener's, or libmilter turns every connection away."""
    with contextlib.ExitStack() as stack:
        if listener.family == socket.AF_UNIX:
            # Named through a descriptor, as the state folder's path may be too long for a socket.
            writable = (each for each in (state, *OTHER_FOLDERS) if os.access(each, os.W_OK))
            folder = os.open(next(writable, state), os.O_RDONLY | os.O_DIRECTORY)
            stack.callback(os.close, folder)
            path = Path(f"/proc/self/fd/{folder}/{os.urandom(6).hex()}.sock")
            stack.callback(path.unlink, missing_ok=True)
            milter.setconn(f"unix:{path}")
        else:
            kind = "inet6" if listener.family == socket.AF_INET6 else "inet"
            milter.setconn(f"{kind}:0@[{listener.getsockname()[0]}]")
        lowest_free = os.dup(listener.fileno())
        os.close(lowest_free)
        try:
            milter.opensocket(False)
        except milter.error:
            raise UnavailableError(f"libmilter cannot open a socket; is {state} writable?") from None
        return lowest_free
