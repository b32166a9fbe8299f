# cython: infer_types=True
"""Tokens for a message's headers."""

import re
from functools import lru_cache

import cython
from cython.cimports.spamodds.mail.scan import find
from cython.cimports.spamodds.tokens.bag import Bag

from spamodds.field import Field
from spamodds.mail.headers import Header
from spamodds.mail.values import header_text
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
# Of other headers only the name counts: their words did not hold up on later mail.
WORDED = frozenset(
    {
        *("cc", "content-type", "from", "list-id", "message-id", "reply-to", "sender", "to"),
        *("user-agent", "x-mailer", "x-priority"),
    }
)
MAX_HEADERS_READ = 100
HEADER = cython.declare(cython.int, Field.HEADER)
RECEIVED = cython.declare(cython.int, Field.RECEIVED)


@lru_cache(maxsize=1024)
def _prefix(name: str) -> bytes:
    return b"" if NOT_EVIDENCE.search(name) else name[:40].encode() + b":"


def add_headers(bag: Bag, headers: list[Header], trusted: frozenset[bytes], disguises: set[str]) -> None:
    name: str
    value: bytes
    for name, value in headers[:MAX_HEADERS_READ]:
        if name == "received":
            bag.words(RECEIVED, b"", _readable(_before_date(value), disguises), 40)
        elif name == "authentication-results":
            _add_results(bag, value[:4096].lower(), trusted)
        elif prefix := _prefix(name):
            bag.token(HEADER, prefix)
            if name in WORDED:
                value = value.partition(b";")[0] if name == "content-type" else value
                bag.words(HEADER, prefix, _readable(value[:512], disguises), 12)
            elif name == "dkim-signature" and (signer := SIGNER.search(value, 0, 1024)):
                bag.token(HEADER, prefix + signer[1].lower())


@cython.cfunc
def _before_date(received: bytes) -> bytes:
    end = len(received)
    while end and received[end - 1] != ord(";"):
        end -= 1
    return received[: min(end or 512, 512)]


@cython.cfunc
def _readable(value: bytes, disguises: set[str]) -> bytes:
    """Most values need no more folding than the bag gives them."""
    if value.isascii() and find(value, ord("?"), 0, len(value)) == len(value):
        return value
    return fold(header_text(value), disguises)


def _add_results(bag: Bag, value: bytes, trusted: frozenset[bytes]) -> None:
    """RFC 8601: the value opens with the name of the host that made the checks."""
    if trusted and (host := AUTHSERV_ID.match(value)) and host[1] in trusted:
        for method, result in RESULT.findall(value):
            bag.token(Field.STRUCTURE, b"authentication:%s=%s" % (method, result))
