"""An SMTP relay on loopback, which can strike at an exact step of its client's session."""

import contextlib
import select
import socketserver
import threading
from collections.abc import Callable, Iterator

from testkit.basics import connect

# What a client has just sent: before the message, after it, and after it heard the answer.
STEPS = (b"data\r\n", b"\r\n.\r\n", b"quit\r\n")


@contextlib.contextmanager
def relay(port: int, passed_on: Callable[[bytes], object]) -> Iterator[int]:
    """Gives its own port. `passed_on` hears of each of STEPS before the client gets the answer to it."""

    class Session(socketserver.BaseRequestHandler):
        def handle(self) -> None:
            client, recent = self.request, b""
            with contextlib.suppress(ConnectionError), connect(port) as server:
                while data := (source := select.select([client, server], [], [])[0][0]).recv(65536):
                    (server if source is client else client).sendall(data)
                    recent = (recent + data)[-10:].lower() if source is client else b""
                    for step in filter(recent.endswith, STEPS):
                        passed_on(step)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Session) as listener:
        threading.Thread(target=listener.serve_forever, args=[0.02]).start()
        try:
            yield listener.server_address[1]
        finally:
            listener.shutdown()
