"""A message that is being received, with its envelope."""

from spamodds.daemon.incoming_headers import IncomingHeaders
from spamodds.daemon.message_copy import MessageCopy
from spamodds.mail.arrival import (
    first_outside_client,
    proven_by_position,
    proven_by_queue_id,
    topmost_results,
)
from spamodds.mail.headers import Header
from spamodds.mail.message import Arrival, Message
from spamodds.mail.mime import Reader
from spamodds.mail.received import SmtpClient
from spamodds.policy.decision import Envelope
from spamodds.settings.scoring import TokenSettings


class Transaction:
    """An error in parsing is raised only by `read`, where `policy.on_error` can handle it."""

    # A milter is told the SMTP client. spamd is shown the mail server's own Received header instead.
    peer: SmtpClient | None = None
    via_spamd = False
    # Set before the first chunk, if the message may have to be kept.
    copy: MessageCopy | None = None
    raw_sender = b""

    def __init__(self, envelope: Envelope) -> None:
        self.envelope = envelope
        # As the client wrote them, which is how the mail server knows them.
        self.raw_recipients: list[bytes] = []
        self.incoming_headers = IncomingHeaders()
        self._reader = Reader(in_transit=True)
        self._failure: Exception | None = None

    def feed(self, chunk: bytes) -> None:
        if self.copy:
            self.copy.write(chunk)
        try:
            self._reader.feed(chunk)
        except Exception as error:
            self._failure = error

    def read(self, queue_id: str, settings: TokenSettings) -> Message:
        if self._failure:
            raise self._failure
        message = self._reader.finish()
        if self.incoming_headers.overflowed:
            message.note_limit("forged-headers")
        message.arrival = self._arrival(message.headers, queue_id, settings)
        return message

    def _arrival(self, headers: list[Header], queue_id: str, settings: TokenSettings) -> Arrival:
        arrival = Arrival(first_outside_client(headers, self.peer))
        if settings.trusted_authserv_ids:
            proven = (
                proven_by_position(headers)
                if self.via_spamd
                else proven_by_queue_id(headers, queue_id.encode())
            )
            arrival.results = proven
            if settings.mta_removes_forged_results:
                arrival.unproven_results = [each for each in topmost_results(headers) if each not in proven]
        return arrival
