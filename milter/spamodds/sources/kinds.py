"""Tell mail from other files by their first bytes."""

import re

from spamodds.mail.scan import search

KNOWN_HEADER = (
    rb"(?:return-path|received|delivered-to|from|to|cc|subject|date|message-id|mime-version|reply-to|sender"
    rb"|content-type|content-transfer-encoding|dkim-signature|authentication-results)[ \t]*:"
)
OPENS_AS_MAIL = re.compile(KNOWN_HEADER, re.IGNORECASE)
# Gmail and Microsoft 365 put their ARC headers above those.
OPENS_WITH_SEAL = b"ARC-Seal: "
ENVELOPE_LINE = re.compile(rb"From [^\s@]++@[^\n]*+\n(?=(?i:%b))" % KNOWN_HEADER)
# Any headers may come first, as long as one that only mail has follows: `key: value` files are common.
HAS_MAIL_HEADER = re.compile(
    rb"\s*+(?:>?From [^\r\n]*+(?:\r\n?|\n))?(?:(?:[!-9;-~]++[ \t]*+:|[ \t])[^\r\n]*+(?:\r\n?|\n))*?"
    + KNOWN_HEADER,
    re.IGNORECASE,
)
BINARY = re.compile(rb"[\0-\x08\x0e-\x1a\x1c-\x1f]")
SIGNATURES = {
    rb"%PDF-": "a PDF document",
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a": "an image",
    rb"PK\x03\x04|Rar!|7z\xbc\xaf|.{257}ustar": "an archive; unpack it first",
    rb"\xd0\xcf\x11\xe0|!BDN": "an Outlook or Office file; export its mail as .eml or mbox",
}
# Mail that cannot be read in this form. Unlike a picture in a folder, skipping it loses something.
DOVEADM = (
    "use `spamodds sweep --doveadm`, or export it with `doveadm fetch -u USER 'uid text' mailbox FOLDER`"
)
UNREADABLE_MAIL = {
    rb"Dovecot-LZ4": f"Dovecot's LZ4 format; {DOVEADM}",
    rb"CRYPTED\x03\x07": f"encrypted by Dovecot's mail_crypt; {DOVEADM}",
    rb"[12] M[\da-f]+ C[\da-f]+": f"Dovecot's mdbox or sdbox format; {DOVEADM}",
    rb'(?i)(?:(?:\w+=[^\n]{0,200} )?text=|text\n|\[\{[^\n]{0,200}"text":")%b' % KNOWN_HEADER: (
        "output of `doveadm -f flow`, `tab` or `json`; run doveadm fetch without -f"
    ),
    rb"C[O_] +\d+ +\d+ +\d+": "a Postfix queue file; print it with `postcat`",
    rb"\w{6}-\w{6,11}-\w{2,4}-[HD]\n": "half of an Exim queue entry; print it with `exim -Mvc`",
}


def plain_message(whole: bytes) -> bytes | None:
    """The message in a file that plainly holds just one, which spares the usual file all other checks."""
    if OPENS_AS_MAIL.match(whole) or whole.startswith(OPENS_WITH_SEAL):
        return whole
    line = ENVELOPE_LINE.match(whole)
    return whole[line.end() :] if line and search(whole, b"From ", 1) < 0 else None


def is_mail(head: bytes) -> bool:
    return HAS_MAIL_HEADER.match(head) is not None


def not_text(head: bytes) -> str | None:
    """What a file is, if it cannot even be the body of a message."""
    if not head.strip():
        return "an empty file"
    return signature(head) or ("binary data" if BINARY.search(head) else None)


def signature(head: bytes, signatures: dict[bytes, str] = SIGNATURES) -> str | None:
    return next((kind for start, kind in signatures.items() if re.match(start, head, re.DOTALL)), None)
