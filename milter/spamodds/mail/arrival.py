# cython: infer_types=True
"""What the receiving site itself knows about a message: the SMTP client, and its verifiers' results.

A sender can write an Authentication-Results header under any name. OpenDKIM removes those that bear its own,
but not while it is down or skips a client, and OpenDMARC removes none. So a header counts only with proof
that it was added here. It must bear the queue ID, which a sender learns only after sending the message, or
stand above a header that does, or above the mail server's own Received header. A milter is never shown that
Received header, so it needs the queue ID.
"""

from collections.abc import Iterator

from spamodds.mail.authentication import parse_results
from spamodds.mail.headers import Header
from spamodds.mail.message import Arrival, Message
from spamodds.mail.received import SmtpClient, client_in, receiver_in

RESULTS = "authentication-results"
MAX_HOPS = 8
MAX_RESULTS_HEADERS = 6


def arrival_of(message: Message) -> Arrival:
    if message.arrival:
        return message.arrival
    if message.own_verdict:
        # Stored by spamodds 0.1, without the mail server's own Received header.
        return Arrival()
    return Arrival(first_outside_client(message.headers), proven_in_stored(message.headers))


def first_outside_client(headers: list[Header], peer: SmtpClient | None = None) -> SmtpClient | None:
    """The newest client with a public address, or else the newest. `peer` is newer than all the headers."""
    name: str
    if peer and not peer.is_internal:
        return peer
    hops = 0
    for name, value in headers:
        if name == "received":
            client = client_in(value)
            if client and not client.is_internal:
                return client
            peer, hops = peer or client, hops + 1
            if hops + bool(peer) > MAX_HOPS:
                break
    return peer


def proven_by_queue_id(headers: list[Header], queue_id: bytes) -> list[bytes]:
    """`headers` are those below the Received header of that queue ID."""
    values, count = topmost_results(headers), 0
    for number, value in enumerate(values, 1):
        if claimed := parse_results(value).queue_id:
            # Verifiers add their headers above the sender's, so this allows a sender one guess. The rule in
            # config/senders removes even that, and looks no further than the first semicolon.
            if claimed != queue_id or ord("/") not in value.partition(b";")[0]:
                break
            count = number
    return values[:count]


def proven_by_position(headers: list[Header]) -> list[bytes]:
    """For mail that opens with the mail server's own trace. Delivery over LMTP may have followed."""
    for at, (name, value) in enumerate(headers):
        if name == "received" and not (receiver := receiver_in(value))[0].startswith(b"lmtp"):
            below = proven_by_queue_id(headers[at + 1 :], receiver[1])
            return [*_results(headers[:at]), *below][:MAX_RESULTS_HEADERS]
    return []


def proven_in_stored(headers: list[Header]) -> list[bytes]:
    """A file without any Received header did not come from a sender, and is taken as it is."""
    names = [name for name, _ in headers]
    if RESULTS not in names:
        return []
    return proven_by_position(headers) if "received" in names else topmost_results(headers)


def topmost_results(headers: list[Header]) -> list[bytes]:
    """Those above every Received header."""
    end = next((at for at, (name, _) in enumerate(headers) if name == "received"), len(headers))
    return [*_results(headers[:end])][:MAX_RESULTS_HEADERS]


def _results(headers: list[Header]) -> Iterator[bytes]:
    return (value for name, value in headers if name == RESULTS)
