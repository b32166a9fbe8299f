"""Open the daemon's sockets, and let other commands find the milter's."""

import contextlib
import errno
import grp
import os
import socket
from collections.abc import Iterator
from pathlib import Path

from spamodds.errors import AccessError, ConfigError, UnavailableError
from spamodds.settings.schema import Settings
from spamodds.settings.sockets import Address, parse_socket, spell_socket
from spamodds.state import StateFolder

BACKLOG = 4096
DEFAULT_NAME = "milter.sock"
LAST_SERVED = "milter.address"


def configured_address(settings: Settings) -> Address:
    if settings.milter.socket:
        return parse_socket(settings.milter.socket)
    return str(StateFolder(settings.state).path / DEFAULT_NAME)


def expected_address(settings: Settings) -> Address:
    """Where the milter should answer: as configured, or else where it last ran."""
    if not settings.milter.socket:
        with contextlib.suppress(OSError, ValueError):
            return parse_socket((Path(settings.state) / LAST_SERVED).read_text())
    return configured_address(settings)


def publish_address(settings: Settings, address: Address) -> None:
    StateFolder(settings.state).write(LAST_SERVED, os.fsencode(spell_socket(address)))


def address_of(listener: socket.socket) -> Address:
    name = listener.getsockname()
    return os.fsdecode(name) if listener.family == socket.AF_UNIX else (name[0], name[1])


def prepare(listener: socket.socket) -> socket.socket:
    # Every worker wakes for a connection, and those that lose it must not hang in accept().
    listener.setblocking(False)
    if listener.family != socket.AF_UNIX:
        # Connections inherit this. Without it each reply waits for the mail server's delayed ACK.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


@contextlib.contextmanager
def listening(address: Address, mode: str = "0660", group: str | None = None) -> Iterator[socket.socket]:
    with contextlib.ExitStack() as stack:
        try:
            if isinstance(address, str):
                listener = stack.enter_context(unix_listener(Path(address), int(mode, 8), group))
            else:
                family, *_, place = socket.getaddrinfo(*address, type=socket.SOCK_STREAM)[0]
                listener = stack.enter_context(socket.create_server(place, family=family, backlog=BACKLOG))
        except OSError as error:
            raise cannot_listen(address, error) from None
        yield prepare(listener)


@contextlib.contextmanager
def unix_listener(path: Path, mode: int, group: str | None) -> Iterator[socket.socket]:
    group_id = find_group(group) if group else -1
    remove_if_stale(path)
    with socket.socket(socket.AF_UNIX) as listener:
        umask = os.umask(0o777 & ~mode)
        try:
            listener.bind(str(path))
        finally:
            os.umask(umask)
        ours = path.lstat()
        try:
            try:
                os.chown(path, -1, group_id, follow_symlinks=False)
            except PermissionError:
                raise AccessError(
                    f"cannot give {path} to the group {group}: this user is not in it"
                ) from None
            listener.listen(BACKLOG)
            yield listener
        finally:
            with contextlib.suppress(OSError):
                if os.path.samestat(ours, path.lstat()):
                    path.unlink()


def find_group(group: str) -> int:
    try:
        return int(group) if group.isdecimal() else grp.getgrnam(group).gr_gid
    except KeyError:
        raise ConfigError(f"there is no group named {group} to give the socket to") from None


def remove_if_stale(path: Path) -> None:
    if not os.path.lexists(path):
        return
    if not path.is_socket():
        raise ConfigError(f"{path} exists and is not a socket; choose another path")
    with socket.socket(socket.AF_UNIX) as probe:
        probe.setblocking(False)
        if probe.connect_ex(str(path)) == errno.ECONNREFUSED:
            path.unlink()


def cannot_listen(address: Address, error: OSError) -> Exception:
    reasons: dict[int | None, str] = {
        errno.EADDRINUSE: "another process is listening there; stop it, or choose another socket",
        errno.ENOENT: "its folder does not exist",
        None: "a socket's path can have at most 107 bytes",
    }
    kind = AccessError if isinstance(error, PermissionError) else UnavailableError
    return kind(f"cannot listen on {spell_socket(address)}: {reasons.get(error.errno, error.strerror)}")
