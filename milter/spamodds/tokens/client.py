# cython: infer_types=True
"""Tokens for the SMTP client: its network, its reverse name and its greeting."""

from ipaddress import IPv6Network

import cython
from cython.cimports.spamodds.tokens.bag import Bag

from spamodds.field import Field
from spamodds.mail.received import SmtpClient
from spamodds.tokens.domains import domain_of

RECEIVED = cython.declare(cython.int, Field.RECEIVED)
MAX_WORDS = 24


def add_client(bag: Bag, client: SmtpClient) -> None:
    # The words that its Received header has in old mail, and that the milter is not shown.
    bag.words(RECEIVED, b"", b" ".join([client.helo, client.name, client.address]), MAX_WORDS)
    for network in networks(client.address):
        bag.token(RECEIVED, b"client:" + network)
    domain = domain_of(client.name) if client.name else b"(none)"
    bag.token(RECEIVED, b"client-name:" + domain)
    if client.helo.startswith(b"["):
        bag.token(RECEIVED, b"helo:(address)")
    else:
        greeted = domain_of(client.helo) if client.helo else b"(none)"
        bag.token(RECEIVED, b"helo:" + greeted)
        if greeted != domain:
            bag.token(RECEIVED, b"helo:(another-domain)" if ord(".") in greeted else b"helo:(no-domain)")


def networks(address: bytes) -> list[bytes]:
    """About one site, and about one provider."""
    if ord(":") in address:
        return [str(IPv6Network((address.decode(), bits), strict=False)).encode() for bits in (48, 32)]
    site = address.rpartition(b".")[0]
    return [site + b".0/24", site.rpartition(b".")[0] + b".0.0/16"]
