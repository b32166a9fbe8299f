# cython: infer_types=True, wraparound=False
"""Find the addresses that a link carries inside it: a redirector's target, or the page behind an AMP path.

Nothing is followed, so this cannot tell a redirector from a site that only pretends to be one.
"""

import re
from functools import cache

import cython

from spamodds.mail.transfer import decode_base64
from spamodds.mail.values import percent_decoded
from spamodds.tokens.domains import public_suffixes

MAX_LINK_BYTES = 2048
# For one link: the wrapper and what is inside it, nested or side by side.
MAX_ADDRESSES = 5

HOST = rb"(?:[a-z0-9-]{1,63}+\.){1,8}[a-z]{2,24}+(?![\w.@-])"
ESCAPED = rb"(?:https?(?::(?=%)|%(?:25){0,3}3a)|%68%74%74%70)"
# Each follows a delimiter.
CARRIED = (
    # Proofpoint's versions 2 and 3.
    rb"(?<=[?&])u=(?P<dashed>https?-3a__[^&]*+)",
    rb"(?<=/)__(?P<framed>https?:/.*?)(?:__;.*+|\Z)",
    # In a parameter, with a scheme or under a name that redirectors use.
    rb"(?<=[?&#;])(?:[\w.%-]{0,40}+=)?(?P<value>(?:https?:[/\\]|" + ESCAPED + rb")[^&]*+)",
    rb"(?<=[?&#;])(?:\w{0,16}url|u|q|to|goto|dest|target|redirect|link)="
    rb"(?:/|%2f){0,2}+(?:amp(?:/|%2f)(?:s(?:/|%2f))?)?(?P<bare>" + HOST + rb"[^&]*+)",
    # In the path.
    rb"(?<=[/*=])(?P<segment>" + ESCAPED + rb"[^/?&]*+)",
    rb"(?<=[/*])(?P<rest>https?:/.*+)",
    rb"(?:(?<=/)amp|(?<=\.ampproject\.org/)[a-z]{1,2})(?:/s)?/(?P<amp>" + HOST + rb".*+)",
    # Base64 of "http", which Bing puts behind "a1".
    rb"(?<=[/=?#])(?:a1)?(?P<base64>(?-i:aHR0c)[\w+-]++)",
)
# How the names of those parameters end.
NAME_ENDINGS = frozenset([b"rl", b"to", b"st", b"et", b"ct", b"nk", *b"?u &u #u ;u ?q &q #q ;q".split()])
AUTHORITY = re.compile(rb"(?:[a-z]{1,16}:)?[/\\]*+([^/\\?#]*+)", re.I)
TRANSLATED = b".translate.goog"
FROM_PROOFPOINT = bytes.maketrans(b"-_", b"%/")
FROM_URL_SAFE = bytes.maketrans(b"-_", b"+/")
PRINTABLE = re.compile(rb"[!-~]*+")


def unwrap(link: bytes) -> list[bytes]:
    """The link without the addresses that it carries, and then those, each unwrapped in turn."""
    if not _may_carry(link):
        return [link]
    addresses, at = [link[:MAX_LINK_BYTES].strip()], 0
    while at < len(addresses) < MAX_ADDRESSES:
        addresses[at], inner = _split(addresses[at], MAX_ADDRESSES - len(addresses))
        addresses += inner
        at += 1
    return addresses


@cython.cfunc
@cython.exceptval(-1)
def _may_carry(link: bytes) -> cython.bint:
    """A quick test that spares most links the search."""
    data = cython.cast(cython.p_uchar, link)
    window: cython.uint = 0
    equals: cython.Py_ssize_t = 0
    at: cython.Py_ssize_t
    for at in range(1, min(len(link), cython.cast(cython.Py_ssize_t, MAX_LINK_BYTES))):
        byte: cython.uchar = data[at]
        # The last four bytes, in lower case: http, %68%, aHR0, /amp, ampp or te.g (translate.goog).
        window = window << 8 | byte | 32
        if window in (0x68747470, 0x25363825, 0x61687230, 0x2F616D70, 0x616D7070, 0x74652E67):
            return True
        if byte == ord("="):
            equals = at
        elif byte == ord(".") and equals > 1:
            # A value with a dot may be an address without a scheme.
            if link[equals - 2 : equals].lower() in NAME_ENDINGS:
                return True
            equals = 0
    return False


@cache
def _carried() -> re.Pattern[bytes]:
    """Compiled on first use, to keep start-up short."""
    return re.compile(rb"[?&#;/*=](?i:%s)" % b"|".join(CARRIED), re.S)


def _split(address: bytes, most: int) -> tuple[bytes, list[bytes]]:
    authority = AUTHORITY.match(address)
    assert authority
    host, done = authority[1].lower(), 0
    if host.endswith(TRANSLATED):
        # Google's translating proxy writes a dot as "-", and a hyphen as "--".
        name = b"-".join(piece.replace(b"-", b".") for piece in host.removesuffix(TRANSLATED).split(b"--"))
        return authority[0], [name + address[authority.end() :]]
    outside, inside = [], []
    for found in _carried().finditer(address, authority.end()):
        if target := _decoded(found.lastgroup, found[found.lastindex or 0]):
            outside.append(address[done : found.start() + 1])
            inside.append(target)
            done = found.end()
            if len(inside) == most:
                break
    return b"".join([*outside, address[done:]]), inside


def _decoded(kind: str | None, text: bytes) -> bytes:
    if kind == "base64":
        printable = PRINTABLE.match(decode_base64(text.translate(FROM_URL_SAFE)))
        return printable[0] if printable and b":/" in printable[0] else b""
    if kind == "dashed":
        text = text.translate(FROM_PROOFPOINT)
    if kind in ("bare", "amp"):
        text = percent_decoded(text)
        # Without a scheme, only a known suffix tells a host from a file's name.
        name = re.split(rb"[/?#:]", text, maxsplit=1)[0].decode("latin-1")
        return text if public_suffixes().privatesuffix(name, accept_unknown=False) else b""
    for _ in range(4):
        if b":" in text[:6]:
            break
        text = percent_decoded(text)
    # Some wrappers escape the slashes but not the colon.
    return percent_decoded(text) if b":%" in text[:7] else text
