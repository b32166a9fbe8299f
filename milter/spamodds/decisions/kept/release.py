"""Deliver a kept message, once to each recipient, whatever crashes and whoever else tries."""

import re
import socket
import time
from collections.abc import Sequence
from contextlib import closing
from email.utils import formatdate
from itertools import chain

from msgspec import Struct

from spamodds.chunks import chunked
from spamodds.decisions.kept import tickets
from spamodds.decisions.kept.entry import KeptMessage, Reason, Release
from spamodds.decisions.kept.store import KeptMail, OpenMessage
from spamodds.decisions.kept.submission import Submission
from spamodds.decisions.kept.tickets import ISSUED, PASSED, SENT, VOID, Ticket
from spamodds.errors import SpamoddsError, TemporaryError, UsageError
from spamodds.settings.addresses import canonical_address
from spamodds.settings.schema import Settings

# Every server takes this many (RFC 5321, 4.5.3.1.8).
RECIPIENTS_AT_ONCE = 100
ADDRESS = re.compile(r"[^\s<>@,]+@[^\s<>@,]+")


class Released(Struct):
    """What became of each chosen recipient's copy."""

    message: KeptMessage
    sent: list[str] = []
    # An earlier release reached these.
    already: list[str] = []
    # The filter let their copy through, now or earlier, but the mail server's final answer is unknown.
    unconfirmed: list[str] = []
    # The mail server's answer for each that it refused.
    refused: dict[str, str] = {}
    # The mail server took the message without showing it to this host's filter.
    bypassed_filter: bool = False
    learned: bool = False
    learning_problem: str = ""


def deliver(
    settings: Settings, name: str, by: str, recipients: Sequence[str] = (), *, again: bool = False
) -> Released:
    """With `again`, recipients whose release is unconfirmed are sent another copy."""
    kept = KeptMail(settings)
    with kept.opened(kept.find(name), locked=True) as opened:
        tickets.void_interrupted(opened.folder, opened.file.id)
        result = Released(message := opened.describe())
        chosen = _chosen(opened, recipients)
        served = {to for each in message.releases for to in each.recipients}
        unconfirmed = set(message.unconfirmed)
        result.already = [to for to in chosen if to in served and to not in unconfirmed]
        result.unconfirmed = [to for to in chosen if to in unconfirmed and not again]
        if due := [to for to in chosen if to not in served or (again and to in unconfirmed)]:
            start = opened.content.tell()
            with closing(Submission(settings.kept.smtp_host, settings.kept.smtp_port)) as server:
                for some in chunked(due, RECIPIENTS_AT_ONCE):
                    opened.content.seek(start)
                    try:
                        _send(server, opened, {to: chosen[to] for to in some}, by, result)
                    except OSError as error:
                        raise TemporaryError(f"the release failed, and can be repeated: {error}") from error
            result.message = opened.describe()
    return result


def _chosen(opened: OpenMessage, asked: Sequence[str]) -> dict[str, bytes]:
    """Each canonical address, and how to write it."""
    envelope, kept_id = opened.envelope, opened.file.id
    known = envelope.recipients
    if opened.file.reason is Reason.BORDERLINE:
        raise UsageError(f"{kept_id} was delivered when it came, and is kept only for review")
    if not known:
        if not asked or not all(ADDRESS.fullmatch(to) and to.isprintable() for to in asked):
            raise UsageError(
                f"the spamd client did not say whom {kept_id} was for; give each address with --to"
            )
        return {canonical_address(to): to.encode() for to in asked}
    if strangers := [to for to in asked if canonical_address(to) not in known]:
        raise UsageError(f"{kept_id} was not kept for {', '.join(strangers)}, but for {', '.join(known)}")
    # A release overrules the score. To overrule a deny entry too, its recipient must be meant.
    wanted = [*map(canonical_address, asked)] or [to for to in known if to not in envelope.denied] or known
    return {to: known[to] for to in wanted}


def _send(
    server: Submission, opened: OpenMessage, recipients: dict[str, bytes], by: str, result: Released
) -> None:
    result.refused |= server.begin(opened.envelope.mail_from, recipients)
    if not (taken := [to for to in recipients if to not in result.refused]):
        return
    ticket, secret = Ticket.issue(opened.folder, opened.file.id, Release(time.time(), by, taken))
    try:
        server.send(chain([f"{tickets.HEADER}: {secret}\n{_received(opened)}".encode()], opened.lines()))
    except SpamoddsError:
        ticket.remove()
        raise
    except OSError:
        if ticket.move(ISSUED, VOID):
            raise
        result.unconfirmed += taken
    else:
        result.bypassed_filter |= ticket.move(ISSUED, PASSED)
        ticket.move(PASSED, SENT)
        result.sent += taken


def _received(opened: OpenMessage) -> str:
    """The mail server does not show its own Received header to a milter, so the client would be unknown."""
    if not (client := opened.envelope.client):
        return ""
    return (
        f"Received: from [{client}] ([{client}])\n\tby {socket.gethostname()} (spamodds) "
        f"id {opened.file.queue_id};\n\t{formatdate(opened.file.time, localtime=True)}\n"
    )
