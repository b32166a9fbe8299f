"""Recognise mail that a content filter, such as amavis, hands back to the mail server.

Such mail passes the milter twice, and the second time seems to come from a local client. Nothing is added
to a message to mark it. Instead each accepted message's first pass is remembered under its queue ID, which
the mail server writes into a Received header. Anyone can write such a header, so it counts only from an
internal client on a port that is known to take mail back, or together with the same body or recipients.
"""

import re
from hashlib import sha256

import msgspec

from spamodds.daemon.shared_table import SharedTable
from spamodds.policy.decision import Envelope
from spamodds.policy.lists import Networks
from spamodds.state import StateFolder

INTERNAL = Networks(["127.0.0.0/8", "::1", "10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "fc00::/7"])
# Mail from the Internet comes to this port, also from internal clients such as fetchmail.
SMTP_PORT = "25"
# Stands for the port of mail that did not come over SMTP.
LOCAL = "local"
MAX_HOPS = 8
RECEIVED = re.compile(rb"\bby\s+([!-~]+)\s[^;]{0,300}?\bid\s+(\w+)")
# What a port was last seen to take.
ORDINARY, REINJECTED = b"ordinary", b"reinjected"


class FirstPass(msgspec.Struct, array_like=True):
    queue_id: str
    port: str
    body_digest: bytes
    recipients_digest: bytes
    # What we added. Outgoing mail gets none.
    headers: list[tuple[str, str]]
    came_back: bool = False


class Route:
    """How a message came: the port, and what the message shows of earlier passes."""

    def __init__(self, envelope: Envelope, port: str, hostname: str) -> None:
        self._envelope, self.port, self._hostname = envelope, port, hostname.lower().encode()
        self.may_be_reinjected = not envelope.submitted and (
            port == LOCAL or (port not in ("", SMTP_PORT) and bool(INTERNAL.containing(envelope.client)))
        )
        # A filter that returns mail through sendmail(1) adds no hop. Mail from fetchmail has some on top.
        self.hops_to_read = (1 if port == LOCAL else MAX_HOPS) * self.may_be_reinjected
        self.queue_ids: list[str] = []
        self.names_this_host = False
        self.body = sha256()

    def note_received(self, value: bytes) -> None:
        self.hops_to_read -= 1
        if found := RECEIVED.search(value, 0, 2000):
            self.queue_ids.append(found[2].decode())
            self.names_this_host |= found[1].lower() == self._hostname

    def recipients_digest(self) -> bytes:
        return sha256("\n".join(sorted({*self._envelope.recipients})).encode()).digest()[:8]


class Reinjections:
    def __init__(self, state: StateFolder) -> None:
        self._table = SharedTable(state)

    def remember(self, queue_id: str, route: Route, headers: list[tuple[str, str]]) -> None:
        if route.port:
            self._save(
                FirstPass(queue_id, route.port, route.body.digest(), route.recipients_digest(), headers)
            )

    def recognise(self, route: Route) -> FirstPass | bool:
        """The message's first pass. Failing that, whether it seems to be re-injected all the same.

        The milter may not have seen it the first time, as with mail from a local program.
        """
        if not route.may_be_reinjected:
            return False
        first = next(filter(None, map(self._load, route.queue_ids)), None)
        if first and first.port == route.port:
            return False
        same_body = first and first.body_digest == route.body.digest()
        if route.port == LOCAL:
            return (same_body and first) or False
        port = f"port {route.port}"
        if not (first or route.names_this_host):
            self._table.put(port, ORDINARY)
            return False
        use = self._table.get(port)
        if not first:
            return use != ORDINARY
        # Filters add footers and change encodings, so on their port the body may differ. A port of unknown
        # use may be a proxy's. But an outsider who got a user's mail cannot send to its recipients from here.
        is_due = not (use or first.came_back) and first.recipients_digest == route.recipients_digest()
        if not (same_body or use == REINJECTED or is_due):
            return use != ORDINARY
        if first.headers and first.port != LOCAL:
            # Mail from this site proves nothing about the port, since its recipient can send it back.
            self._table.put(port, REINJECTED)
        self._save(msgspec.structs.replace(first, came_back=True))
        return first

    def _save(self, first: FirstPass) -> None:
        self._table.put(first.queue_id, msgspec.msgpack.encode(first))

    def _load(self, queue_id: str) -> FirstPass | None:
        try:
            return msgspec.msgpack.decode(self._table.get(queue_id), type=FirstPass)
        except ValueError:
            return None
