"""How long each page of the console takes at a busy site: python -m bench.console [CORPORA] [--keep DIR]

The site has a million decisions and 10,000 kept messages. It has learned the spamassassin corpus or, without
CORPORA, the sample. Each page is fetched nine times over HTTP from `spamodds web`. The server's CPU time is
given too, since other work on the machine inflates the time that passes.
"""

import argparse
import html
import io
import os
import re
import statistics
import tempfile
import time
from datetime import date, timedelta
from pathlib import Path

from spamodds.decisions.index.reader import DecisionIndex
from spamodds.decisions.kept.entry import KeptEnvelope, Reason
from spamodds.decisions.kept.space import KeptSpace
from spamodds.decisions.search import Query, search
from spamodds.settings.load import load_settings
from testkit.console import PASSWORD, SignedIn, running_console
from testkit.decisions import write_records
from testkit.sample import SPAM, numbered
from testkit.spamodds import Spamodds

DECISIONS, KEPT, ROUNDS = 1_000_000, 10_000, 9
SETTINGS = {"thresholds": {"reject": 6.9}}


def build(folder, corpora, decisions=DECISIONS, kept=KEPT):
    site = Spamodds(folder, SETTINGS)
    site.run("learn", corpora / "spamassassin") if corpora else site.learn_sample()
    settings = load_settings(folder / "spamodds.yaml", site.state)
    write_records(settings, decisions)
    with DecisionIndex(settings) as index:
        search(index, Query())
    space = KeptSpace(settings)
    for number in range(kept):
        author, to = f"offer{number}@shop.example", b"user%d@example.test" % (number % 2000)
        envelope = KeptEnvelope(author.encode(), [to], author=author, subject=f"Offer {number}")
        message = io.BytesIO(numbered(SPAM[number % len(SPAM)], number))
        space.add(Reason.REFUSED, f"K{number}", 6.9 + number % 500 / 100, envelope, message)
    site.run("web", "--set-password", input=PASSWORD.encode())


def pages(client):
    day = date.today() - timedelta(10)
    return {
        "Overview": "/",
        "Search: the latest": "/search",
        "Search: a sender and a day": f"/search?from=first.last7@partner7.example&since={day}&until={day}",
        "Search: a busy domain": "/search?q=example.test",
        "Search: an unknown address": "/search?q=nobody@nowhere.example",
        "Search: a part of an address": "/search?q=last12",
        "Search: a part that nothing has": "/search?q=zzzz",
        "The same, until the answer is there": "/search?q=zzzz&wait=1",
        "Search: a score that nothing has": "/search?min=90",
        "A decision": re.search(r"/decisions/\d+", client.open("search?wait=1"))[0],
        "Kept mail": "/kept",
        "Kept mail: no match": "/kept?from=nobody",
        "The same, until its answer is there": "/kept?from=nobody&wait=1",
        "A kept message": re.search(r"/kept/\w+", client.open("kept?wait=1"))[0],
        "Review": "/review",
        "Learning": "/history",
        "Explain: a pasted message": "/explain",
        "What if": "/what-if?tag=3&reject=5",
        "Report": "/report",
    }


def cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().split()
    return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")


def measure(folder):
    print("| Page | Median, ms | Slowest, ms | CPU, ms |\n|---|--:|--:|--:|")
    with running_console(folder) as (address, server):
        client = SignedIn(address)
        for name, path in pages(client).items():
            form = {"message": SPAM[0].decode()} if path == "/explain" else {}
            times, cpu = [], cpu_seconds(server.pid)
            for _ in range(ROUNDS):
                start = time.perf_counter()
                page = client.open(path, **form)
                times.append(time.perf_counter() - start)
                if pending := re.search(r'data-load="([^"]+)"', page):
                    client.open(html.unescape(pending[1]))
            figures = statistics.median(times), max(times), (cpu_seconds(server.pid) - cpu) / ROUNDS
            print(f"| {name} | {' | '.join(f'{1000 * each:.0f}' for each in figures)} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="?", type=Path)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="build the site here, or use the one here")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (arguments.keep or Path(scratch)).absolute()
        if not (folder / "state").exists():
            build(folder, arguments.corpora and arguments.corpora.absolute())
        measure(folder)


if __name__ == "__main__":
    main()
