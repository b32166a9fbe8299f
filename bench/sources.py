"""Time and memory of reading mail and of `evaluate`: python -m bench.sources CORPORA [PART...]

The parts are read, mbox, mailbox and evaluate. They need about 6 GB of temporary space.
"""

import os
import re
import subprocess
import sys
import tempfile
import time
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from spamodds.label import Label
from spamodds.sources import Entry, read, read_index
from testkit.corpus import synthetic

MBOX_BYTES = 2_000_000_000
MESSAGES = 100_000


def memory(pid: int) -> int:
    """The proportional set size of a process and its workers, in MB."""
    try:
        own = re.search(r"Pss: +(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text())
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    except OSError:
        return 0
    return (int(own[1]) // 1000 if own else 0) + sum(memory(int(child)) for child in children)


def run(title: str, state: Path, *arguments: object) -> None:
    command = [sys.executable, "-m", "spamodds", "--state", str(state), *map(str, arguments)]
    before, peak = os.times(), 0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, memory(process.pid))
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.2)
    if process.returncode:
        sys.exit(f"{title} failed")
    _, _, user, system, clock = (new - old for new, old in zip(os.times(), before, strict=True))
    print(f"| {title} | {clock:.1f} s | {user + system:.1f} s | {peak:,} MB |", flush=True)


def write_mboxes(folder: Path, mail: Iterable[tuple[Label, bytes]], most_bytes: float = float("inf")) -> None:
    folder.mkdir()
    with (folder / "ham.mbox").open("wb") as ham, (folder / "spam.mbox").open("wb") as spam:
        for label, raw in mail:
            entry = b"From - Mon Jan  5 10:00:00 2026\n%b\n\n" % raw.replace(b"\nFrom ", b"\n>From ")
            (spam if label == Label.SPAM else ham).write(entry)
            if max(ham.tell(), spam.tell()) > most_bytes:
                return


def time_reading(corpora: Path, work: Path) -> None:
    write_mboxes(work / "small", synthetic(corpora, 6000))
    ways: dict[str, Callable[[], Iterable[Entry]]] = {
        "an index": lambda: read_index(str(corpora / "splits/spamassassin/test")),
        "a folder": lambda: read(str(corpora / "splits/spamassassin/data")),
        "files with a From line": lambda: read(str(corpora / "spamassassin")),
        "an mbox": lambda: read(str(work / "small")),
        "a table": lambda: read(str(corpora / "sms/spam.csv")),
    }
    for name, entries in ways.items():
        count, times = sum(1 for _ in entries()), []
        for _ in range(7):
            start = time.process_time()
            deque(entries(), maxlen=0)
            times.append(time.process_time() - start)
        print(f"| Reading {name} | | {1e6 * min(times) / count:.1f} µs a message | |", flush=True)


def time_mbox(corpora: Path, work: Path) -> None:
    write_mboxes(work / "huge", ((Label.HAM, raw) for _, raw in synthetic(corpora, 10**6)), MBOX_BYTES)
    run("`learn`, a 2 GB mbox", work / "state", "learn", "--ham", work / "huge/ham.mbox")


def time_mailbox(corpora: Path, work: Path) -> None:
    folders = {Label.HAM: work / "Maildir/cur", Label.SPAM: work / "Maildir/.Junk/cur"}
    for folder in folders.values():
        folder.mkdir(parents=True)
    for number, (label, raw) in enumerate(synthetic(corpora, MESSAGES)):
        (folders[label] / f"{1_000_000_000 + number}.M1.host:2,S").write_bytes(raw)
    arguments = ("learn", "--mailbox", work / "Maildir")
    run(f"`learn --mailbox --dry-run`, a Maildir of {MESSAGES:,}", work / "state", *arguments, "--dry-run")
    run("`learn --mailbox`, the first run", work / "state", *arguments)
    run("`learn --mailbox`, again", work / "state", *arguments)


def time_evaluate(corpora: Path, work: Path) -> None:
    for count in (MESSAGES // 10, MESSAGES):
        state = work / f"state{count}"
        write_mboxes(work / str(count), synthetic(corpora, count))
        run(f"`learn`, {count:,} messages", state, "learn", work / str(count))
        run(f"`evaluate`, a ledger of {count:,}", state, "evaluate")
    run("`evaluate --html`", state, "evaluate", "--html", work / "report.html")
    run("`evaluate --folds 5`", state, "evaluate", "--folds", 5)
    run("`evaluate --split replay`", state, "evaluate", "--split", "replay")


def main() -> None:
    parts = {"read": time_reading, "mbox": time_mbox, "mailbox": time_mailbox, "evaluate": time_evaluate}
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(parts):
        sys.exit(__doc__)
    print("| Job | Clock | CPU | Memory (PSS) |\n|---|---|---|---|")
    for name in sys.argv[2:] or parts:
        with tempfile.TemporaryDirectory() as work:
            parts[name](Path(sys.argv[1]), Path(work))


if __name__ == "__main__":
    main()
