# cython: infer_types=True
"""Read a Received header (RFC 5321 4.4) as Postfix, Sendmail, Exim, qmail and Exchange write it."""

import re
from ipaddress import IPv6Address

import msgspec
from cython.cimports.spamodds.mail.scan import search

from spamodds.mail.comments import without_comments

ADDRESS = rb"(?:ipv6:)?(?P<address>(?:\d{1,3}\.){3}\d{1,3}|[0-9a-f]*+:[0-9a-f:.]++)"
EXIM_HELO = rb"(?:[^()]*?\bhelo=(?P<helo>[^\s()]*+))?"
EXIM_FORMS = (
    re.compile(rb"from\s++(?P<name>\S++)\s++\(\[%s\]%s" % (ADDRESS, EXIM_HELO)),
    re.compile(rb"from\s++\[%s\](?P<name>)(?::\d++)?\s++\(?%s" % (ADDRESS, EXIM_HELO)),
)
OTHER_FORMS = (
    re.compile(rb"from\s++(?P<helo>\S++)\s++\((?:[^\s@]*+@)?(?:(?P<name>[\w.-]++)\s++)?\[?%s[\])]" % ADDRESS),
    re.compile(rb"from\s++(?P<name>\S++)\s++\([he]{2}lo (?P<helo>\S*)\)\s++\((?:\S*@)?\[?%s" % ADDRESS),
)
# Sendmail's mark on a reverse name that does not resolve back to the address.
UNCONFIRMED = b"(may be forged)"
NOT_SMTP = re.compile(rb"with\s(?:lmtp|pop3|imap)")
RECEIVER = re.compile(
    rb"\s*+(?:from\s++\S++\s++)?by\s++\S++(?:\s++via\s++\S++)?(?:\s++with\s++(\S++))?"
    rb"(?:\s++tls\s++\S++)?(?:\s++id\s++([\w.-]++))?"
)
HOST = re.compile(rb"[\w.-]{1,253}")
ADDRESS_LITERAL = re.compile(rb"\[[\w.:]{1,50}\]")
INTERNAL = re.compile(rb"10\.|127\.|192\.168\.|172\.(?:1[6-9]|2\d|3[01])\.|169\.254\.|::1$|f[cde]\w\w:")
MAX_BYTES = 2000


class SmtpClient(msgspec.Struct, array_like=True, frozen=True):
    """The ledger stores these fields by position, so only ever append to them."""

    address: bytes
    # The confirmed reverse name, if there is one.
    name: bytes
    helo: bytes

    @property
    def is_internal(self) -> bool:
        return bool(INTERNAL.match(self.address))


def smtp_client(address: bytes, name: bytes, helo: bytes) -> SmtpClient | None:
    """One spelling for what the milter is told and for what the mail server then writes."""
    if ord(":") in address:
        try:
            parsed = IPv6Address(address.decode())
        except ValueError:
            return None
        address = str(parsed.ipv4_mapped or parsed).encode()
    name = _host(name)
    # Mail servers write the name in place of a missing greeting, and each garbles a bad one differently.
    helo = helo.lower() if ADDRESS_LITERAL.fullmatch(helo) else _host(helo) or name
    return SmtpClient(address, name, helo)


def _host(text: bytes) -> bytes:
    text = text.lower().rstrip(b".")
    return text if HOST.fullmatch(text) and text != b"unknown" else b""


def client_in(received: bytes) -> SmtpClient | None:
    """None if the header names no address, or if the mail did not come over SMTP."""
    if not received.startswith((b"f", b"F")):
        return None
    text: bytes = received[:MAX_BYTES].lower()
    for form in EXIM_FORMS if search(text, b"(exim ") >= 0 else OTHER_FORMS:
        if found := form.match(text):
            if NOT_SMTP.search(text) and not receiver_in(received)[0].endswith((b"smtp", b"smtps")):
                return None
            name = b"" if search(text[found.end() : found.end() + 20], UNCONFIRMED) >= 0 else found["name"]
            return smtp_client(found["address"], name or b"", found["helo"] or b"")
    return None


def receiver_in(received: bytes) -> tuple[bytes, bytes]:
    """The protocol in lower case, and the queue ID. Comments are skipped: a client can word them."""
    found = RECEIVER.match(without_comments(received[:MAX_BYTES]))
    return ((found[1] or b"").lower(), found[2] or b"") if found else (b"", b"")
