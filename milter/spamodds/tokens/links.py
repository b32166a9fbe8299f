"""Tokens for where a message's links lead. Nothing is fetched or looked up."""

import re
from functools import cache, lru_cache

from publicsuffixlist import PublicSuffixList

from spamodds.field import Field
from spamodds.mail.page import Link
from spamodds.mail.values import percent_decoded
from spamodds.tokens.bag import Bag
from spamodds.tokens.fold import fold

# As browsers read it: any number of slashes either way, and the host after the last @.
ADDRESS = re.compile(
    rb"(?:([a-z]++):(?!\d++(?:/|$)))?[/\\]*+(?:([^/\\?#]*)@)?([^/\\?#:]*+)(:\d++)?(.*)", re.S
)
NAMED_HOST = re.compile(rb"(?<![\w@.-])(?:[a-z0-9-]{1,63}+\.){1,8}[a-z]{2,24}+(?![\w@-])")
NUMERIC_HOST = re.compile(rb"(?:0x[0-9a-f]++|[\d.]++)++|\[.*")
WEB = (None, b"http", b"https", b"ftp")
MAX_DISTINCT_LINKS = 100


@cache
def public_suffixes() -> PublicSuffixList:
    # Converting the list's own names to punycode would treble the time to load it.
    return PublicSuffixList(accept_encoded_idn=False)


@lru_cache(maxsize=4096)
def domain_of(host: bytes) -> bytes:
    """The part of a host name that its owner registered."""
    name: str | None = public_suffixes().privatesuffix(host.decode("latin-1"))
    return name.encode("latin-1", "replace") if name else host


def names_another_domain(text: bytes, host: bytes) -> bool:
    found = b"." in text and NAMED_HOST.search(text)
    if not found or domain_of(found[0]) == domain_of(host):
        return False
    return bool(public_suffixes().publicsuffix(found[0].decode(), accept_unknown=False)) or b"://" in text


def add_links(bag: Bag, links: list[Link], disguises: set[str]) -> None:
    seen: dict[bytes, bytes] = {}
    for link in links:
        host = seen.get(link.target)
        if host is None:
            if len(seen) == MAX_DISTINCT_LINKS:
                break
            host = seen[link.target] = _add_address(bag, link.target[:512], disguises)
        if host and link.text and names_another_domain(fold(link.text, disguises), host):
            bag.token(Field.STRUCTURE, b"link-text-names-another-host")


def _add_address(bag: Bag, target: bytes, disguises: set[str]) -> bytes:
    """Add one address's tokens, and return its host."""
    found = ADDRESS.match(fold(target.translate(None, b"\t\r\n"), disguises))
    assert found
    scheme, user, host, port, path = found.groups()
    if scheme not in WEB:
        bag.token(Field.LINK, b"scheme:" + scheme[:16])
        if scheme != b"mailto":
            return b""
    elif user is not None:
        disguises.add("link-user")
    if b"%" in host:
        disguises.add("escaped-host")
        host = percent_decoded(host).lower()
    host = host[-253:].strip(b". ")
    if NUMERIC_HOST.fullmatch(host):
        bag.token(Field.LINK, b"numeric-host")
    elif b"." in host:
        bag.token(Field.LINK, b"domain:" + domain_of(host))
    else:
        return b""
    if port:
        bag.token(Field.LINK, b"port")
    bag.token(Field.LINK, b"host:" + host)
    bag.words(Field.LINK, b"name:", host, 8)
    bag.words(Field.LINK, b"path:", path, 8)
    return bytes(host)
