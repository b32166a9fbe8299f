"""Time indexing, search, totals and the report on invented decisions: `python -m bench.search`.

Queries are timed as the console makes them, opening the index each time. Each figure is the best of three.
"""

import argparse
import contextlib
import subprocess
import sys
import tempfile
import time
from datetime import date, timedelta
from pathlib import Path

from spamodds.clock import DAY
from spamodds.decisions import totals
from spamodds.decisions.index.reader import DecisionIndex
from spamodds.decisions.recent import recent_verdicts
from spamodds.decisions.search import Query, decisions_named, search
from spamodds.policy.decision import Action
from spamodds.settings.policy import Thresholds
from spamodds.settings.schema import Settings
from testkit.decisions import write_records

QUERIES = {
    "the latest": Query(),
    "a sender": Query(sender="first.last4000@partner500.example"),
    "a sender on one day": Query(
        sender="partner3.example", since=time.time() - 3 * DAY, until=time.time() - 2 * DAY
    ),
    "an unknown sender": Query(sender="nobody@nowhere.example"),
    "a recipient's refusals": Query(recipient="user7@example.test", actions=(Action.REJECT,)),
    "a busy domain": Query(domain="example.test"),
    "a busy domain and an action that it never met": Query(
        domain="example.test", actions=(Action.QUARANTINE,)
    ),
    "a score that nothing has": Query(min_score=40),
    "an unknown login": Query(login="nobody"),
    "part of a sender, not found": Query(sender="zebra"),
    "part of anything, not found": Query(text="zebra"),
}


def timed(name, work, repeats=3):
    runs = []
    for _ in range(repeats):
        cpu, wall = time.process_time(), time.perf_counter()
        work()
        runs.append((time.perf_counter() - wall, time.process_time() - cpu))
    print(
        f"| {name} | {1000 * min(w for w, _ in runs):,.0f} | {1000 * min(c for _, c in runs):,.0f} |",
        flush=True,
    )


def measure(settings, count):
    def opened(query):
        def work():
            with DecisionIndex(settings) as index:
                query(index)
                assert not index.warnings, index.warnings

        return work

    state, today = Path(settings.state), date.today()
    if not any(state.glob("decisions-*")):
        write_records(settings, count)
    print("| What | ms | ms of CPU |\n|---|--:|--:|")
    timed("index what is new", opened(lambda index: search(index, Query())), repeats=1)
    for name, query in QUERIES.items():
        timed(name, opened(lambda index, query=query: search(index, query)))
    timed("a queue ID", opened(lambda index: decisions_named(index, "0000000123")))
    timed("totals by hour", opened(totals.by_hour))
    timed("totals by day", opened(lambda index: totals.by_day(index, today - timedelta(29), today)))
    timed("what-if", opened(lambda index: totals.what_if(index, Thresholds(3, 5, 7))))
    timed("the verdicts in `status`", lambda: recent_verdicts(settings))
    if not settings.ledger:
        for words in (["search", "--from", "partner500.example"], ["search", "zebra"], ["report"]):
            command = [sys.executable, "-m", "spamodds", "--state", state, *words]
            timed(
                f"`spamodds {' '.join(words)}`",
                lambda c=command: subprocess.run(c, check=True, capture_output=True),
            )
    for name, pattern in (("records", "decisions-*"), ("index", "decisions.sqlite*")):
        print(f"{name}: {sum(path.stat().st_size for path in state.glob(pattern)) / 1e6:,.0f} MB")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=1_000_000)
    parser.add_argument("--keep", metavar="DIR", help="use this state folder, and leave it filled")
    parser.add_argument("--shared", action="store_true", help="search in PostgreSQL, as several hosts do")
    args = parser.parse_args()
    with contextlib.ExitStack() as stack:
        state, ledger = args.keep or stack.enter_context(tempfile.TemporaryDirectory()), None
        if args.shared:
            from testkit.postgres import postgres

            ledger = stack.enter_context(postgres()).url()
        measure(Settings(state=state, ledger=ledger), args.count)


if __name__ == "__main__":
    main()
