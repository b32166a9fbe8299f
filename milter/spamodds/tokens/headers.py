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
from spamodds.tokens.author import Author
from spamodds.tokens.domains import domain_of
from spamodds.tokens.fold import fold

# Other filters' verdicts and dates give the label away in stored mail, and say nothing of new mail.
NOT_EVIDENCE = re.compile(
    r"spam|virus|scan|phish|bogosity|dspam|crm114|amavis|junk|barracuda|proofpoint|mimecast|mimedefang|filter"
    r"|date|time|expir|authentication-results|^arc-|^received-spf|^x-(?:ms-|microsoft|forefront|eop|gm-)"
    r"|^(?:subject|content-transfer-encoding)$"
)
SIGNER = re.compile(rb"(?:^|;)\s*d\s*=\s*([\w.-]{1,253})")
DOMAIN_PART = re.compile(rb"@[\w.-]++")
METHODS = (b"spf", b"dkim", b"dmarc", b"arc", b"iprev")
# Of other headers only the name counts: their words did not hold up on later mail.
WORDED = frozenset(
    {
        *("cc", "content-type", "from", "list-id", "message-id", "reply-to", "sender", "to"),
        *("user-agent", "x-mailer", "x-priority"),
    }
)
# These carry the sender's reputation, which real and forged mail must not share.
NAMING_SENDER = frozenset({"dkim-signature", "from", "list-id", "message-id", "reply-to", "sender"})
MAX_HEADERS_READ = 100
HEADER = cython.declare(cython.int, Field.HEADER)
RECEIVED = cython.declare(cython.int, Field.RECEIVED)


@lru_cache(maxsize=1024)
def _prefix(name: str) -> bytes:
    return b"" if NOT_EVIDENCE.search(name) else name[:40].encode() + b":"


def add_headers(bag: Bag, headers: list[Header], author: Author, disguises: set[str]) -> None:
    name: str
    value: bytes
    standing: bytes = author.standing
    # That a freemail provider sent the message says nothing about the account that did.
    by_provider: cython.bint = author.is_vouched and author.is_freemail
    if author.results and not by_provider:
        _add_results(bag, author)
    for name, value in headers[:MAX_HEADERS_READ]:
        if name == "received":
            bag.words(RECEIVED, b"", _readable(_before_date(value), disguises), 40)
        elif prefix := _prefix(name):
            bag.token(HEADER, prefix)
            if standing and name in NAMING_SENDER:
                if by_provider and name in ("dkim-signature", "message-id"):
                    continue
                prefix = standing + prefix
                value = DOMAIN_PART.sub(b"", value) if by_provider else value
            if name in WORDED:
                value = value.partition(b";")[0] if name == "content-type" else value
                bag.words(HEADER, prefix, _readable(value[:512], disguises), 12)
            elif name == "dkim-signature" and (signer := SIGNER.search(value, 0, 1024)):
                bag.token(HEADER, prefix + signer[1].lower())


def _add_results(bag: Bag, author: Author) -> None:
    for method, result, _ in author.results:
        if method in METHODS:
            bag.token(Field.STRUCTURE, b"authentication:%s=%s" % (method, result))
    if author.is_vouched:
        bag.token(Field.STRUCTURE, b"authentication:vouched")
        bag.token(HEADER, b"vouched:" + domain_of(author.domain.encode()))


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
