"""`spamodds status`: what is learned, and how the filter is doing."""

import argparse
import os
import time
from collections.abc import Iterator

import msgspec

from spamodds.cli.output import print_json, readiness
from spamodds.decisions.recent import recent_verdicts
from spamodds.decisions.shadow import shadow_report
from spamodds.filter.status import Status
from spamodds.filter.trainer import Trainer
from spamodds.printable import printable
from spamodds.settings.schema import Settings
from spamodds.wording import counted, local_time

LOPSIDED = 10
SECONDS = {"day": 86400, "hour": 3600, "minute": 60, "second": 1}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--shadow", action="store_true", help="print the full shadow-mode report instead")
    parser.add_argument("--json", action="store_true", help="print it as JSON")


def run(args: argparse.Namespace, settings: Settings) -> int:
    if args.shadow:
        report = shadow_report(settings)
        if args.json:
            print_json(report)
        else:
            print(*report.lines(), sep="\n")
        return os.EX_OK
    with Trainer(settings) as trainer:
        status = trainer.status()
    recent = recent_verdicts(settings)
    if args.json:
        print_json(msgspec.structs.asdict(status) | {"recent": recent})
    else:
        print(*(printable(f"{name + ':':<15}{text}") for name, text in describe(status)), sep="\n")
        print(*recent.lines(), sep="\n")
    # A shared ledger that is down stops no mail, and showing that is this command's success.
    return os.EX_DATAERR if status.ledger_problem and settings.ledger is None else os.EX_OK


def describe(status: Status) -> Iterator[tuple[str, str]]:
    if status.model_problem:
        yield "State", f"{status.model_problem}. Fix: start the daemon or run `spamodds rebuild`"
    else:
        yield "State", readiness(status.spam, status.ham, status.min_messages_per_class)
        yield "Learned", f"{status.spam:,} spam, {status.ham:,} ham{balance(status.spam, status.ham)}"
    if status.model_time:
        size = f"about {status.tokens:,} tokens, {status.model_bytes / 1e6:,.1f} MB"
        lag = f", {counted(status.behind, 'change')} behind the ledger" if status.behind else ""
        yield "Model", f"{size}, written {moment(status.model_time)}{lag}"
    if status.ledger_problem:
        yield "Ledger", status.ledger_problem
    else:
        yield "Ledger", f"{status.ledger}, {status.ledger_bytes / 1e6:,.1f} MB"
        yield "Last learning", moment(status.last_learned) if status.last_learned else "never"
        yield "Corrections", f"{status.corrections_spam:,} to spam, {status.corrections_ham:,} to ham"
    if status.spooled:
        yield "Waiting", f"{counted(status.spooled, 'report')}, kept until the ledger is reachable again"


def balance(spam: int, ham: int) -> str:
    if not spam + ham:
        return ""
    advice = (
        f"; learn more {'spam' if spam < ham else 'ham'}"
        if max(spam, ham) > LOPSIDED * min(spam, ham)
        else ""
    )
    return f" ({spam / (spam + ham):.0%} spam{advice})"


def moment(seconds: float) -> str:
    age = max(0, time.time() - seconds)
    unit = next((unit for unit in SECONDS if age >= SECONDS[unit]), "second")
    return f"{local_time(seconds)} ({counted(int(age // SECONDS[unit]), unit)} ago)"
