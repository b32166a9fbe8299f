"""`spamodds search`: find out what happened to a message."""

import argparse
import math
import os
import sys
from itertools import islice

from spamodds.cli.dates import past_moment, period_end
from spamodds.cli.decisions import as_plain, print_warnings
from spamodds.cli.output import first_and_more, print_json, table
from spamodds.decisions.index.reader import DecisionIndex
from spamodds.decisions.search import Found, Query, all_matching
from spamodds.decisions.sentences import outcome
from spamodds.decisions.totals import OUTCOMES
from spamodds.errors import UsageError
from spamodds.policy.decision import Action
from spamodds.settings.schema import Settings
from spamodds.wording import local_time, score_text

TABLE_ROWS, PAGE_SIZE = 50, 1000
# Also as the results spell them.
ACTIONS = {name: action for action, word in OUTCOMES.items() for name in (action.value, word)} | {
    "accepted": Action.ACCEPT,
    "rejected": Action.REJECT,
    "refuse": Action.REJECT,
}


def actions(text: str) -> list[Action]:
    try:
        return [ACTIONS[name.strip()] for name in text.lower().split(",")]
    except KeyError:
        raise argparse.ArgumentTypeError(f"{text!r} is not one of {', '.join(Action)}") from None


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("text", nargs="?", default="", metavar="TEXT", help="any address, domain, login or ID, or a part")
    add("--from", dest="sender", default="", metavar="X", help="the From address or the envelope sender")
    add("--to", dest="recipient", default="", metavar="X", help="a recipient")
    add("--domain", default="", metavar="DOMAIN", help="the domain of a sender or a recipient")
    add("--login", default="", metavar="NAME", help="the login that sent it")
    add("--subject", default="", metavar="TEXT", help="part of the subject; needs decisions.subjects")
    add("--since", type=past_moment, default=0, metavar="DATE", help="such as 2026-03-14, monday or 2h")
    add("--until", type=period_end, default=math.inf, metavar="DATE", help="a day alone is included")
    add("--action", type=actions, action="extend", default=[], help=f"{', '.join(Action)}; may be repeated")
    add("--min-score", type=float, metavar="SCORE", help="at least these log-odds")
    add("--max-score", type=float, metavar="SCORE", help="at most these log-odds")
    add("--limit", type=int, metavar="N", help=f"0 for all (default: {TABLE_ROWS}, or all with --json)")
    add("--json", action="store_true", help="print a JSON object a decision")


def run(args: argparse.Namespace, settings: Settings) -> int:
    limit = TABLE_ROWS * (not args.json) if args.limit is None else args.limit
    if not 0 <= limit < 1 << 31:
        raise UsageError("--limit takes a number of decisions, or 0 for all")
    texts = args.text, args.sender, args.recipient, args.domain, args.login, args.subject
    query = Query(*texts, args.since, args.until, tuple(args.action), args.min_score, args.max_score)
    with DecisionIndex(settings) as index:
        matching = all_matching(index, query, min(PAGE_SIZE, limit + 1) if limit else PAGE_SIZE)
        shown = islice(matching, limit or None)
        if args.json:
            for found in shown:
                print_json(as_plain(found))
        elif rows := [*map(row, shown)]:
            print_table(rows, with_host=settings.ledger is not None)
        else:
            print(nothing_found(query, settings))
        if next(matching, None):
            print("There are older matches; narrow the search, or use --limit 0.", file=sys.stderr)
    print_warnings(index)
    return os.EX_OK


def row(found: Found) -> dict[str, str]:
    record = found.record
    return {
        "TIME": local_time(record.time),
        "QUEUE ID": record.queue_id,
        "HOST": found.host,
        "OUTCOME": outcome(record),
        "SCORE": score_text(record.decision.log_odds),
        "FROM": record.author or record.sender,
        "TO": first_and_more(record.recipients),
        "LOGIN": record.login,
        "KEPT AS": record.kept_id,
        "SUBJECT": record.subject,
    }


def print_table(rows: list[dict[str, str]], with_host: bool) -> None:
    names = [name for name in rows[0] if any(each[name] for each in rows) and (with_host or name != "HOST")]
    print(table([names, *([each[name] for name in names] for each in rows)]))
    if sys.stdout.isatty():
        print("\n`spamodds explain --queue-id ID` says why.")


def nothing_found(query: Query, settings: Settings) -> str:
    if not settings.decisions.enabled:
        return "No decision matches. New ones are not recorded, because decisions.enabled is off."
    if query.subject and not settings.decisions.subjects:
        return "No decision matches. Subjects are not recorded, because decisions.subjects is off."
    return (
        f"No decision of the last {settings.decisions.keep_days:g} days matches. "
        "For a part of an address, use * as in 'acme.co*'.\n"
        "Mail that the mail server turned away before the filter saw it is only in that server's log."
    )
