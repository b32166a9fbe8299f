"""Parse the command line and run one command.

A command is a module here with `add_arguments(parser)` and `run(args, settings) -> int`.
Only the one that runs is imported, which keeps start-up short.
"""

import argparse
import atexit
import gc
import importlib
import os
import signal
import sys
from collections.abc import Container, Sequence
from pathlib import Path
from types import ModuleType
from typing import NoReturn

from spamodds import __version__
from spamodds.errors import ConfigError, SpamoddsError
from spamodds.printable import printable

COMMANDS = {
    "learn": "learn messages as spam or ham",
    "sweep": "learn from every mailbox of a server",
    "score": "print each message's log-odds and verdict",
    "explain": "show why a message got its score",
    "tokens": "list a message's tokens",
    "words": "list the spammiest and hammiest words, or look some up",
    "evaluate": "measure the filter on labelled mail, changing nothing",
    "serve": "run the milter",
    "web": "run the web console, or set its password",
    "status": "show what is learned and how the filter is doing",
    "check": "check the configuration and the running filter",
    "bursts": "list the logins that sent a burst of spam, or clear one",
    "search": "find out what happened to a message",
    "report": "sum up a period's mail, and say what to do next",
    "kept": "list, show, release or delete refused and quarantined mail",
    "review": "label the few messages that would teach the most",
    "history": "list the batches of learning",
    "undo": "revert batches of learning",
    "forget": "erase messages from the ledger and the model",
    "rebuild": "rebuild the model from the ledger",
    "backup": "write a consistent copy of the ledger",
    "restore": "replace the ledger with a backup",
    "show": "print a sample configuration, unit, man page or shell completion",
}


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.print_usage(sys.stderr)
        self.exit(os.EX_USAGE, f"{self.prog}: {printable(message)}\n")


def command_module(name: str) -> ModuleType:
    return importlib.import_module(f"spamodds.cli.{name}")


def build_parser(detailed: Container[str] = COMMANDS) -> Parser:
    """The command line, with the arguments of the `detailed` commands."""
    parser = Parser(prog="spamodds", description="A statistical spam filter for Postfix and Sendmail.")
    parser.add_argument("--version", action="version", version=f"spamodds {__version__}")
    add_global_arguments(parser, default=None)
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        if name in detailed:
            add_global_arguments(command, default=argparse.SUPPRESS)
            command_module(name).add_arguments(command)
    return parser


def add_global_arguments(parser: argparse.ArgumentParser, default: object) -> None:
    parser.add_argument("--config", type=Path, default=default, metavar="FILE", help="the settings, in YAML")
    parser.add_argument(
        "--state", type=Path, default=default, metavar="DIR", help="the ledger and model folder"
    )


def run(args: argparse.Namespace) -> int:
    from spamodds.settings.load import load_settings

    module = command_module(args.command)
    try:
        settings = load_settings(args.config, args.state)
    except ConfigError as error:
        if not hasattr(module, "on_bad_settings"):
            raise
        return int(module.on_bad_settings(args, error))
    return int(module.run(args, settings))


def main(argv: Sequence[str] | None = None) -> int:
    # BLAS threads cost more to start than our small matrices save, and do not survive a fork.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    # Mail makes many small objects and hardly any cycles.
    gc.set_threshold(50_000)
    # Python would otherwise search all its objects for cycles several times as it exits.
    atexit.register(gc.freeze)
    words = sys.argv[1:] if argv is None else argv
    args = build_parser(set(words)).parse_args(words)
    try:
        status = run(args)
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except SpamoddsError as error:
        return fail(error, error.status)
    except OSError as error:
        return fail(error, os.EX_NOPERM if isinstance(error, PermissionError) else os.EX_IOERR)
    return status


def fail(error: Exception, status: int) -> int:
    for line in str(error).split("\n"):
        print(f"spamodds: {printable(line)}", file=sys.stderr)
    return status
