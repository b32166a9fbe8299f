"""`spamodds backup`: write a consistent, verified copy of the ledger."""

import argparse
import os
from pathlib import Path

from msgspec.structs import asdict

from spamodds.cli.output import print_json, print_warning
from spamodds.cli.priority import yield_to_mail
from spamodds.errors import UsageError
from spamodds.filter.maintenance import back_up
from spamodds.filter.trainer import Trainer
from spamodds.printable import printable
from spamodds.settings.schema import Settings
from spamodds.wording import counted


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="where to write it; it holds mail text")
    parser.add_argument("--json", action="store_true", help="print the totals as JSON")


def run(args: argparse.Namespace, settings: Settings) -> int:
    if str(args.file) == "-":
        raise UsageError("a backup is a database, which cannot be written to a pipe; name a file")
    yield_to_mail()
    with Trainer(settings) as trainer:
        done = back_up(trainer, args.file)
    name, size = printable(str(args.file)), args.file.stat().st_size
    if args.json:
        print_json({"file": name, "bytes": size} | asdict(done))
    else:
        print(f"Wrote {done.spam:,} spam and {done.ham:,} ham to {name} ({size / 1e6:,.1f} MB).")
    if done.earlier_backup:
        print_warning(
            "the earlier backup has learning that this ledger lacks, or cannot be read. "
            f"It is kept as {done.earlier_backup}"
        )
    if done.waiting_reports:
        waiting = counted(done.waiting_reports, "waiting report")
        print_warning(f"the backup lacks {waiting}, which the ledger could not take yet")
    return os.EX_OK
