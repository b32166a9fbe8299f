"""One connection from the mail server: pymilter's callbacks, from negotiation to the verdict."""

from __future__ import annotations

import re
import socket
from collections.abc import Callable
from typing import Any

import milter
from spamodds.daemon.log import is_log_stalled, log, warn
from spamodds.daemon.milter.client import PROBE_SERVICE, STALLED_LOG_HEADER
from spamodds.daemon.milter.reinjection import LOCAL, FirstPass, Reinjections, Route
from spamodds.daemon.pipeline import Pipeline, PipelineResult
from spamodds.daemon.transaction import Transaction
from spamodds.mail.received import UNCONFIRMED, smtp_client
from spamodds.policy.decision import Action, Envelope, Rule
from spamodds.policy.headers import flagged_afterwards
from spamodds.settings.addresses import canonical_address

ACTIONS = milter.ADDHDRS | milter.CHGHDRS | milter.DELRCPT | milter.QUARANTINE | milter.SETSYMLIST
# Only DATA and the end of a message are answered. Without the first, Postfix stalls on a delayed ACK.
STEPS = (
    milter.P_NOUNKNOWN
    | milter.P_NR_CONN
    | milter.P_NR_HELO
    | milter.P_NR_MAIL
    | milter.P_NR_RCPT
    | milter.P_NR_HDR
    | milter.P_NR_EOH
    | milter.P_NR_BODY
)
MACROS = {
    milter.M_CONNECT: "j _ {daemon_name} {daemon_port}",
    milter.M_ENVFROM: "i {auth_type} {auth_authen}",
    milter.M_EOM: "i",
}
# Just below the mail server's own Received.
HEADER_POSITION = 1
MAX_RECIPIENTS = 5000
MAX_ADDRESS_BYTES = 320
HEAD_BUFFER_BYTES = 65536
SPACED_HEADER, EXACT_HEADER = b"%b: %b\n", b"%b:%b\n"
NOREPLY = milter.NOREPLY
NOT_CHECKED = "Message could not be checked, try again later"
ACCOUNT_PAUSED = "Sending is paused because this account seems to send spam; ask your administrator"
LOOPBACK = ("127.0.0.1", "::1")
# Sendmail submits local mail over SMTP, under this first header. Relayed mail has the relay's on top.
SENDMAIL_SUBMISSION = re.compile(rb"Received: \(from \S+@localhost\)")


class MilterTransaction(Transaction):
    def __init__(self, envelope: Envelope, route: Route) -> None:
        super().__init__(envelope)
        self.route = route
        self.head = bytearray()
        self.header_format = SPACED_HEADER

    def feed_head(self, ending: bytes = b"") -> None:
        self.feed(bytes(self.head) + ending)
        self.head.clear()


class Session:
    client = ""
    # Until the mail server names an SMTP client, there is none who could be refused.
    local = True
    service = port = hostname = ""
    client_name = helo = ""
    # Whether the white space after a header's colon is part of its value, in both directions.
    exact_headers = False

    def __init__(self) -> None:
        self.transaction: MilterTransaction | None = None

    def begin(self, sender: str = "", login: str = "", authenticated: bool = False) -> MilterTransaction:
        submitted = authenticated or self.service == "ORIGINATING"
        envelope = Envelope(self.client, sender, [], submitted, self.local, login=login)
        route = Route(envelope, LOCAL if self.local else self.port, self.hostname)
        self.transaction = MilterTransaction(envelope, route)
        if self.exact_headers:
            self.transaction.header_format = EXACT_HEADER
        if not self.local:
            self.transaction.peer = smtp_client(
                self.client.encode(), self.client_name.encode(), self.helo.encode()
            )
        return self.transaction


