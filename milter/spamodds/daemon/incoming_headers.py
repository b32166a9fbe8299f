"""Headers that a message arrives with and scoring ignores: verdicts, and traces of an earlier delivery."""

from collections.abc import Iterator

from spamodds.decisions.kept import tickets

TICKET = tickets.HEADER.lower()
OURS = "x-spamodds-"
REMOVED = ("x-spam-", OURS)
# These are removed even after a flood of invented names has used up the room for others.
TRUSTED_BY_CLIENTS = {"x-spam-flag", "x-spam-level", "x-spam-score", "x-spam-status", "x-spamodds-shadow"}
ROOM_BYTES = 1_500_000
BYTES_PER_NAME = 100

# How SpamAssassin, rspamd, bogofilter and CRM114 begin a header to say "spam".
SPAM_VERDICTS = {
    "x-spam-flag": (b"yes",),
    "x-spam-status": (b"yes",),
    "x-spam": (b"yes",),
    "x-rspamd-action": (b"add header", b"rewrite subject", b"reject"),
    "x-bogosity": (b"spam", b"yes"),
    "x-crm114-status": (b"spam",),
}
DELIVERY_TRACES = {"delivered-to", "x-original-to", "x-sieve-redirected-from"}


class IncomingHeaders:
    was_delivered = False
    flagged = False
    overflowed = False
    # The first release ticket. Whether it is real is for `tickets.redeem` to say.
    ticket = b""
    _room = ROOM_BYTES

    def __init__(self) -> None:
        self._counts: dict[str, int] = {}

    def note(self, name: str, value: bytes) -> None:
        name = name.lower()
        if name in SPAM_VERDICTS and value.lstrip().lower().startswith(SPAM_VERDICTS[name]):
            self.flagged = True
        self.was_delivered |= name in DELIVERY_TRACES
        if name in self._counts:
            self._counts[name] += 1
        elif name.startswith(REMOVED):
            if name == TICKET:
                self.ticket = value
            self._room -= len(name) + BYTES_PER_NAME
            if self._room >= 0 or name in TRUSTED_BY_CLIENTS:
                self._counts[name] = 1
            else:
                self.overflowed = True

    def to_remove(self, only_ours: bool) -> Iterator[tuple[str, int]]:
        """Each header's name and number, from the last to the first, since Postfix renumbers as it goes."""
        for name, count in self._counts.items():
            if not only_ours or name.startswith(OURS):
                for index in range(count, 0, -1):
                    yield name, index
