"""The verbs that ask for a verdict. No reply holds any text that was learned."""

import os
import re
import tempfile

from spamodds.daemon.delivery import QUESTION_HEADER, CopyVerdict
from spamodds.daemon.pipeline import Pipeline, PipelineResult
from spamodds.daemon.spamd.raw_message import RawMessage
from spamodds.daemon.spamd.wire import CHUNK_BYTES, MEGABYTE, Request, SpamdConnection, success
from spamodds.daemon.transaction import Transaction
from spamodds.errors import TemporaryError
from spamodds.label import Label
from spamodds.policy.decision import Action, Envelope
from spamodds.settings.addresses import canonical_user
from spamodds.sources.stream import peek

VERBS = ("CHECK", "SYMBOLS", "REPORT", "REPORT_IFSPAM", "PROCESS", "HEADERS")
# Only the replies to these can ask the client to refuse or quarantine the message.
ACTING_VERBS = ("SYMBOLS", "REPORT", "REPORT_IFSPAM")
MAX_USER_CHARS = 320
# Delivery asks for a user's verdict with this header alone, which no message from a mail server can be.
QUESTION = re.compile(rb"%s: ([!-~]{1,100})\s*" % QUESTION_HEADER.encode())


def score(client: SpamdConnection, request: Request, pipeline: Pipeline) -> None:
    opening, chunks = peek(client.message(request))
    if request.verb == "SYMBOLS" and (question := QUESTION.fullmatch(opening)):
        send_copy_verdict(client, pipeline.questions.answer(question[1].decode(), user_of(request)))
        return
    transaction = Transaction(envelope_of(request))
    transaction.raw_recipients = [
        address.encode(errors="replace") for address in transaction.envelope.recipients
    ]
    if request.verb in ACTING_VERBS:
        transaction.copy = pipeline.new_copy(transaction.envelope)
    folder = pipeline.settings.state if os.access(pipeline.settings.state, os.W_OK) else None
    with tempfile.SpooledTemporaryFile(MEGABYTE, dir=folder) as copy:
        raw = RawMessage(chunks, transaction)
        rewrites = request.verb in ("PROCESS", "HEADERS")
        raw.read_head(copy.write if rewrites else discard, only_ours=pipeline.settings.policy.shadow)
        raw.read_body(copy.write if request.verb == "PROCESS" else discard)
        pipeline.kept.check_ticket(transaction)
        result = pipeline.process(transaction)
        if result.action is Action.TEMPFAIL:
            raise TemporaryError(f"the message could not be checked; reference {result.record.queue_id}")
        if rewrites:
            text = raw.separator + header_lines(result.headers, raw.line_end)
        else:
            text = summary(request.verb, result)
        # Exim needs this header first, and takes any other for a part of the report.
        headers: dict[str, object] = {"Spam": verdict(result)}
        if rewrites or (request.verb != "CHECK" and request.version >= (1, 3)):
            headers["Content-length"] = len(text) + copy.tell()
        copy.seek(0)
        client.send(success(headers) + text + copy.read(CHUNK_BYTES))
        while chunk := copy.read(CHUNK_BYTES):
            client.send(chunk)


def send_copy_verdict(client: SpamdConnection, own: CopyVerdict | None) -> None:
    text = f"{own.label},{own.rule}".encode() if own else b""
    spam = "True ; 1.0 / 0.5" if own and own.label is Label.SPAM else "False ; 0.0 / 0.5"
    client.send(success({"Spam": spam, "Content-length": len(text)}) + text)


def discard(_: bytes) -> None:
    pass


def user_of(request: Request) -> str:
    return canonical_user(request.headers.get("user", "")[-MAX_USER_CHARS:])


def envelope_of(request: Request) -> Envelope:
    """The protocol has no envelope, but a user that is an address can stand for the recipient."""
    user = user_of(request)
    return Envelope(recipients=[user]) if "@" in user else Envelope(user=user)


def verdict(result: PipelineResult) -> str:
    """Some clients read the word and some compare the numbers, so the numbers must agree with it."""
    decision = result.record.decision
    log_odds, tag = decision.log_odds or 0.0, round(decision.thresholds.tag, 1)
    if result.action is Action.ACCEPT:
        return f"False ; {min(log_odds, tag - 0.1):z.1f} / {tag:z.1f}"
    return f"True ; {max(log_odds, tag):z.1f} / {tag:z.1f}"


def summary(verb: str, result: PipelineResult) -> bytes:
    action = result.action
    if verb == "SYMBOLS":
        return f"SPAMODDS_{action},SPAMODDS_{result.record.decision.rule}".upper().encode()
    if verb == "CHECK" or (verb == "REPORT_IFSPAM" and action is Action.ACCEPT):
        return b""
    # Only the client can refuse or hold the message, so the report asks it to.
    asked = [("X-Spam-Action", str(action))] if action in (Action.REJECT, Action.QUARANTINE) else []
    if result.is_taken:
        asked.append(("X-Spam-Kept", result.record.kept_id))
    return header_lines([*result.headers, *asked, ("X-Spam-Reference", result.record.queue_id)], b"\n")


def header_lines(headers: list[tuple[str, str]], line_end: bytes) -> bytes:
    return b"".join(f"{name}: {value}".rstrip().encode() + line_end for name, value in headers)
