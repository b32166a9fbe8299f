# cython: infer_types=True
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
from spamodds.tokens.redirects import unwrap

LINK = cython.declare(cython.int, Field.LINK)
WEB_SCHEMES = cython.declare(Names, Names([b"http", b"https", b"ftp"]))
NUMERIC_HOST = re.compile(rb"(?:0x[0-9a-f]++|[\d.]++)++|\[.*")
# Mail gateways rewrite every link to one of these. They show no page of their own.
PROTECTOR = re.compile(
    rb"https://(?:[\w-]+\.)*(?:safelinks\.protection\.(?:outlook\.com|office365\.us)|urldefense\.(?:com|us)"
    rb"|urldefense\.proofpoint\.com|linkprotect\.cudasvc\.com|secure-web\.cisco\.com)/",
    re.I,
)
MAX_DISTINCT_LINKS = 100
MAX_WRAPPED_LINKS = 30
MAX_ESCAPED_BYTES = 128

Wrapped = dict[bytes, list[bytes]]


def wrapped_links(links: list[Link]) -> Wrapped:
    """Of each link that carries other addresses, the wrapper and those."""
    wrapped: Wrapped = {}
    seen = set()
    for link in links:
        if link.target not in seen:
            seen.add(link.target)
            if len(addresses := unwrap(link.target)) > 1:
                wrapped[link.target] = addresses
            if len(wrapped) == MAX_WRAPPED_LINKS or len(seen) == MAX_DISTINCT_LINKS:
                break
    return wrapped


def destinations(wrapped: Wrapped) -> list[Wrapped]:
    """Where the links might really lead: to the wrapper itself, to the first address inside it, and so on."""
    chains = {target: chain[bool(PROTECTOR.match(chain[0])) :] for target, chain in wrapped.items()}
    return [
        {target: chain[: at + 1][-1:] for target, chain in chains.items()}
        for at in range(max(map(len, chains.values()), default=0))
    ]


def add_links(
    bag: Bag, field: cython.int, links: list[Link], wrapped: Wrapped, disguises: set[str]
) -> set[bytes]:
    """Returns where they lead: each link's hosts, or its whole target if no host was read."""
    known: dict[bytes, list[bytes]] = {}
    places = set()
    for link in links:
        hosts = known.get(link.target)
        if hosts is None:
            if len(known) == MAX_DISTINCT_LINKS:
                places.add(link.target)
                continue
            hosts = known[link.target] = []
            for address in wrapped.get(link.target) or (link.target,):
                if host := _add_address(bag, field, fold(address[:512], disguises), disguises):
                    hosts.append(host)
            places.update(hosts or (link.target,))
        text: bytes = link.text
        if hosts and find(text, ord("."), 0, len(text)) < len(text):
            _add_mismatch(bag, field, fold(text, disguises), hosts)
    return places


@cython.cfunc
def _add_mismatch(bag: Bag, field: cython.int, text: bytes, hosts: list[bytes]) -> None:
    for host in hosts:
        if not names_another_domain(text, host):
            return
    bag.token(Field.STRUCTURE if field == LINK else field, b"link-text-names-another-host")


@cython.cfunc
def _add_address(bag: Bag, field: cython.int, address: bytes, disguises: set[str]) -> bytes:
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
        bag.token(field, b"scheme:" + address[: min(start, 16)])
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
    host = _add_host(bag, field, address[start:port], disguises)
    if host:
        if port < stop:
            bag.token(field, b"port")
        path = address[stop:]
        if find(address, ord("%"), stop, end) < end:
            path = percent_decoded(path[:MAX_ESCAPED_BYTES])
        bag.words(field, b"path:", path, 8)
    return host


@cython.cfunc
def _add_host(bag: Bag, field: cython.int, host: bytes, disguises: set[str]) -> bytes:
    if find(host, ord("%"), 0, len(host)) < len(host):
        disguises.add("escaped-host")
        host = percent_decoded(host).lower()
    host = host.strip(b".")
    if not 0 < len(host) < 254:
        return b""
    if (ord("0") <= host[0] <= ord("9") or host[0] == ord("[")) and NUMERIC_HOST.fullmatch(host):
        bag.token(field, b"numeric-host")
    elif find(host, ord("."), 0, len(host)) < len(host):
        bag.token(field, b"domain:" + domain_of(host))
    else:
        return b""
    bag.token(field, b"host:" + host)
    bag.words(field, b"name:", host, 8)
    return host
