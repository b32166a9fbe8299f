"""`spamodds review`: label the few messages that would teach the most."""

import argparse
import os

from spamodds.cli.batches import user_name
from spamodds.cli.message_text import message_fields, message_lines
from spamodds.cli.output import print_json, table
from spamodds.errors import UsageError
from spamodds.filter.review import Offer, OfferReason, label_offer, offers, read_offer, waiting_for
from spamodds.filter.trainer import Trainer
from spamodds.label import Label
from spamodds.ledger.records import Outcome
from spamodds.printable import printable
from spamodds.settings.schema import Settings
from spamodds.wording import local_time, score_text

MAX_OFFERS = 1000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--limit", type=int, default=10, metavar="N", help="how many to offer (default: 10)")
    parser.add_argument("--show", metavar="ID", help="show this message as text")
    for label in Label:
        parser.add_argument(
            f"--{label}", nargs="+", action="extend", default=[], metavar="ID", help=f"learn these as {label}"
        )
    parser.add_argument("--json", action="store_true", help="print the result as JSON")


def run(args: argparse.Namespace, settings: Settings) -> int:
    if not 1 <= args.limit <= MAX_OFFERS:
        raise UsageError(f"--limit takes a number of messages from 1 to {MAX_OFFERS}")
    if args.show is not None and (args.spam or args.ham):
        raise UsageError("give either --show or labels, not both")
    if both := set(args.spam) & set(args.ham):
        raise UsageError(f"{', '.join(sorted(both))} cannot be both spam and ham")
    with Trainer(settings) as trainer:
        if args.show is not None:
            message = read_offer(trainer, args.show)
            if args.json:
                print_json(message_fields(message))
            else:
                print(*message_lines(message), sep="\n")
        elif args.spam or args.ham:
            for label in Label:
                for name in getattr(args, label):
                    label_one(trainer, name, label, args.json)
        elif args.json:
            print_json(offers(trainer, args.limit))
        else:
            show_offers(offers(trainer, args.limit), settings)
    return os.EX_OK


def label_one(trainer: Trainer, name: str, label: Label, as_json: bool) -> None:
    outcome, waiting = label_offer(trainer, name, label, user_name()), waiting_for(trainer, name)
    if as_json:
        print_json({"id": name, "label": label, "outcome": outcome, "waiting": waiting})
    elif outcome is Outcome.REFUSED:
        print(printable(f"{name} is the GTUBE test message, which is never learned."))
    elif label is Label.HAM and waiting:
        print(printable(f"Learned {name} as ham. To deliver it too, run `spamodds kept release {name}`."))
    else:
        print(printable(f"Learned {name} as {label}."))


def show_offers(found: list[Offer], settings: Settings) -> None:
    if found:
        print(table([("ID", "TIME", "SCORE", "WHY", "FROM", "SUBJECT"), *map(row, found)]))
        print("\nRead one with --show ID. Label them with --spam ID... and --ham ID...")
    elif settings.kept.borderline_per_day:
        print("There is nothing to review.")
    else:
        print("There is nothing to review. To review delivered mail too, set kept.borderline_per_day.")


def row(offer: Offer) -> tuple[str, ...]:
    why = {
        OfferReason.DOUBTFUL: "doubtful",
        OfferReason.MODEL: f"a user says {offer.label}",
        OfferReason.USERS: "users disagree",
    }
    return (
        offer.id,
        local_time(offer.time),
        score_text(offer.log_odds),
        why[offer.why],
        offer.author,
        offer.subject,
    )
