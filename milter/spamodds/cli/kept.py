"""`spamodds kept`: list, show, release and delete refused and quarantined mail."""

import argparse
import math
import os
import sys
from itertools import islice

from spamodds.cli.batches import user_name
from spamodds.cli.dates import past_moment, period_end
from spamodds.cli.main import add_global_arguments, fail
from spamodds.cli.message_text import message_fields, message_lines
from spamodds.cli.output import first_and_more, print_json, print_warning, table
from spamodds.decisions.kept.entry import KeptMessage, Reason
from spamodds.decisions.kept.store import KeptFilter, KeptMail
from spamodds.errors import SpamoddsError, UsageError
from spamodds.filter.release import Released, release
from spamodds.filter.trainer import Trainer
from spamodds.printable import printable
from spamodds.settings.schema import Settings
from spamodds.wording import local_time, score_text

ID_HELP = "an ID from `kept list`, a queue ID, or a refusal's reference"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", metavar="ACTION", required=True)

    def action(name: str, summary: str) -> argparse.ArgumentParser:
        added = actions.add_parser(name, help=summary, description=f"{summary.capitalize()}.")
        add_global_arguments(added, default=argparse.SUPPRESS)
        added.add_argument("--json", action="store_true", help="print the result as JSON")
        return added

    listing = action("list", "list kept mail, newest first")
    listing.add_argument("--from", dest="sender", default="", metavar="TEXT", help="in From or the sender")
    listing.add_argument("--to", dest="recipient", default="", metavar="TEXT", help="in a recipient")
    listing.add_argument("--since", type=past_moment, default=0, metavar="DATE", help="2026-03-14, monday")
    listing.add_argument(
        "--until", type=period_end, default=math.inf, metavar="DATE", help="a day is included"
    )
    listing.add_argument("--reason", type=Reason, choices=[*Reason], help="why it is kept")
    listing.add_argument("--all", action="store_true", help="also what has been released")
    listing.add_argument("--limit", type=int, default=50, metavar="N", help="0 for all (default: 50)")

    showing = action("show", "show a kept message as text")
    showing.add_argument("id", metavar="ID", help=ID_HELP)
    showing.add_argument("--raw", action="store_true", help="print the original, for a file or a pipe")

    releasing = action("release", "deliver kept messages, and learn them as ham")
    releasing.add_argument("ids", nargs="+", metavar="ID", help=ID_HELP)
    releasing.add_argument(
        "--to", action="append", default=[], metavar="ADDRESS", help="only this recipient; may be repeated"
    )
    releasing.add_argument("--no-learn", action="store_true", help="do not learn them as ham")
    releasing.add_argument("--again", action="store_true", help="repeat a release that is unconfirmed")

    action("delete", "delete kept messages").add_argument("ids", nargs="+", metavar="ID", help=ID_HELP)


def run(args: argparse.Namespace, settings: Settings) -> int:
    if args.action in ("list", "show"):
        (show_list if args.action == "list" else show_message)(args, settings)
        return os.EX_OK
    status = os.EX_OK
    for name in args.ids:
        try:
            status = (release_one if args.action == "release" else delete_one)(name, args, settings) or status
        except SpamoddsError as error:
            status = fail(error, error.status)
    return status


def show_list(args: argparse.Namespace, settings: Settings) -> None:
    if not 0 <= args.limit < 1 << 31:
        raise UsageError("--limit takes a number of messages, or 0 for all")
    wanted = KeptFilter(args.sender, args.recipient, args.since, args.until, args.reason, args.all)
    found = [*islice(KeptMail(settings).messages(wanted), args.limit + 1 if args.limit else None)]
    shown = found[: args.limit or None]
    if args.json:
        print_json(shown)
    elif shown:
        print(table([("ID", "TIME", "STATE", "SCORE", "FROM", "TO", "SUBJECT"), *map(row, shown)]))
    elif wanted != KeptFilter():
        print("No kept message matches.")
    elif settings.may_keep_mail:
        print("No kept mail is waiting.")
    elif settings.kept.enabled:
        print("No mail is kept, because these settings refuse and quarantine none.")
    else:
        print("No mail is kept, because kept.enabled is off.")
    if len(found) > len(shown):
        print("There are older messages; --limit 0 lists them all.", file=sys.stderr)


def row(message: KeptMessage) -> tuple[str, ...]:
    to = first_and_more(message.waiting or message.recipients or ["(unknown)"])
    start = message.id, local_time(message.time), message.state, score_text(message.log_odds)
    return *start, message.author or message.sender, to, message.subject


def show_message(args: argparse.Namespace, settings: Settings) -> None:
    store = KeptMail(settings)
    if args.raw:
        for block in store.original(args.id):
            if sys.stdout.isatty():
                print(*map(printable, block.decode(errors="replace").expandtabs().splitlines()), sep="\n")
            else:
                sys.stdout.buffer.write(block)
        return
    kept = store.get(args.id)
    message = store.read(kept.id)
    if args.json:
        print_json({"kept": kept, **message_fields(message)})
        return
    rows = [
        ("ID", kept.id),
        ("Queue ID", kept.queue_id),
        ("Kept", f"{local_time(kept.time)}, {kept.reason}, {kept.size:,} bytes"),
        ("Score", score_text(kept.log_odds)),
        ("Client", kept.client),
        ("Sender", kept.sender),
        ("Recipients", ", ".join(kept.recipients)),
        ("Denied for", ", ".join(kept.denied)),
        *(
            (
                "Released" if each.confirmed else "Unconfirmed",
                f"{local_time(each.time)} by {each.by} to {', '.join(each.recipients)}",
            )
            for each in kept.releases
        ),
    ]
    print(*message_lines(message, rows), sep="\n")


def release_one(name: str, args: argparse.Namespace, settings: Settings) -> int:
    recipients = [to for given in args.to for to in given.replace(",", " ").split()]
    if args.to and not recipients:
        raise UsageError("--to needs an address")
    with Trainer(settings) as trainer:
        result = release(trainer, name, user_name(), recipients, again=args.again, learn=not args.no_learn)
    kept_id = result.message.id
    if args.json:
        print_json(result)
    else:
        learned = " It is learned as ham." if result.learned else ""
        if result.already:
            print(printable(f"{kept_id} was already released to {', '.join(result.already)}."))
        if result.sent:
            print(printable(f"Released {kept_id} to {', '.join(result.sent)}.{learned}"))
    for problem in problems(result):
        print_warning(f"{kept_id}: {problem}")
    return os.EX_TEMPFAIL if result.refused or result.unconfirmed or result.learning_problem else os.EX_OK


def problems(result: Released) -> list[str]:
    found = [f"the mail server refused {to}: {answer}" for to, answer in result.refused.items()]
    if result.unconfirmed:
        found.append(
            f"the mail server was given the copy for {', '.join(result.unconfirmed)}, and has most likely "
            "delivered it, but its answer was lost. If its log says otherwise, release it with --again"
        )
    if result.learning_problem:
        found.append(f"it is not learned yet: {result.learning_problem}. To learn it, repeat this command")
    if result.bypassed_filter:
        found.append(
            "the mail server did not show the release to this host's filter, so an interrupted release "
            "could be delivered twice. Set kept.smtp_port to a port that uses the filter"
        )
    return found


def delete_one(name: str, args: argparse.Namespace, settings: Settings) -> int:
    store = KeptMail(settings)
    store.delete(kept_id := store.find(name).id)
    if args.json:
        print_json({"deleted": kept_id})
    else:
        print(f"Deleted {kept_id}.")
    return os.EX_OK
