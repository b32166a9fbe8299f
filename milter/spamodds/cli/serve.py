"""Run the milter in the foreground."""

import argparse
import os
from pathlib import Path

from msgspec.structs import replace

from spamodds.errors import ConfigError
from spamodds.settings.daemon import MAX_WORKERS
from spamodds.settings.load import load_settings
from spamodds.settings.schema import Settings
from spamodds.settings.sockets import parse_socket, spell_socket


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_socket_argument(parser, "listen here")
    parser.add_argument(
        "--workers",
        type=worker_count,
        metavar="N",
        help="how many processes score mail (default: one for each CPU)",
    )


def add_socket_argument(parser: argparse.ArgumentParser, purpose: str) -> None:
    parser.add_argument("--socket", type=socket_name, help=f"{purpose}: unix:PATH or inet:PORT@HOST")


def socket_name(text: str) -> str:
    try:
        address = parse_socket(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None
    return spell_socket(str(Path(address).absolute()) if isinstance(address, str) else address)


def worker_count(text: str) -> int:
    if not (text.isdecimal() and 1 <= int(text) <= MAX_WORKERS):
        raise argparse.ArgumentTypeError(f"write a whole number from 1 to {MAX_WORKERS}")
    return int(text)


def with_flags(settings: Settings, **flags: object) -> Settings:
    given = {name: value for name, value in flags.items() if value is not None}
    return replace(settings, milter=replace(settings.milter, **given))


def on_bad_settings(_args: argparse.Namespace, error: ConfigError) -> int:
    from spamodds.daemon.process import systemd

    systemd.disconnect_waiting_clients(systemd.activated_sockets())
    raise error


def run(args: argparse.Namespace, settings: Settings) -> int:
    from spamodds.daemon.process.master import serve

    flags = {"socket": args.socket, "workers": args.workers}
    serve(with_flags(settings, **flags), lambda: with_flags(load_settings(args.config, args.state), **flags))
    return os.EX_OK
