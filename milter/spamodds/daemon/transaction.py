"""A message that is being received, with its envelope."""

from spamodds.daemon.incoming_headers import IncomingHeaders
from spamodds.mail.message import Message
from spamodds.mail.mime import Reader
from spamodds.policy.decision import Envelope


class Transaction:
    """An error in parsing is raised only by `read`, where `policy.on_error` can handle it."""

    def __init__(self, envelope: Envelope) -> None:
        self.envelope = envelope
        self.incoming_headers = IncomingHeaders()
        self._reader = Reader(in_transit=True)
        self._failure: Exception | None = None

    def feed(self, chunk: bytes) -> None:
        try:
            self._reader.feed(chunk)
        except Exception as error:
            self._failure = error

    def read(self) -> Message:
        if self._failure:
            raise self._failure
        message = self._reader.finish()
        if self.incoming_headers.overflowed:
            message.note_limit("forged-headers")
        return message
