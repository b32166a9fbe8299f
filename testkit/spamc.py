"""Clients of the spamd socket: the real spamc, and one that sends any bytes."""

import contextlib
import socket
import subprocess

from testkit.basics import connect, unpacked

SPAMD_SOCKET = "/run/spamodds/spamd.sock"
CLIENTS = "spamodds-clients"


def spamc(address, *options, message=b""):
    where = ["-d", "127.0.0.1", "-p", str(address)] if isinstance(address, int) else ["-U", address]
    command = [unpacked("spamc") / "usr/bin/spamc", "-F", "/dev/null", "-x", "-l", *where, *options]
    return subprocess.run(command, input=message, capture_output=True)


def request(verb, message, **headers):
    lines = [f"{verb} SPAMC/1.5", f"Content-length: {len(message)}"]
    lines += [f"{name.replace('_', '-')}: {value}" for name, value in headers.items()]
    return "\r\n".join([*lines, "", ""]).encode() + message


def report(message, label, user="user"):
    return request("TELL", message, Message_class=label, Set="local", User=user)


def exchange(address, data):
    with connect(address) as link:
        # The server may refuse, and hang up, before it has read everything.
        with contextlib.suppress(OSError):
            link.sendall(data)
            link.shutdown(socket.SHUT_WR)
        return read_reply(link)


def read_reply(link):
    reply = b""
    with contextlib.suppress(ConnectionResetError):
        while chunk := link.recv(65536):
            reply += chunk
    return reply
