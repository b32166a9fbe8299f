"""`spamodds web`: run the console, or set its password."""

import argparse
import getpass
import os
import sys
from importlib.util import find_spec

from spamodds.errors import ConfigError, UsageError
from spamodds.settings.load import load_settings
from spamodds.settings.schema import Settings
from spamodds.settings.web import clean_listen


def add_arguments(parser: argparse.ArgumentParser) -> None:
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument(
        "--listen", type=address, metavar="ADDRESS:PORT", help="listen here (default: 127.0.0.1:8895)"
    )
    choice.add_argument(
        "--set-password", action="store_true", help="ask for a new password, or read it from standard input"
    )


def address(text: str) -> str:
    try:
        return clean_listen(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def run(args: argparse.Namespace, settings: Settings) -> int:
    if not (find_spec("flask") and find_spec("waitress")):
        raise ConfigError("the console needs Flask and waitress. In the checkout, run: pip install '.[web]'")
    if args.set_password:
        from spamodds.web.password import Password

        Password(settings).set(ask_for_password())
        print("The password is set. Anyone who was signed in must sign in again.")
    else:
        from spamodds.web.server import serve

        serve(settings, args.listen or settings.web.listen, lambda: load_settings(args.config, args.state))
    return os.EX_OK


def ask_for_password() -> str:
    try:
        if not sys.stdin.isatty():
            return sys.stdin.buffer.readline().decode("utf-8-sig").rstrip("\r\n")
        password = getpass.getpass("New password: ")
        if getpass.getpass("Repeat it: ") != password:
            raise UsageError("the two passwords differ, so nothing was changed")
    except EOFError:
        raise UsageError("no password was given, so nothing was changed") from None
    except UnicodeError:
        raise UsageError("the password is not in UTF-8, so nothing was changed") from None
    return password
