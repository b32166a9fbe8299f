"""Take attached messages out of a message, byte for byte: forwarded mail, and SpamAssassin's wrapper.

Only training does this. Scoring always reads a message whole, so that a wrapper hides nothing.
"""

import re

from spamodds.mail import limits
from spamodds.mail.delivery import as_received
from spamodds.mail.headers import Header, HeaderSplitter, first
from spamodds.mail.mime import FILE_PREFIX
from spamodds.mail.scan import search
from spamodds.mail.transfer import decode_transfer
from spamodds.mail.values import mailbox, media_type, parameter

MESSAGE_TYPES = ("message/rfc822", "message/global")
SIGNS = (b"message/rfc822", b"message/global", b"multipart/digest", b"x-spam-type", b".eml")
MAX_NESTING = 4
# What Received headers say (RFC 5321 4.4). The A of ESMTPSA means that the client logged in (RFC 3848).
BY_SPAMASSASSIN = re.compile(rb"from localhost\s+by \S+\s+with SpamAssassin\b")
OVER_SMTP = re.compile(rb"\bwith\s+(?:Microsoft\s+)?(?:E|UTF8)?SMTPS?(A?)", re.IGNORECASE)
LOCAL_PROTOCOL = re.compile(rb"\bwith (?:LMTP|local\b|spam-scanned)")
IP_ADDRESS = re.compile(rb"[\[(](?:IPv6:)?(?:::ffff:)?(\d+\.\d+\.\d+\.\d+|[\da-f]*:[\da-f:]+)", re.IGNORECASE)

Entity = tuple[list[Header], bytes]


def may_have_attached(raw: bytes) -> bool:
    """A quick test that spares most mail the search."""
    lower = raw.lower()
    return any(search(lower, sign) >= 0 for sign in SIGNS)


def attached_messages(raw: bytes) -> list[bytes]:
    """The messages attached to this one, but not those attached to them."""
    return _messages_in(_entity(raw), MAX_NESTING) if may_have_attached(raw) else []


def is_local_forward(raw: bytes) -> bool:
    """Whether one of the site's own users sent this, which an outside sender cannot fake."""
    hops = _hops(_entity(raw)[0])
    return bool(hops) and all(_is_local(hop) or _is_authenticated(hop) for hop in hops)


def unwrapped(raw: bytes) -> bytes:
    """The original in a wrapper that the site's SpamAssassin made (`report_safe`), else `raw` itself.

    A spammer could imitate the wrapper, with the pitch as its report and good mail as its original.
    But the site's MTA then puts its own Received header above the imitation's.
    """
    if search(raw, b"x-spam-type=original") < 0:
        return raw
    headers, body = _entity(raw)
    newest_outside = next(
        (hop for hop in _hops(headers) if BY_SPAMASSASSIN.match(hop) or not _is_local(hop)), b""
    )
    # If spamodds scored the wrapper, then the wrapper is what it has to recognise next time.
    if not BY_SPAMASSASSIN.match(newest_outside) or as_received(headers, in_transit=False)[1]:
        return raw
    parts = _parts(headers, body)
    if len(parts) != 2 or not _is_original(parts[1][0]):
        return raw
    original = _contents(parts[1])
    pairs = zip(_origin(headers), _origin(_entity(original)[0]), strict=True)
    return raw if any(outer and inner and outer != inner for outer, inner in pairs) else original


def _entity(raw: bytes) -> Entity:
    prefix, splitter = FILE_PREFIX.match(raw), HeaderSplitter()
    end = splitter.read(raw, prefix.end() if prefix else 0, len(raw))
    return splitter.take(), raw[end:].lstrip(b"\r\n")


def _parts(headers: list[Header], body: bytes) -> list[Entity]:
    declared = first(headers, "content-type")
    boundary = parameter(declared, b"boundary").rstrip()
    if not (boundary and media_type(declared, "").startswith("multipart/")):
        return []
    line = rb"\n--" + re.escape(boundary)
    inside = re.split(line + rb"--[ \t\r]*(?:\n|\Z)", b"\n" + body, maxsplit=1)[0]
    # Each piece keeps the line end of its boundary, which tells a part without headers.
    pieces = re.split(line + rb"[ \t\r]*(?=\n)", inside, maxsplit=limits.MAX_PARTS)[1:]
    return [
        ([], piece.lstrip()) if piece.startswith((b"\n\n", b"\n\r\n")) else _entity(piece[1:])
        for piece in pieces
    ]


def _messages_in(entity: Entity, depth: int, default_type: str = "text/plain") -> list[bytes]:
    headers, body = entity
    declared = first(headers, "content-type")
    kind = media_type(declared, default_type)
    name = parameter(first(headers, "content-disposition"), b"filename") or parameter(declared, b"name")
    if kind in MESSAGE_TYPES or _is_original(headers) or name.lower().endswith(b".eml"):
        return [_contents(entity)]
    # A bounce carries a message too, but nobody forwarded that one.
    if not depth or kind == "multipart/report":
        return []
    inner_type = MESSAGE_TYPES[0] if kind == "multipart/digest" else "text/plain"
    return [found for part in _parts(headers, body) for found in _messages_in(part, depth - 1, inner_type)]


def _contents(entity: Entity) -> bytes:
    return decode_transfer(entity[1].removesuffix(b"\r"), first(entity[0], "content-transfer-encoding"))


def _is_original(headers: list[Header]) -> bool:
    return parameter(first(headers, "content-type"), b"x-spam-type") == b"original"


def _origin(headers: list[Header]) -> tuple[bytes, bytes]:
    """What SpamAssassin copies from the original to its wrapper."""
    return mailbox(first(headers, "from"))[1], b"".join(first(headers, "message-id").split())


def _hops(headers: list[Header]) -> list[bytes]:
    return [value for name, value in headers if name == "received"]


def _is_local(hop: bytes) -> bool:
    """Whether this Received header records a step within the server, or the final delivery."""
    # The client chooses its HELO name, which may look like an address, so every address counts.
    loopback = [address == b"::1" or address.startswith(b"127.") for address in IP_ADDRESS.findall(hop)]
    if OVER_SMTP.search(hop):
        return bool(loopback) and all(loopback)
    # Sendmail may leave out the protocol, so a hop that names a client needs evidence that it is local.
    return bool(LOCAL_PROTOCOL.search(hop)) or (all(loopback) if loopback else hop[:4].lower() != b"from")


def _is_authenticated(hop: bytes) -> bool:
    logins = OVER_SMTP.findall(hop)
    return bool(logins) and all(logins)
