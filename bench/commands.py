"""How long the daily commands take: python -m bench.commands CORPORA [--keep DIR]

One site is small, and the other is that of bench.console. Each figure is the median of three whole processes.
"""

import argparse
import statistics
import tempfile
from pathlib import Path

from bench import console, table
from bench.ledger import seconds
from testkit.sample import FOLDER as SAMPLE
from testkit.spamodds import Spamodds

# Decisions and kept messages.
SIZES = {"small": (1000, 20), "large": (console.DECISIONS, console.KEPT)}
ROUNDS = 3
COMMANDS = {
    "status": ["status"],
    "explain FILE": ["explain", min((SAMPLE / "spam").iterdir())],
    "explain --queue-id ID": ["explain", "--queue-id", "0000000123"],
    "search --from DOMAIN": ["search", "--from", "partner500.example"],
    "search TEXT": ["search", "zebra"],
    "report": ["report"],
    "report --html FILE": ["report", "--html", "report.html"],
    "kept list": ["kept", "list"],
    "kept list --from TEXT": ["kept", "list", "--from", "nobody"],
    "review": ["review"],
    "bursts": ["bursts"],
}


def median_seconds(site: Spamodds, words: list[object]) -> float:
    return statistics.median(seconds(lambda: site.run(*words)) for _ in range(ROUNDS))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="build the sites here, or use those here")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (arguments.keep or Path(scratch)).absolute()
        for name, size in SIZES.items():
            if not (folder / name).exists():
                console.build(folder / name, arguments.corpora.absolute(), *size)
        sites = [Spamodds(folder / name, console.SETTINGS) for name in SIZES]
        table.heading(
            "Command", *(f"{decisions:,} decisions, {kept:,} kept" for decisions, kept in SIZES.values())
        )
        for title, words in COMMANDS.items():
            table.row(f"`{title}`", *(f"{median_seconds(site, words):.2f} s" for site in sites))


if __name__ == "__main__":
    main()
