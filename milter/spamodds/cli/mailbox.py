"""`learn --mailbox`: its arguments, and its plan in words."""

import argparse
import getpass
import os
import sys
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, nullcontext, suppress
from pathlib import Path
from typing import Any

from spamodds.clock import DAY
from spamodds.errors import NoInputError, UsageError
from spamodds.label import Label
from spamodds.printable import printable
from spamodds.sources.account.maildir import open_maildir
from spamodds.sources.account.plan import FolderPlan, make_plan
from spamodds.sources.account.roles import FolderRole
from spamodds.sources.account.store import MailStore

PASSWORD_VARIABLE = "SPAMODDS_IMAP_PASSWORD"
WHAT_IS_STORED = (
    "The ledger will store each message's headers and text, but no attachment contents. "
    "`spamodds forget` erases a message. The mailbox is only read."
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("a whole mailbox, labelled by folder")
    group.add_argument(
        "--mailbox",
        nargs="+",
        action="extend",
        metavar="PLACE",
        help="a Maildir++ tree, or imaps://USER@HOST[:PORT]",
    )
    group.add_argument("--dry-run", action="store_true", help="show the plan and learn nothing")
    for option, effect in (("spam", "is spam"), ("ham", "is ham"), ("skip", "is not learned")):
        group.add_argument(
            f"--{option}-folder", action="append", default=[], metavar="NAME", help=f"this folder {effect}"
        )
    group.add_argument(
        "--recent-days", type=float, default=2, metavar="DAYS", help="leave out newer inbox mail (default: 2)"
    )
    group.add_argument(
        "--password-file", type=Path, metavar="FILE", help=f"else ${PASSWORD_VARIABLE}, else a prompt"
    )
    # Without this, argparse would take --password for --password-file and show the password in an error.
    group.add_argument("--password", type=refuse_password, help=argparse.SUPPRESS)
    group.add_argument("--ca-file", metavar="FILE", help="trust these certificates instead of the system's")


def refuse_password(_: str) -> None:
    raise argparse.ArgumentTypeError("other users can see a command line; use --password-file")


def check_arguments(args: argparse.Namespace) -> None:
    if not args.mailbox:
        if args.dry_run:
            raise UsageError(
                "--dry-run shows the plan for a --mailbox; `spamodds undo --last` reverts any run"
            )
        if args.spam_folder or args.ham_folder or args.skip_folder:
            raise UsageError("--spam-folder, --ham-folder and --skip-folder only work with --mailbox")
    elif args.sources:
        raise UsageError("--mailbox labels mail by its folder; learn other sources in a run of their own")
    servers = {place.rpartition("@")[2].lower() for place in args.mailbox or () if "://" in place}
    if len(servers) > 1 and (args.password_file or PASSWORD_VARIABLE in os.environ):
        raise UsageError("one password would go to several servers; learn each server in a run of its own")


def plan_for(store: MailStore, args: argparse.Namespace) -> list[FolderPlan]:
    asked = {
        FolderRole.KEPT: args.ham_folder,
        FolderRole.JUNK: args.spam_folder,
        FolderRole.SKIPPED: args.skip_folder,
    }
    chosen = {name: role for role, names in asked.items() for name in names}
    return make_plan(store, chosen, time.time() - args.recent_days * DAY)


def open_store(place: str, args: argparse.Namespace) -> AbstractContextManager[MailStore]:
    if "://" in place:
        from spamodds.sources.account.imap import Imap
        from spamodds.sources.account.login import ImapAddress, log_in

        address = ImapAddress.parse(place)
        secret = password(args.password_file, str(address))
        return closing(Imap(str(address), lambda: log_in(address, secret, args.ca_file)))
    return nullcontext(open_maildir(place))


def password(file: Path | None, account: str) -> str:
    if file:
        try:
            return file.read_text("utf-8-sig", "replace").partition("\n")[0]
        except OSError as error:
            raise NoInputError(f"cannot read the password file: {error.strerror}") from error
    if PASSWORD_VARIABLE in os.environ:
        return os.environ[PASSWORD_VARIABLE]
    if sys.stdin.isatty():
        with suppress(EOFError):
            return getpass.getpass(f"Password for {account}: ")
    raise UsageError(f"no password for {account}: use --password-file or set {PASSWORD_VARIABLE}")


def plan_lines(source: str, plans: list[FolderPlan]) -> Iterator[str]:
    spam, ham = (
        sum(len(plan.to_learn) for plan in plans if plan.role.label == label)
        for label in (Label.SPAM, Label.HAM)
    )
    width = min(40, max((len(plan.folder.name) for plan in plans), default=0))
    folders = [f"  {plan.folder.name:{width}}  {summary(plan)}" for plan in plans]
    return map(printable, [f"{source}: {spam:,} spam and {ham:,} ham", *folders, WHAT_IS_STORED])


def plan_json(source: str, plans: list[FolderPlan]) -> dict[str, Any]:
    folders = [
        {
            "name": printable(plan.folder.name),
            "role": plan.role.name.lower(),
            "label": plan.role.label,
            "messages": len(plan.to_learn),
            "left_out": dict(plan.left_out),
        }
        for plan in plans
    ]
    return {"source": printable(source), "folders": folders, "stored": WHAT_IS_STORED}


def summary(plan: FolderPlan) -> str:
    if plan.problem:
        return f"unreadable: {plan.problem.reason}"
    if not plan.role.label:
        return f"nothing ({plan.role})"
    left_out = ", ".join(f"{count:,} {reason}" for reason, count in plan.left_out.items())
    return f"{len(plan.to_learn):,} {plan.role.label}" + (f" (left out: {left_out})" if left_out else "")
