"""Tokens for a message's headers."""

import re
from functools import lru_cache

from spamodds.field import Field
from spamodds.mail.headers import Header
from spamodds.mail.values import header_text
from spamodds.tokens.bag import Bag
from spamodds.tokens.fold import fold

# Other filters' verdicts and dates give the label away in stored mail, and say nothing of new mail.
NOT_EVIDENCE = re.compile(
    r"spam|virus|scan|phish|bogosity|dspam|crm114|amavis|junk|barracuda|proofpoint|mimecast|mimedefang|filter"
    r"|date|time|expir|authentication-results|^arc-|^received-spf|^x-(?:ms-|microsoft|forefront|eop|gm-)"
    r"|^(?:subject|content-transfer-encoding)$"
)
SIGNER = re.compile(rb"(?:^|;)\s*d\s*=\s*([\w.-]{1,253})")
RESULT = re.compile(rb";\s*(spf|dkim|dmarc|arc|iprev)\s*=\s*([a-z]{1,16})")
AUTHSERV_ID = re.compile(rb'\s*"?([^\s;"(]*)')
MAX_HEADERS_READ = 100


@lru_cache(maxsize=1024)
def _prefix(name: str) -> bytes:
    return b"" if NOT_EVIDENCE.search(name) else name[:40].encode() + b":"


def add_headers(bag: Bag, headers: list[Header], trusted: frozenset[bytes], disguises: set[str]) -> None:
    for name, value in headers[:MAX_HEADERS_READ]:
        if name == "received":
            route = value.rpartition(b";")[0] or value
            bag.words(Field.RECEIVED, b"", fold(header_text(route[:512]), disguises), 40)
        elif name == "authentication-results":
            _add_results(bag, value[:4096].lower(), trusted)
        elif prefix := _prefix(name):
            bag.token(Field.HEADER, prefix)
            if name.endswith("-signature"):
                value = found[1] if (found := SIGNER.search(value)) else b""
            elif name == "content-type":
                value = value.partition(b";")[0]
            bag.words(Field.HEADER, prefix, fold(header_text(value)[:256], disguises), 16)


def _add_results(bag: Bag, value: bytes, trusted: frozenset[bytes]) -> None:
    """RFC 8601: the value opens with the name of the host that made the checks."""
    if trusted and (host := AUTHSERV_ID.match(value)) and host[1] in trusted:
        for method, result in RESULT.findall(value):
            bag.token(Field.STRUCTURE, b"authentication:%s=%s" % (method, result))
