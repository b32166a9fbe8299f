"""Hand a message to the mail server over SMTP, byte for byte, one step at a time."""

import re
import smtplib
import socket
from collections.abc import Iterable

from spamodds.errors import DataError, SpamoddsError, TemporaryError, UnavailableError

# RFC 5321, 4.5.3.2.6 allows the answer to a message ten minutes.
COMMAND_SECONDS, MESSAGE_SECONDS = 60, 600
# A dot between bare carriage returns ends the message for some servers, and the rest would be commands.
LEADING_DOT = re.compile(rb"^\.|(?<=\r)\.(?=[\r\n])", re.MULTILINE)


class Submission:
    """A broken connection raises OSError, and a refusal SpamoddsError."""

    def __init__(self, host: str, port: int) -> None:
        self._server = smtplib.SMTP(local_hostname=socket.gethostname(), timeout=COMMAND_SECONDS)
        try:
            self._server.connect(host, port)
            self._server.ehlo_or_helo_if_needed()
        except (OSError, UnicodeError) as error:
            self.close()
            raise UnavailableError(
                f"cannot reach the mail server at {host}, port {port}: {error}. "
                "Start it, or set kept.smtp_host and kept.smtp_port"
            ) from error

    def close(self) -> None:
        try:
            self._server.quit()
        except OSError:
            self._server.close()

    def begin(self, sender: bytes, recipients: dict[str, bytes]) -> dict[str, str]:
        """Send the envelope. Returns the refused recipients, each with the server's answer."""
        wanted = {"8bitmime": b" BODY=8BITMIME"}
        if not b"".join([sender, *recipients.values()]).isascii():
            wanted["smtputf8"] = b" SMTPUTF8"
        options = b"".join(option for name, option in wanted.items() if self._server.has_extn(name))
        self._server.rset()
        _require(250, self._ask(b"MAIL FROM:" + _bracketed(sender) + options))
        answers = {to: self._ask(b"RCPT TO:" + _bracketed(written)) for to, written in recipients.items()}
        return {to: _text(answer) for to, answer in answers.items() if answer[0] not in (250, 251)}

    def send(self, blocks: Iterable[bytes]) -> None:
        """Send the message, as blocks of whole lines that end in LF."""
        _require(354, self._ask(b"DATA"))
        assert self._server.sock
        self._server.sock.settimeout(MESSAGE_SECONDS)
        try:
            for block in blocks:
                lines = LEADING_DOT.sub(b"..", block.removesuffix(b"\n")) + b"\n"
                self._server.send(lines.replace(b"\n", b"\r\n"))
            answer = self._ask(b".")
        except BaseException:
            # A QUIT would be taken for a line of the message.
            self._server.close()
            raise
        _require(250, answer)

    def _ask(self, command: bytes) -> tuple[int, bytes]:
        self._server.send(command + b"\r\n")
        return self._server.getreply()


def _bracketed(address: bytes) -> bytes:
    return b"<%b>" % address.strip().removeprefix(b"<").removesuffix(b">").translate(None, b"\r\n\0")


def _text(answer: tuple[int, bytes]) -> str:
    return f"{answer[0]} {' '.join(answer[1].decode(errors='replace').split())}"


def _require(code: int, answer: tuple[int, bytes]) -> None:
    if answer[0] != code:
        kind: type[SpamoddsError] = DataError if answer[0] >= 500 else TemporaryError
        raise kind(f"the mail server did not take the message, which is still kept: {_text(answer)}")
