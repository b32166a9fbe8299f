"""The verbs that ask for a verdict. No reply holds anything that was learned."""

import os
import tempfile

from spamodds.daemon.milter.session import Transaction
from spamodds.daemon.pipeline import Judgement, Pipeline
from spamodds.daemon.spamd.arrival import Arrival
from spamodds.daemon.spamd.wire import CHUNK_BYTES, MEGABYTE, Client, Request, success
from spamodds.errors import TemporaryError
from spamodds.policy.decision import Action, Envelope
from spamodds.settings.addresses import canonical_address

VERBS = ("CHECK", "SYMBOLS", "REPORT", "REPORT_IFSPAM", "PROCESS", "HEADERS")
MAX_USER_CHARS = 320


def score(client: Client, request: Request, judge: Pipeline) -> None:
    shadow = judge.settings.policy.shadow
    transaction = Transaction(envelope_of(request))
    folder = judge.settings.state if os.access(judge.settings.state, os.W_OK) else None
    with tempfile.SpooledTemporaryFile(MEGABYTE, dir=folder) as copy:
        arrival = Arrival(client.message(request), transaction)
        rewrites = request.verb in ("PROCESS", "HEADERS")
        arrival.read_head(copy.write if rewrites else discard, only_ours=shadow)
        arrival.read_body(copy.write if request.verb == "PROCESS" else discard)
        judgement = judge.judge(
            transaction.read,
            transaction.envelope,
            shadow=shadow,
            flagged_by_other=shadow and transaction.foreign.flagged,
        )
        if action_of(judgement) is Action.TEMPFAIL:
            raise TemporaryError(f"the message could not be checked; reference {judgement.record.queue_id}")
        if rewrites:
            text = arrival.separator + header_lines(judgement.headers, arrival.line_end)
        else:
            text = summary(request.verb, judgement)
        # Exim needs this header first, and takes any other for a part of the report.
        headers: dict[str, object] = {"Spam": verdict(judgement)}
        if rewrites or (request.verb != "CHECK" and request.version >= (1, 3)):
            headers["Content-length"] = len(text) + copy.tell()
        copy.seek(0)
        client.send(success(headers) + text + copy.read(CHUNK_BYTES))
        while chunk := copy.read(CHUNK_BYTES):
            client.send(chunk)


def discard(_: bytes) -> None:
    pass


def envelope_of(request: Request) -> Envelope:
    """The protocol has no envelope, but a user that is an address can stand for the recipient."""
    user = request.headers.get("user", "")[-MAX_USER_CHARS:]
    return Envelope(recipients=[canonical_address(user)] if "@" in user else [])


def action_of(judgement: Judgement) -> Action:
    return Action.ACCEPT if judgement.record.shadow else judgement.record.decision.action


def verdict(judgement: Judgement) -> str:
    """Some clients read the word and some compare the numbers, so the numbers must agree with it."""
    decision = judgement.record.decision
    log_odds, tag = decision.log_odds or 0.0, round(decision.thresholds.tag, 1)
    if action_of(judgement) is Action.ACCEPT:
        return f"False ; {min(log_odds, tag - 0.1):z.1f} / {tag:z.1f}"
    return f"True ; {max(log_odds, tag):z.1f} / {tag:z.1f}"


def summary(verb: str, judgement: Judgement) -> bytes:
    action = action_of(judgement)
    if verb == "SYMBOLS":
        return f"SPAMODDS_{action},SPAMODDS_{judgement.record.decision.rule}".upper().encode()
    if verb == "CHECK" or (verb == "REPORT_IFSPAM" and action is Action.ACCEPT):
        return b""
    # Only the client can refuse or hold the message, so the report asks it to.
    asked = [("X-Spam-Action", str(action))] if action in (Action.REJECT, Action.QUARANTINE) else []
    return header_lines([*judgement.headers, *asked, ("X-Spam-Reference", judgement.record.queue_id)], b"\n")


def header_lines(headers: list[tuple[str, str]], line_end: bytes) -> bytes:
    return b"".join(f"{name}: {value}".rstrip().encode() + line_end for name, value in headers)
