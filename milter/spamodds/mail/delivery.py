# cython: infer_types=True
"""Recover the headers that the milter saw from a copy that was delivered and stored since.

The milter writes a stamp into its own header that says how many Received lines
there were, and which of the headers that an MTA may fill in were absent.
"""

import re

from spamodds.mail.headers import Header
from spamodds.mail.message import Message

OWN_HEADERS = ("x-spam-status", "x-spamodds-shadow")
STAMP = re.compile(rb"filter=spamodds\s+hops=(\d{1,4})(?:\s+absent=([a-z,-]+))?")
FILLED_IN = ("date", "from", "message-id", "to")

# Delivery, mail stores and mail clients add these, so the milter never sees them; or an MTA hides them.
ADDED = frozenset(
    {
        *(
            "apparently-to",
            "bcc",
            "content-length",
            "delivered-to",
            "delivery-date",
            "envelope-to",
            "full-name",
        ),
        *(
            "lines",
            "resent-bcc",
            "return-path",
            "status",
            "x-account-key",
            "x-delivered-to",
            "x-envelope-from",
        ),
        *("x-envelope-to", "x-gm-thrid", "x-gmail-labels", "x-imap", "x-imapbase", "x-keywords", "x-label"),
        *("x-mime-autoconverted", "x-original-to", "x-status", "x-tuid", "x-uid", "x-uidl"),
    }
)
ADDED_PREFIXES = ("x-spam", "x-mozilla-", "x-evolution", "x-sieve")


def stamp(message: Message) -> str:
    names = [name for name, _ in message.headers]
    absent = ",".join(name for name in FILLED_IN if name not in names)
    return f"filter=spamodds hops={names.count('received')}" + (f" absent={absent}" if absent else "")


def as_received(headers: list[Header], believe_stamp: bool) -> tuple[list[Header], str]:
    """The headers without what came later, and the verdict that we stamped on them."""
    name: str
    kept = []
    found = None
    for header in headers:
        name = header[0]
        if name not in ADDED and not name.startswith(ADDED_PREFIXES):
            kept.append(header)
        elif believe_stamp and not found and name in OWN_HEADERS:
            found = STAMP.search(header[1])
    if not found:
        return kept, ""
    absent = set((found[2] or b"").decode().split(",")).intersection(FILLED_IN)
    hops = [at for at, header in enumerate(kept) if header[0] == "received"]
    later = set(hops[: max(0, len(hops) - int(found[1]))])
    kept = [header for at, header in enumerate(kept) if at not in later and header[0] not in absent]
    return kept, " ".join(found.string.decode("ascii", "replace").split())
