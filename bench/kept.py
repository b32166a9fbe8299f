"""What keeping mail costs: python -m bench.kept CORPORA

The daemon's CPU time for accepted mail, with and without a threshold that makes it hold on to each message,
and for refused mail. Then the time to list and find messages in a large store.
"""

import io
import sys
import tempfile
import time
from itertools import islice
from pathlib import Path

from bench.table import heading, row
from spamodds.daemon.milter.client import MilterClient
from spamodds.decisions.kept.entry import FOLDER, KeptEnvelope, Reason
from spamodds.decisions.kept.space import KeptSpace
from spamodds.decisions.kept.store import KeptMail
from spamodds.settings.schema import Settings
from testkit.sample import HAM
from testkit.spamodds import Spamodds

ROUNDS, STORED = 3, 50_000
THRESHOLDS = {
    "Accepted, default settings": {},
    "Accepted, with `reject` set": {"reject": 1e6},
    "Refused and kept": {"tag": -1e6, "reject": -1e6},
}
LARGE = HAM[0] + (b"QUJD" * 19 + b"\n") * 65_000


def cpu_seconds(pid: int) -> float:
    # The kernel's ID for another process's CPU clock, as clock_getcpuclockid(3) makes it.
    return time.clock_gettime(~pid << 3 | 2)


def microseconds(daemon: Spamodds, mail: list[bytes]) -> float:
    worker = daemon.children()[0]
    start = cpu_seconds(worker)
    for message in mail:
        with MilterClient(str(daemon.state / "milter.sock")) as client:
            client.deliver(message)
    return (cpu_seconds(worker) - start) / len(mail) * 1e6


def filtering(corpora: Path, folder: Path) -> None:
    def files(pattern: str) -> list[bytes]:
        return [path.read_bytes() for path in sorted(corpora.glob(pattern))[:400] if path.is_file()]

    sets = {"5 KB": files("spamassassin/easy_ham/*"), "34 KB": files("spam-2026/**/*"), "5 MB": [LARGE] * 5}
    daemon, best = Spamodds(folder).learn_sample(), {}
    for _ in range(ROUNDS):
        for name, thresholds in THRESHOLDS.items():
            daemon.configure({"thresholds": thresholds})
            with daemon.serving("--workers=1"):
                for size, mail in sets.items():
                    best[name, size] = min(microseconds(daemon, mail), best.get((name, size), 1e9))
    heading("CPU for one message, µs", *sets)
    for name in THRESHOLDS:
        row(name, *(f"{best[name, size]:,.0f}" for size in sets))


def listing(folder: Path) -> None:
    settings = Settings(state=str(folder))
    space, kept = KeptSpace(settings), KeptMail(settings)
    space.add(
        Reason.REFUSED, "Q", 9.0, KeptEnvelope(b"<a@example.org>", [b"<b@example.test>"]), io.BytesIO(HAM[0])
    )
    [first] = kept.files()
    for number in range(1, STORED):
        another = first._replace(microseconds=first.microseconds - number, id=f"{number:012x}")
        (folder / FOLDER / another.name).hardlink_to(folder / FOLDER / first.name)
    heading(f"With {STORED:,} kept messages", "CPU, ms")
    for name, operation in {
        "List the newest 50": lambda: [*islice(kept.messages(), 50)],
        "Show one": lambda: kept.get(first.id),
        "Read every envelope": lambda: sum(1 for _ in kept.messages()),
        "One round of expiry": space.expire,
    }.items():
        start = time.process_time()
        operation()
        row(name, f"{(time.process_time() - start) * 1e3:,.0f}")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as one, tempfile.TemporaryDirectory() as other:
        filtering(Path(sys.argv[1]), Path(one))
        listing(Path(other))
