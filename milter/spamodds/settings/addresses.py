"""Mail addresses, domains and networks, as settings name them and as mail is matched against them."""

import contextlib
import re
from typing import Annotated

from msgspec import Meta

NULL_SENDER = "<>"


def canonical_address(text: str) -> str:
    """In lower case, without brackets or a final dot, and with the domain in ASCII."""
    address = text.strip().removeprefix("<").removesuffix(">").rstrip(".").lower()
    if not address.isascii():
        mailbox, at, domain = address.rpartition("@")
        with contextlib.suppress(UnicodeError):
            labels = [label.encode("idna").decode() for label in domain.split(".")]
            return mailbox + at + ".".join(labels)
    return address or NULL_SENDER


def canonical_user(name: str) -> str:
    """The one spelling of a login or a recipient, by which lessons and scoring know a user."""
    return canonical_address(name) if "@" in name else name.strip().lower()


def typed_user(text: str) -> str:
    """Also takes `Ann Example <ann@example.org>`, as copied from a mail client."""
    return canonical_user(text.rpartition("<")[2].strip().removesuffix(">"))


def without_tag(address: str) -> str:
    """jo@example.org for jo+shop@example.org."""
    if "+" not in address:
        return address
    mailbox, at, domain = address.rpartition("@")
    return f"{mailbox.partition('+')[0] or mailbox}{at}{domain}"


def patterns_matching(address: str) -> list[str]:
    """Every pattern that covers a canonical address or pattern, the most specific first."""
    mailbox, at, domain = address.rpartition("@")
    patterns = [address]
    if at:
        if "+" in mailbox:
            patterns.append(f"{mailbox.partition('+')[0]}@{domain}")
        patterns.append(domain)
    # No real name is longer than this, and a forged one would cost quadratic time.
    labels = domain[-255:].lstrip(".").split(".")
    return patterns + ["." + ".".join(labels[start:]) for start in range(1, len(labels))]


def clean_pattern(text: str) -> str:
    pattern = canonical_address(text).removeprefix("*").removeprefix("@")
    if not text.strip() or not re.fullmatch(r"<>|([^\s@*,<>]+@|\.)?[\w-]+(\.[\w-]+)*", pattern):
        raise ValueError("write one of user@example.org, example.org, or .example.org for its subdomains")
    return pattern


def clean_network(text: str) -> str:
    import ipaddress

    try:
        # Postfix writes IPv6 networks in brackets, and its lists get pasted here.
        interface = ipaddress.ip_interface(text.replace("[", "").replace("]", ""))
    except ValueError:
        raise ValueError("write one address or network, such as 192.0.2.7 or 192.0.2.0/24") from None
    if interface.ip != interface.network.network_address:
        raise ValueError(f"write {interface.network} for the network, or {interface.ip} for the one host")
    return str(interface.network)


Pattern = Annotated[str, Meta(extra={"clean": clean_pattern})]
Network = Annotated[str, Meta(extra={"clean": clean_network})]
