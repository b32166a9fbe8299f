"""Print a file that comes with spamodds, or one that is generated from its commands and settings."""

import argparse
import os
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from spamodds import __version__, shipped
from spamodds.cli.main import build_parser
from spamodds.errors import ConfigError, UsageError
from spamodds.settings.load import DEFAULT_FILE
from spamodds.settings.schema import Settings

MAN_SECTIONS = {
    "files": f".TP\n.I {DEFAULT_FILE}\nThe settings; \\fBspamodds show config\\fR prints a sample.\n"
    f".TP\n.I {Settings().state}\nThe ledger, the model and the decision records.",
    "exit status": "0 on success, and otherwise as in\n.BR sysexits.h (3head).\n"
    "\\fBcheck\\fR exits with 0 (OK), 1 (WARNING), 2 (CRITICAL) or 3 (UNKNOWN), as Nagios expects.",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "what",
        nargs="?",
        metavar="WHAT",
        help="config, settings, man, bash, zsh, units, postfix, sendmail, dovecot or a file's name "
        "(default: list them all)",
    )


def on_bad_settings(args: argparse.Namespace, _error: ConfigError) -> int:
    """Whoever has a broken file most needs the sample."""
    return run(args, Settings())


def run(args: argparse.Namespace, _settings: Settings) -> int:
    from spamodds.settings.reference import reference_page, sample_file

    generated: dict[str, Callable[[], str]] = {
        "config": sample_file,
        "settings": reference_page,
        "man": man_page,
        "bash": partial(completion, "bash"),
        "zsh": partial(completion, "zsh"),
    }
    files = shipped_files()
    if args.what is None:
        print(*generated, *files, sep="\n")
    elif args.what in generated:
        sys.stdout.write(generated[args.what]())
    else:
        what = "systemd" if args.what == "units" else args.what
        chosen = {name: path for name, path in files.items() if what in (name, *name.split("/"))}
        if not chosen:
            raise UsageError(f"there is no {what} to show; `spamodds show` lists what there is")
        for name, path in chosen.items():
            sys.stdout.write(f"==> {name} <==\n{path.read_text()}\n" if len(chosen) > 1 else path.read_text())
    return os.EX_OK


def shipped_files() -> dict[str, Path]:
    root = Path(shipped.__file__).parent
    paths = sorted([*(root / "config").rglob("*"), *(root / "systemd").rglob("*")])
    return {str(path.relative_to(root)).removeprefix("config/"): path for path in paths if path.is_file()}


def man_page() -> str:
    from argparse_manpage.manpage import Manpage

    about = {
        "project_name": "spamodds",
        "version": __version__,
        "description": "a statistical spam filter for Postfix and Sendmail",
        "manual_section": 8,
        "manual_title": "System Administration",
    }
    page = Manpage(build_parser(), format="single-commands-section", _data=about)
    for heading, content in MAN_SECTIONS.items():
        page.add_section(heading, ">", content)
    return str(page)


def completion(shell: str) -> str:
    import shtab

    parser = build_parser()
    offer_files(parser, shtab.FILE)
    return shtab.complete(parser, shell)


def offer_files(parser: argparse.ArgumentParser, completer: object) -> None:
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for command in action.choices.values():
                offer_files(command, completer)
        elif action.type is Path or action.metavar in ("PATH", "FILE", "DIR", "ROOT"):
            vars(action)["complete"] = completer
