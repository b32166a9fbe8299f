# cython: infer_types=True, wraparound=False
"""Tokens for where a message's links lead. Nothing is fetched or looked up."""

import re

import cython
from cython.cimports.spamodds.mail.scan import Names, find
from cython.cimports.spamodds.tokens.bag import Bag

from spamodds.field import Field
from spamodds.mail.rendered import Link
from spamodds.mail.values import percent_decoded
from spamodds.tokens.domains import domain_of, names_another_domain
from spamodds.tokens.fold import fold

LINK = cython.declare(cython.int, Field.LINK)
WEB_SCHEMES = cython.declare(Names, Names([b"http", b"https", b"ftp"]))
NUMERIC_HOST = re.compile(rb"(?:0x[0-9a-f]++|[\d.]++)++|\[.*")
MAX_DISTINCT_LINKS = 100


def add_links(bag: Bag, links: list[Link], disguises: set[str]) -> set[bytes]:
    """Returns where they lead: each link's host, or its whole target if no host was read."""
    hosts: dict[bytes, bytes] = {}
    for link in links:
        host = hosts.get(link.target)
        if host is None:
            if len(hosts) == MAX_DISTINCT_LINKS:
                break
            host = hosts[link.target] = _add_address(bag, fold(link.target[:512], disguises), disguises)
        text: bytes = link.text
        if (
            host
            and find(text, ord("."), 0, len(text)) < len(text)
            and names_another_domain(fold(text, disguises), host)
        ):
            bag.token(Field.STRUCTURE, b"link-text-names-another-host")
    return {hosts.get(link.target) or link.target for link in links}


@cython.cfunc
def _add_address(bag: Bag, address: bytes, disguises: set[str]) -> bytes:
    """Add an address's tokens and return its host: as in browsers, what follows slashes and the last @."""
    end = len(address)
    if find(address, ord(" "), 0, end) < end:
        address = address.replace(b" ", b"")
        end = len(address)
    start: cython.Py_ssize_t = 0
    while start < end and ord("a") <= address[start] <= ord("z"):
        start += 1
    has_scheme: cython.bint = 0 < start < end and address[start] == ord(":")
    is_web: cython.bint = not has_scheme or WEB_SCHEMES.index(address, 0, start) >= 0
    if not is_web:
        bag.token(LINK, b"scheme:" + address[: min(start, 16)])
        if not address.startswith(b"mailto:"):
            return b""
    start = start + 1 if has_scheme else 0
    while start < end and (address[start] == ord("/") or address[start] == ord("\\")):
        start += 1
    stop = start
    while stop < end and address[stop] not in b"/\\?#":
        if address[stop] == ord("@"):
            start = stop + 1
            if is_web:
                disguises.add("link-user")
        stop += 1
    port = find(address, ord(":"), start, stop)
    host = _add_host(bag, address[start:port], disguises)
    if host:
        if port < stop:
            bag.token(LINK, b"port")
        bag.words(LINK, b"path:", address[stop:], 8)
    return host


@cython.cfunc
def _add_host(bag: Bag, host: bytes, disguises: set[str]) -> bytes:
    if find(host, ord("%"), 0, len(host)) < len(host):
        disguises.add("escaped-host")
        host = percent_decoded(host).lower()
    host = host.strip(b".")
    if not 0 < len(host) < 254:
        return b""
    if (ord("0") <= host[0] <= ord("9") or host[0] == ord("[")) and NUMERIC_HOST.fullmatch(host):
        bag.token(LINK, b"numeric-host")
    elif find(host, ord("."), 0, len(host)) < len(host):
        bag.token(LINK, b"domain:" + domain_of(host))
    else:
        return b""
    bag.token(LINK, b"host:" + host)
    bag.words(LINK, b"name:", host, 8)
    return host
