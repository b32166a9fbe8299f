"""`learn --mailbox`: its arguments, its plan, and its place between runs."""

import argparse
import getpass
import hashlib
import os
import sys
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from spamodds.errors import NoInputError, UsageError
from spamodds.label import Label
from spamodds.printable import printable
from spamodds.settings.schema import Settings
from spamodds.sources import Entry
from spamodds.state import StateFolder

if TYPE_CHECKING:
    from spamodds.sources.account.plan import FolderPlan
    from spamodds.sources.account.store import Store

PASSWORD_VARIABLE = "SPAMODDS_IMAP_PASSWORD"
DAY_SECONDS = 24 * 60 * 60
WHAT_IS_STORED = (
    "The ledger will store each message's headers and text, but no attachment contents. "
    "`spamodds forget` erases a message. The mailbox is only read."
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("a whole mailbox, labelled by folder")
    group.add_argument("--mailbox", metavar="PLACE", help="a Maildir++ tree, or imaps://USER@HOST[:PORT]")
    group.add_argument("--dry-run", action="store_true", help="show the plan and learn nothing")
    for option, effect in (("spam", "is spam"), ("ham", "is ham"), ("skip", "teaches nothing")):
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


@contextmanager
def open_mailbox(args: argparse.Namespace, settings: Settings) -> Iterator["Mailbox"]:
    """List the mailbox and make its plan, which writes nothing."""
    from spamodds.sources.account.plan import make_plan
    from spamodds.sources.account.roles import Role

    asked = {Role.KEPT: args.ham_folder, Role.JUNK: args.spam_folder, Role.SKIPPED: args.skip_folder}
    chosen = {name: role for role, names in asked.items() for name in names}
    with open_store(args) as store:
        plans = make_plan(store, chosen, time.time() - args.recent_days * DAY_SECONDS)
        yield Mailbox(store, plans, StateFolder(settings.state))


def open_store(args: argparse.Namespace) -> AbstractContextManager["Store"]:
    if "://" in args.mailbox:
        from spamodds.sources.account.imap import Imap
        from spamodds.sources.account.login import Address, log_in

        address = Address.parse(args.mailbox)
        secret = password(args.password_file, str(address))
        return closing(Imap(str(address), lambda: log_in(address, secret, args.ca_file)))
    from spamodds.sources.account.maildir import Maildir

    return nullcontext(Maildir(args.mailbox))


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


class Mailbox:
    def __init__(self, store: "Store", plans: list["FolderPlan"], state: StateFolder) -> None:
        self.store, self.plans, self.state = store, plans, state
        self.source = store.source
        self.total = sum(len(plan.judged) for plan in plans)
        self.file = f"mailbox-{hashlib.sha256(os.fsencode(self.source)).hexdigest()[:16]}.progress"

    @property
    def plan(self) -> list[str]:
        width = min(40, max((len(plan.folder.name) for plan in self.plans), default=0))
        folders = [f"  {plan.folder.name:{width}}  {summary(plan)}" for plan in self.plans]
        spam, ham = (self.count(label) for label in (Label.SPAM, Label.HAM))
        lines = [f"{self.source}: {spam:,} spam and {ham:,} ham", *folders, WHAT_IS_STORED]
        return [printable(line) for line in lines]

    def count(self, label: Label) -> int:
        return sum(len(plan.judged) for plan in self.plans if plan.role.label == label)

    def as_json(self) -> dict[str, Any]:
        folders = [
            {
                "name": printable(plan.folder.name),
                "role": plan.role.name.lower(),
                "label": plan.role.label,
                "messages": len(plan.judged),
                "left_out": dict(plan.left_out),
            }
            for plan in self.plans
        ]
        return {"source": printable(self.source), "folders": folders, "stored": WHAT_IS_STORED}

    def items(self, ledger_id: object) -> Iterator[Entry]:
        """What is new or moved since the last run into this ledger. `total` becomes their number."""
        from spamodds.sources.account.progress import Progress

        saved = b""
        with suppress(FileNotFoundError), os.fdopen(self.state.open(self.file), "rb") as file:
            saved = file.read()
        self.progress = Progress(self.plans, ledger_id, saved)
        self.total = sum(len(messages) for _, messages in self.progress.waiting)
        self.done(0)
        return self.progress.entries(self.store)

    def done(self, count: int) -> None:
        """Note that the first `count` entries are safely in the ledger."""
        with self.state.replacing(self.file) as file:
            file.write(self.progress.settle(count))


def summary(plan: "FolderPlan") -> str:
    if plan.problem:
        return f"unreadable: {plan.problem.reason}"
    if not plan.role.label:
        return f"nothing ({plan.role})"
    left_out = ", ".join(f"{count:,} {reason}" for reason, count in plan.left_out.items())
    return f"{len(plan.judged):,} {plan.role.label}" + (f" (left out: {left_out})" if left_out else "")
