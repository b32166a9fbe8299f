"""The part of `explain` that shows a decision as the daemon made it."""

import argparse
import os
import textwrap

import msgspec

from spamodds.cli.output import print_json, print_warning
from spamodds.decisions.index.reader import DecisionIndex
from spamodds.decisions.records import MAX_RECIPIENTS, Record
from spamodds.decisions.search import Found, decisions_named
from spamodds.decisions.sentences import DOWNGRADE_REASONS, Share, explain_decision, reason
from spamodds.errors import NoInputError
from spamodds.printable import printable
from spamodds.settings.schema import Settings
from spamodds.wording import local_time, score_text

WIDTH = 100


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_mutually_exclusive_group()
    group.add_argument(
        "--queue-id", metavar="ID", help="show the decision made on this queue ID, or a rejection's reference"
    )
    group.add_argument("--message-id", metavar="ID", help="show the decisions made on this Message-ID")


def wanted(args: argparse.Namespace) -> bool:
    return args.queue_id is not None or args.message_id is not None


def run(args: argparse.Namespace, settings: Settings) -> int:
    name = args.message_id if args.queue_id is None else args.queue_id
    with DecisionIndex(settings) as index:
        found = decisions_named(index, name)
    print_warnings(index)
    if not found:
        kept = f"they are kept for {settings.decisions.keep_days:g} days"
        why = kept if settings.decisions.enabled else "decisions.enabled is off"
        raise NoInputError(f"no decision is recorded for {name.strip()}; {why}")
    if args.json:
        print_json([*map(as_plain, found)])
    else:
        texts = (lines(each.record, each.host * (settings.ledger is not None)) for each in found)
        print("\n\n".join("\n".join(map(printable, text)) for text in texts))
    return os.EX_OK


def print_warnings(index: DecisionIndex) -> None:
    for warning in index.warnings:
        print_warning(warning)


def as_plain(found: Found) -> dict[str, object]:
    """One flat object, with the fields that the stored form leaves out."""
    fields = msgspec.structs.asdict(found.record)
    more = {"host": found.host, "explanation": explain_decision(found.record).sentences}
    return msgspec.structs.asdict(fields.pop("decision")) | fields | more


def lines(record: Record, host: str) -> list[str]:
    decision = record.decision
    thresholds = msgspec.structs.asdict(decision.thresholds)
    rows = {
        "Queue ID": record.queue_id,
        "Time": local_time(record.time),
        "Host": host,
        "Message-ID": record.message_id and f"<{record.message_id}>",
        "Client": record.client,
        "Login": record.login,
        "Sender": record.sender,
        "From": record.author,
        "Subject": record.subject,
        "Recipients": ", ".join(record.recipients) + " ..." * (len(record.recipients) >= MAX_RECIPIENTS),
        "Score": score_text(decision.log_odds, ""),
        "Thresholds": ", ".join(
            f"{name} {score:g}" for name, score in thresholds.items() if score is not None
        ),
        "Action": f"none in shadow mode; would {decision.action}" if record.shadow else decision.action,
        "Rule": f"{decision.rule}: {reason(decision)}",
        "Entry": decision.entry,
        "Not refused": DOWNGRADE_REASONS.get(decision.spared_by, decision.spared_by),
        "Kept as": record.kept_id,
        "Denied for": ", ".join(decision.removed_recipients),
        "Other filter": record.shadow and ("spam" if record.flagged_by_other else "did not flag it"),
        "Limits hit": ", ".join(record.limits),
    }
    account = explain_decision(record)
    facts = [f"{name + ':':<14}{value}" for name, value in rows.items() if value]
    return [*facts, "", *paragraph(account.sentences), *share_lines(account.shares, decision.log_odds)]


def paragraph(sentences: list[str]) -> list[str]:
    return textwrap.wrap(
        printable(" ".join(sentences)), WIDTH, break_on_hyphens=False, break_long_words=False
    )


def share_lines(shares: list[Share], total: float | None) -> list[str]:
    text = []
    for title, is_evidence in (("Evidence, in log-odds:", True), ("Not from the message:", False)):
        if some := [each for each in shares if each.is_evidence is is_evidence]:
            text += ["", title, *(f"  {each.log_odds:+z7.2f}  {each.name:<16}{each.title}" for each in some)]
    return [*text, "", f"  {total:+z7.2f}  total"] if text and total is not None else text
