"""What every private server needs: its programs, a folder, a port and some patience."""

import contextlib
import itertools
import random
import socket
import tempfile
import time
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).resolve().parents[1]
CONFIG = CHECKOUT / "config"
CACHE = Path("/var/cache/spamodds-tests")
_ports = itertools.cycle(random.SystemRandom().sample(range(10_000, 32_000), 22_000))


def unpacked(server):
    """The tree into which scripts/unpack-servers put a server's packages."""
    if not (CACHE / server).is_dir():
        pytest.skip(f"{server} is not unpacked: run scripts/unpack-servers, on Debian or Ubuntu")
    return CACHE / server


@contextlib.contextmanager
def open_folder():
    """A temporary folder that other users can enter, with a path short enough for a socket."""
    with tempfile.TemporaryDirectory(prefix="spamodds-") as name:
        Path(name).chmod(0o755)
        yield Path(name)


def free_port():
    """Below the kernel's own range, so that no client takes it before its server starts, or restarts."""
    while True:
        with contextlib.suppress(OSError), socket.socket() as probe:
            probe.bind(("127.0.0.1", port := next(_ports)))
            return port


def wait_for(condition, what, seconds=30, log=str):
    """The first true value of `condition()`. A failure quotes `log()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds} s for {what}\n{log()[-4000:]}")
        time.sleep(0.02)
    return value


def connect(address, timeout=30):
    """A connection to a loopback port, or to a unix socket's path."""
    if isinstance(address, int):
        return socket.create_connection(("127.0.0.1", address), timeout)
    link = socket.socket(socket.AF_UNIX)
    try:
        link.settimeout(timeout)
        link.connect(str(address))
    except OSError:
        link.close()
        raise
    return link


def listening(address):
    with contextlib.suppress(OSError), connect(address):
        return True
    return False


def read_log(path):
    return path.read_text(errors="replace") if path.exists() else ""
