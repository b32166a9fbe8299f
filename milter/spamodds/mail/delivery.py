# cython: infer_types=True
"""Recover the headers that the milter saw from a copy that was delivered and stored since.

The milter writes a stamp into its own header that says how many Received lines
there were, which of the headers that an MTA may fill in were absent, and which
Authentication-Results headers were taken for the site's own.
"""

import hashlib
import re

from spamodds.mail.arrival import MAX_RESULTS_HEADERS, RESULTS, first_outside_client, proven_in_stored
from spamodds.mail.authentication import parse_results
from spamodds.mail.headers import Header
from spamodds.mail.message import Arrival, Message
from spamodds.mail.received import client_in

OWN_HEADERS = ("x-spam-status", "x-spamodds-shadow")
STAMP = re.compile(
    rb"filter=spamodds\s+hops=(?P<hops>\d{1,4})(?:\s+absent=(?P<absent>[a-z,-]+))?"
    rb"(?P<spamd>\s+via=spamd)?(?:\s+results=(?P<results>[\w,]{1,200}))?"
)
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


def stamp(message: Message, *, via_spamd: bool = False) -> str:
    names = [name for name, _ in message.headers]
    text = f"filter=spamodds hops={names.count('received')}"
    if absent := ",".join(name for name in FILLED_IN if name not in names):
        text += f" absent={absent}"
    if via_spamd:
        text += " via=spamd"
    if (arrival := message.arrival) and arrival.results is not None:
        digests = b",".join(map(_digest, arrival.results + arrival.unproven_results))
        text += f" results={digests.decode() or 'none'}"
    return text


def _digest(value: bytes) -> bytes:
    return hashlib.sha256(b"".join(value.split())).hexdigest()[:12].encode()


def as_received(headers: list[Header], in_transit: bool) -> tuple[list[Header], str, Arrival | None]:
    """The headers without what came later, the verdict that we stamped on them, and how they arrived."""
    name: str
    kept = []
    found = None
    for header in headers:
        name = header[0]
        if name not in ADDED and not name.startswith(ADDED_PREFIXES):
            kept.append(header)
        elif not in_transit and not found and name in OWN_HEADERS:
            found = STAMP.search(header[1])
    if not found:
        return kept, "", Arrival() if in_transit else None
    absent = set((found["absent"] or b"").decode().split(",")).intersection(FILLED_IN)
    hops = [at for at, header in enumerate(kept) if header[0] == "received"]
    later = max(0, len(hops) - int(found["hops"]))
    # The mail server shows its own Received header to spamd, but not to a milter.
    own = later if found["spamd"] else max(0, later - 1)
    arrival = _stamped_arrival(kept, set(hops[:own]), found["results"])
    dropped = set(hops[:later])
    kept = [header for at, header in enumerate(kept) if at not in dropped and header[0] not in absent]
    return kept, " ".join(found.string.decode("ascii", "replace").split()), arrival


def _stamped_arrival(headers: list[Header], later_hops: set[int], digests: bytes | None) -> Arrival:
    """Mail that bypassed the filter may have a forged stamp, so a stamp alone proves no result."""
    arrived = [header for at, header in enumerate(headers) if at not in later_hops]
    client = first_outside_client(arrived)
    if not digests:
        return Arrival(client, proven_in_stored(headers))
    # A stamp below an outsider's hop is the sender's, unless that host is the gateway that made the checks.
    outsiders = {
        each.name for at in later_hops if (each := client_in(headers[at][1])) and not each.is_internal
    }
    stamped = [
        value
        for name, value in headers
        if name == RESULTS and _digest(value) in digests and outsiders <= {parse_results(value).server}
    ][:MAX_RESULTS_HEADERS]
    proven = proven_in_stored(arrived)
    return Arrival(
        client, [each for each in stamped if each in proven], [each for each in stamped if each not in proven]
    )
