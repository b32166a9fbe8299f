"""The option --recipient of `score` and `explain`."""

import argparse

from spamodds.settings.addresses import typed_user


def add_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--recipient",
        action="append",
        default=[],
        type=_user,
        metavar="ADDRESS",
        help="score as for this address or login; repeat it for a message to several "
        "(default: the recipient of a delivered copy)",
    )


def _user(text: str) -> str:
    name = typed_user(text)
    if not name or "," in name:
        raise argparse.ArgumentTypeError("give one address or login")
    return name
