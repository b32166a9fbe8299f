"""What systemd and a service tell each other: sd_listen_fds(3), sd_notify(3)."""

import contextlib
import os
import socket

from spamodds.errors import ConfigError

FIRST_DESCRIPTOR = 3


def activated_sockets() -> dict[str, socket.socket]:
    """The sockets that systemd holds for us: "spamd" by its FileDescriptorName, and "milter"."""
    if os.environ.get("LISTEN_PID") != str(os.getpid()):
        return {}
    names = os.environ.get("LISTEN_FDNAMES", "").split(":")
    sockets = {}
    for index in range(int(os.environ.get("LISTEN_FDS", "0"))):
        name = "spamd" if names[index : index + 1] == ["spamd"] else "milter"
        if name in sockets:
            raise ConfigError(
                f"systemd passed more than one {name} socket; keep one ListenStream= "
                "(an empty ListenStream= drops the earlier ones)"
            )
        sockets[name] = socket.socket(fileno=FIRST_DESCRIPTOR + index)
    return sockets


def disconnect_waiting_clients(sockets: dict[str, socket.socket]) -> None:
    """For a daemon that cannot start. systemd keeps the sockets open, so clients would wait to time out."""
    for listener in sockets.values():
        with contextlib.suppress(OSError):
            listener.setblocking(False)
            while True:
                listener.accept()[0].close()


def notify(state: str) -> None:
    if not (address := os.environ.get("NOTIFY_SOCKET")):
        return
    with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as link:
        link.sendto(state.encode(), socket.MSG_DONTWAIT, "\0" + address[1:] if address[0] == "@" else address)
