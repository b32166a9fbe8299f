"""`spamodds bursts`: list the logins that sent a burst of spam, and clear them."""

import argparse
import os

from spamodds.cli.output import print_json
from spamodds.decisions.bursts import Bursts
from spamodds.errors import NoInputError
from spamodds.printable import printable
from spamodds.settings.schema import Settings
from spamodds.state import StateFolder
from spamodds.wording import local_time


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_mutually_exclusive_group()
    group.add_argument("--clear", metavar="LOGIN", help="end this login's burst, so its mail passes again")
    group.add_argument("--json", action="store_true", help="print the list as JSON")


def run(args: argparse.Namespace, settings: Settings) -> int:
    bursts = Bursts(StateFolder(settings.state))
    if args.clear is not None:
        if not bursts.clear(login := args.clear.strip()):
            raise NoInputError(f"{login} has no burst on this host; `spamodds bursts` lists those that have")
        print(printable(f"Cleared {login}."))
    elif args.json:
        print_json(bursts.all())
    elif found := bursts.all():
        print(f"{'Spam':>7}  {'First':<19}  {'Last':<19}  {'Queue ID':<15}  Login")
        for burst in found:
            period = f"{local_time(burst.started)}  {local_time(burst.ended)}"
            print(printable(f"{burst.messages:7,}  {period}  {burst.queue_id:<15}  {burst.login}"))
        fate = "is deferred" if settings.defers_bursts else "still passes"
        print(f"\nTheir mail {fate}. Change the password, then run `spamodds bursts --clear LOGIN`.")
    else:
        print("No login has sent a burst of spam.")
    return os.EX_OK
