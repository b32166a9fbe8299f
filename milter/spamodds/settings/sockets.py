"""Socket addresses, as Sendmail and Postfix spell them."""

import re
from typing import Annotated

from msgspec import Meta

# A unix socket's path, or a host and a port.
Address = str | tuple[str, int]

LOOPBACK = {"inet": "127.0.0.1", "inet6": "::1"}


def parse_socket(text: str) -> Address:
    kind, _, rest = ("unix", "", text) if text.startswith("/") else text.partition(":")
    kind = kind.lower()
    if kind in ("unix", "local") and rest:
        return rest
    found = re.fullmatch(r"(?P<port>\d{1,5})(@(?P<host>\S+))?", rest) or re.fullmatch(
        r"(?P<host>\S+):(?P<port>\d{1,5})", rest
    )
    if kind not in LOOPBACK or not found or int(found["port"]) > 65535:
        raise ValueError("write unix:PATH or inet:PORT@HOST")
    return (found["host"] or LOOPBACK[kind]).strip("[]"), int(found["port"])


def spell_socket(address: Address) -> str:
    if isinstance(address, str):
        return f"unix:{address}"
    host, port = address
    return f"{'inet6' if ':' in host else 'inet'}:{port}@{host}"


def clean_socket(text: str) -> str:
    address = parse_socket(text)
    if isinstance(address, str) and not address.startswith("/"):
        raise ValueError(
            "give the absolute path; only Postfix uses one that is relative to its queue directory"
        )
    return spell_socket(address)


def clean_mode(text: str) -> str:
    if not (found := re.fullmatch("(?:0o?)?([0-7]{3})", text)):
        raise ValueError("write three octal digits, such as 0660")
    return f"0{found[1]}"


Socket = Annotated[str, Meta(extra={"clean": clean_socket})]
Mode = Annotated[str, Meta(extra={"clean": clean_mode})]