class Sessions:
    """A worker's open connections. libmilter calls these methods from its own threads."""

    def __init__(
        self, pipeline: Pipeline, reinjections: Reinjections, on_open: Callable[[int], None]
    ) -> None:
        self.open: set[Session] = set()
        self._on_open = on_open
        self._pipeline = pipeline
        self._reinjections = reinjections

    def any_in_message(self) -> bool:
        return any(session.transaction for session in self.open.copy())

    def _session(self, context: milter.Context) -> Session:
        # A connection may be reused for another SMTP session, with no new negotiation.
        session: Session | None = context.getpriv()
        if session is None:
            context.setpriv(session := Session())
            self.open.add(session)
            self._on_open(len(self.open))
        return session

    def _transaction(self, context: milter.Context) -> MilterTransaction:
        session = self._session(context)
        return session.transaction or session.begin()

    def negotiate(self, context: milter.Context, options: list[int]) -> int:
        # A DKIM signature may cover that white space, so kept mail must have it as it came.
        steps = STEPS | (milter.P_HDR_LEADSPC if self._pipeline.kept.is_active else 0)
        options[:] = options[0] & ACTIONS, options[1] & steps, 0, 0
        self._session(context).exact_headers = bool(options[1] & milter.P_HDR_LEADSPC)
        if options[0] & milter.SETSYMLIST:
            for stage, names in MACROS.items():
                context.setsymlist(stage, names)
        return milter.CONTINUE

    def connect(self, context: milter.Context, name: str, family: int, address: Any) -> int:
        session = self._session(context)
        session.service = macro(context, "{daemon_name}")
        session.hostname, session.port = macro(context, "j"), macro(context, "{daemon_port}")
        is_confirmed = UNCONFIRMED not in macro(context, "_").encode()
        session.client_name, session.helo = name if is_confirmed else "", ""
        if family in (socket.AF_INET, socket.AF_INET6):
            session.client = address[0]
            # This is how Postfix presents the mail of non_smtpd_milters.
            session.local = address[1] == 0 and address[0] in LOOPBACK
        else:
            session.client, session.local = "", True
        return NOREPLY

    def hello(self, context: milter.Context, name: str | None) -> int:
        self._session(context).helo = name or ""
        return NOREPLY

    def mail(self, context: milter.Context, sender: bytes, *_parameters: bytes) -> int:
        login = macro(context, "{auth_authen}")[:MAX_ADDRESS_BYTES].lower()
        transaction = self._session(context).begin(
            address_text(sender), login, bool(login or macro(context, "{auth_type}"))
        )
        transaction.raw_sender = sender[-MAX_ADDRESS_BYTES:]
        transaction.copy = self._pipeline.new_copy(transaction.envelope)
        return NOREPLY

    def recipient(self, context: milter.Context, recipient: bytes, *_parameters: bytes) -> int:
        transaction = self._transaction(context)
        envelope = transaction.envelope
        if len(envelope.recipients) < MAX_RECIPIENTS:
            envelope.recipients.append(address_text(recipient))
            transaction.raw_recipients.append(recipient[-MAX_ADDRESS_BYTES:])
        else:
            envelope.incomplete = True
        return NOREPLY

    def header(self, context: milter.Context, name: str, value: bytes) -> int:
        # Most callbacks are this one, so it avoids further calls.
        session: Session | None = context.getpriv()
        transaction = (session and session.transaction) or self._transaction(context)
        if name.startswith(("X-", "x-", "Delivered-To")):
            transaction.incoming_headers.note(name, value)
        elif transaction.route.hops_to_read and name == "Received":
            transaction.route.note_received(value)
        transaction.head += transaction.header_format % (name.encode(), value)
        if len(transaction.head) > HEAD_BUFFER_BYTES:
            transaction.feed_head()
        return NOREPLY

    def end_of_headers(self, context: milter.Context) -> int:
        # Were this step waived, libmilter would never answer a message that has no headers.
        transaction = self._transaction(context)
        if transaction.envelope.client in LOOPBACK and SENDMAIL_SUBMISSION.match(transaction.head):
            transaction.envelope.local = True
        transaction.feed_head(b"\n")
        return NOREPLY

    def body(self, context: milter.Context, chunk: bytes) -> int:
        transaction = self._transaction(context)
        transaction.feed(chunk)
        transaction.route.body.update(chunk)
        return NOREPLY

    def end_of_message(self, context: milter.Context) -> int:
        session = self._session(context)
        transaction, queue_id = self._transaction(context), macro(context, "i")
        try:
            self._pipeline.kept.check_ticket(transaction)
            earlier = not transaction.envelope.release and self._reinjections.recognise(transaction.route)
            if isinstance(earlier, FirstPass):
                self._restore_headers(context, transaction, earlier, queue_id)
                return milter.CONTINUE
            transaction.envelope.reinjected = earlier
            is_probe = session.service == PROBE_SERVICE
            result = self._pipeline.process(transaction, queue_id, is_probe=is_probe)
            if is_probe and is_log_stalled():
                result.headers.append((STALLED_LOG_HEADER, "stalled"))
            if not is_probe and result.action not in (Action.REJECT, Action.TEMPFAIL) and not result.is_taken:
                self._reinjections.remember(result.record.queue_id, transaction.route, result.headers)
            return self._answer(context, transaction, result)
        except milter.error as error:
            # Most likely the mail server has gone. If not, it must not deliver a half-marked message.
            warn(f"{queue_id or 'NOQUEUE'}: the mail server did not accept the verdict: {error}")
            return milter.TEMPFAIL
        finally:
            session.transaction = None

    def _restore_headers(
        self, context: milter.Context, transaction: Transaction, earlier: FirstPass, queue_id: str
    ) -> None:
        headers = earlier.headers
        if transaction.incoming_headers.flagged and self._pipeline.settings.policy.follows_other_filter:
            headers = flagged_afterwards(headers)
        change = f" action={Action.TAG} rule={Rule.OTHER_FILTER}" * (headers != earlier.headers)
        log(f"{queue_id}: reinjected={earlier.queue_id}{change}")
        self._replace_headers(context, transaction, headers)

    def _answer(self, context: milter.Context, transaction: MilterTransaction, result: PipelineResult) -> int:
        action, reference = result.action, f"reference {result.record.queue_id}"
        if action is Action.REJECT:
            context.setreply("550", "5.7.1", f"Message refused as spam; if it is not, quote {reference}")
            return milter.REJECT
        if action is Action.TEMPFAIL:
            why = ACCOUNT_PAUSED if result.record.decision.rule is Rule.OUTGOING else NOT_CHECKED
            context.setreply("451", "4.7.1", f"{why}; {reference}")
            return milter.TEMPFAIL
        if result.is_taken:
            return milter.DISCARD
        self._replace_headers(context, transaction, result.headers)
        for address, raw in zip(transaction.envelope.recipients, transaction.raw_recipients, strict=True):
            if address in result.removed_recipients:
                context.delrcpt(raw.decode(errors="replace"))
        if action is Action.QUARANTINE:
            context.quarantine(f"spamodds: held as spam; {reference}")
        return milter.CONTINUE

    def _replace_headers(
        self, context: milter.Context, transaction: Transaction, headers: list[tuple[str, str]]
    ) -> None:
        for name, index in transaction.incoming_headers.to_remove(self._pipeline.settings.policy.shadow):
            context.chgheader(name, index, None)
        space = " " * self._session(context).exact_headers
        for name, value in headers:
            context.addheader(name, space + value, HEADER_POSITION)

    def abort(self, context: milter.Context) -> int:
        if session := context.getpriv():
            session.transaction = None
        return milter.CONTINUE

    def close(self, context: milter.Context) -> int:
        self.open.discard(context.getpriv())
        return milter.CONTINUE


def macro(context: milter.Context, name: str) -> str:
    try:
        return context.getsymval(name) or ""
    except UnicodeDecodeError:
        return "?"


def address_text(address: bytes) -> str:
    return canonical_address(address[-MAX_ADDRESS_BYTES:].decode(errors="replace"))
