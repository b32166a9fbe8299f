"""The part of `explain` that shows a decision as the daemon made it."""

import argparse
import os

import msgspec

from spamodds.cli.wording import print_json
from spamodds.decisions.records import MAX_RECIPIENTS, Record, Records
from spamodds.decisions.summary import local_time
from spamodds.errors import NoInputError
from spamodds.policy.decision import Action, Decision, Rule
from spamodds.printable import printable
from spamodds.settings.schema import Settings

REASONS = {
    Rule.RELEASE: "an administrator released it from the kept mail",
    Rule.OUTGOING: "outgoing mail passes whatever its score",
    Rule.ALLOW: "it is on the allow list",
    Rule.DENY: "it is on the deny list",
    Rule.GTUBE: "it holds the GTUBE test string",
    Rule.ERROR: "scoring failed, as the log says under this queue ID",
    Rule.TASTE: "users have moved mail from this sender into or out of Junk",
    Rule.ANSWER: "it answers a message that the recipient sent to its From address",
    Rule.UNTRAINED: "too little mail had been learned",
}
DOWNGRADE_REASONS = {
    "local": "it did not come over SMTP, so refusing it would have made a bounce",
    "reinjected": "a content filter handed it back, so refusing it would have made a bounce",
    "taste": "a user has rescued mail from this sender",
    "relay": "it came from policy.relay_networks, so refusing it would have made a bounce",
    "correspondent": "the recipient has written to its From address",
    "recipients": "the settings of some recipients ask for a milder action",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_mutually_exclusive_group()
    group.add_argument(
        "--queue-id", metavar="ID", help="show the decision made on this queue ID, or a rejection's reference"
    )
    group.add_argument("--message-id", metavar="ID", help="show the decisions made on this Message-ID")


def wanted(args: argparse.Namespace) -> bool:
    return args.queue_id is not None or args.message_id is not None


def run(args: argparse.Namespace, settings: Settings) -> int:
    records = find(args, settings)
    if args.json:
        print_json([as_plain(record) for record in records])
    else:
        print("\n\n".join("\n".join(map(printable, lines(record))) for record in records))
    return os.EX_OK


def find(args: argparse.Namespace, settings: Settings) -> list[Record]:
    if args.queue_id is not None:
        # As it is copied from a log line, or from the mailq listing.
        name = printable(args.queue_id).strip().rstrip(":*!")
        records = Records(settings).with_queue_id(name) or Records(settings).with_queue_id(name.upper())
    else:
        name = args.message_id
        records = Records(settings).with_message_id(name)
    if records:
        return records
    kept = f"each host keeps its own, for {settings.decisions.keep_days:g} days"
    why = kept if settings.decisions.enabled else "decisions.enabled is off"
    raise NoInputError(f"no decision is recorded for {name}; {why}")


def as_plain(record: Record) -> dict[str, object]:
    """One flat object, with the fields that the stored form leaves out."""
    fields = msgspec.structs.asdict(record)
    return msgspec.structs.asdict(fields.pop("decision")) | fields


def lines(record: Record) -> list[str]:
    decision = record.decision
    thresholds = msgspec.structs.asdict(decision.thresholds)
    rows = {
        "Queue ID": record.queue_id,
        "Time": local_time(record.time),
        "Message-ID": record.message_id and f"<{record.message_id}>",
        "Client": record.client,
        "Login": record.login,
        "Sender": record.sender,
        "Recipients": ", ".join(record.recipients) + " ..." * (len(record.recipients) >= MAX_RECIPIENTS),
        "Score": "" if decision.log_odds is None else f"{decision.log_odds:z.2f}",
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
    text = [f"{name + ':':<14}{value}" for name, value in rows.items() if value]
    if record.evidence:
        text.append("Evidence, in log-odds:")
        strongest = sorted(record.evidence.items(), key=lambda item: -abs(item[1]))
        text += [f"  {share:+z7.2f}  {field}" for field, share in strongest]
    return text


def reason(decision: Decision) -> str:
    if (decision.rule, decision.action) == (Rule.OUTGOING, Action.TEMPFAIL):
        return "its login had sent a burst of spam; see `spamodds bursts`"
    if (decision.rule, decision.action) == (Rule.RELEASE, Action.REJECT):
        return "this release was interrupted, and a later one took its place"
    if decision.rule in REASONS:
        return REASONS[decision.rule]
    if decision.action is Action.ACCEPT:
        return "the score is below the tag threshold"
    return f"the score reached the {decision.action} threshold"
