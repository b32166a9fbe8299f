"""A TCP relay on loopback that can go silent, as a cut cable does."""

import contextlib
import socket
import threading


class Cable:
    def __init__(self, target_port):
        self._target_port = target_port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._links = []
        self._whole = True
        self.port = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        """Drop whatever is sent, and tell neither end."""
        self._whole = False

    def mend(self):
        self._hang_up(self._links)
        self._whole = True

    def close(self):
        self._hang_up([self._listener, *self._links])

    def _hang_up(self, links):
        for link in list(links):
            with contextlib.suppress(OSError), link:
                link.shutdown(socket.SHUT_RDWR)

    def _accept(self):
        with contextlib.suppress(OSError):
            while near := self._listener.accept()[0]:
                try:
                    far = socket.create_connection(("127.0.0.1", self._target_port))
                except OSError:
                    near.close()
                    continue
                self._links += near, far
                for ends in ((near, far), (far, near)):
                    ends[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=self._carry, args=ends, daemon=True).start()

    def _carry(self, source, sink):
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                if self._whole:
                    sink.sendall(data)
        if self._whole:
            self._hang_up([sink])
