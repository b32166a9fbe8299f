"""Registrable domains, by the copy of the Public Suffix List that its library ships."""

import re
from functools import cache, lru_cache

from publicsuffixlist import PublicSuffixList

NAMED_HOST = re.compile(rb"(?<![\w@.-])(?:[a-z0-9-]{1,63}+\.){1,8}[a-z]{2,24}+(?![\w@-])")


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
    """Whether a folded text shows a host name that is under another domain than `host`."""
    found = NAMED_HOST.search(text)
    if not found or domain_of(found[0]) == domain_of(host):
        return False
    return bool(public_suffixes().publicsuffix(found[0].decode(), accept_unknown=False)) or b"://" in text
