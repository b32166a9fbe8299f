"""Every speed and memory target, beside the peers: python -m bench.speed CORPORA [PART...]

The parts are score, milter, postfix, bulk, commands, evaluate, daemon and scale. They need Debian's
bogofilter, rspamd, redis-server and spamd, and about 6 GB of temporary space; `postfix` needs root.
"""

import itertools
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from bench import ledger, peers, postfix, replay, sources
from bench.ledger import row
from spamodds.daemon.process.child import prctl
from testkit.basics import open_folder
from testkit.ledger import Host

SCORED = 15_000
REPLAYED = 5000
ROUNDS = 5
SOAK = 500_000
SOAK_STEP = 25_000
PR_SET_CHILD_SUBREAPER = 36


def mail(corpora: Path) -> tuple[peers.Corpus, dict[str, list[Path]]]:
    """What every filter learns, and the mail of each size that none has seen."""
    train, test = (peers.read_index(corpora / postfix.SPLIT / half) for half in ("train", "test"))
    recent = sorted((corpora / "spam-2026").glob("*.eml"))
    learned = train + [("spam", path) for path in recent[::4]]
    return learned, {"5 KB": [path for _, path in test], "34 KB": sorted({*recent} - {*recent[::4]})}


def repeated(paths: list[Path], count: int) -> list[Path]:
    return list(itertools.islice(itertools.cycle(paths), count))


def write_index(path: Path, corpus: peers.Corpus) -> Path:
    path.write_text("".join(f"{label} {name}\n" for label, name in corpus))
    return path


def small_site(corpora: Path, work: Path) -> Host:
    host = Host(work / "small")
    if not host.state.exists():
        ledger.succeed(host, "learn", "--index", write_index(work / "learned", mail(corpora)[0]))
    return host


def wait_for_orphans() -> None:
    with suppress(ChildProcessError):
        while os.wait():
            pass


def cost(command: list[object], given: str = "") -> tuple[float, float]:
    """The CPU and the clock time of a whole process that must print a line for each message."""
    before, started = os.times(), time.perf_counter()
    printed = subprocess.run([*map(str, command)], input=given.encode(), capture_output=True).stdout
    clock = time.perf_counter() - started
    wait_for_orphans()
    after = os.times()
    if printed.count(b"\n") != SCORED:
        sys.exit(f"{command[0]} did not score every message")
    return after.children_user + after.children_system - before.children_user - before.children_system, clock


def medians(runs: list[tuple[float, ...]]) -> list[float]:
    return [statistics.median(column) for column in zip(*runs, strict=True)]


def scoring(host: Host, paths: list[Path], work: Path) -> list[object]:
    index = write_index(work / "scored", [("spam", path) for path in repeated(paths, SCORED)])
    return [sys.executable, "-m", "spamodds", "--state", host.state, "score", "--index", index]


def time_score(corpora: Path, work: Path) -> None:
    learned, unseen = mail(corpora)
    # The converters of a command's workers end after them, and their CPU time must count too.
    prctl(PR_SET_CHILD_SUBREAPER, 1)
    with tempfile.TemporaryDirectory() as home:
        peers.bogofilter(learned, [], Path(home))
        for size, paths in unseen.items():
            names = "".join(f"{path}\n" for path in repeated(paths, SCORED))
            command = scoring(small_site(corpora, work), paths, work)
            rival = ["bogofilter", "-C", "-d", home, "-b", "-TT"]
            cpu, clock, their_cpu, their_clock = medians(
                [(*cost(command), *cost(rival, names)) for _ in range(ROUNDS)]
            )
            row(
                f"`score`, {SCORED:,} messages of {size}",
                f"CPU {cpu:.2f} s against bogofilter's {their_cpu:.2f} s: {their_cpu / cpu:.2f}×;"
                f" clock {clock:.2f} s against {their_clock:.2f} s: {their_clock / clock:.2f}×",
            )
    prctl(PR_SET_CHILD_SUBREAPER, 0)


def replayed(daemon: tuple[str, int], messages: list[bytes]) -> tuple[float, float, float]:
    found = replay.measure(*daemon, messages, settle_seconds=1)
    return found["cpu_ms_per_msg"], found["msg_per_s"], found["p99_ms"]


def time_milter(corpora: Path, work: Path) -> None:
    learned, unseen = mail(corpora)
    # The two take turns, to meet the same noise. Our idle daemon's CPU, under 1%, counts as rspamd's.
    with replay.rspamd_milter(learned) as rival, ledger.serving(small_site(corpora, work)) as daemon:
        for size, paths in unseen.items():
            messages = [path.read_bytes() for path in repeated(paths, REPLAYED)]
            cpu, rate, p99, their_cpu, their_rate, their_p99 = medians(
                [(*replayed(daemon, messages), *replayed(rival, messages)) for _ in range(3)]
            )
            row(
                f"The milter socket, {size}",
                f"CPU {cpu:.2f} ms against rspamd's {their_cpu:.2f} ms: {their_cpu / cpu:.1f}×;"
                f" {rate:,.0f} a second against {their_rate:,.0f}: {rate / their_rate:.1f}×;"
                f" p99 {p99:.1f} ms against {their_p99:.1f} ms",
            )


def time_scale(corpora: Path, work: Path) -> None:
    hosts = small_site(corpora, work), ledger.large_site(corpora, work)
    unseen = mail(corpora)[1]
    for size, paths in unseen.items():
        small, large = medians(
            [tuple(cost(scoring(host, paths, work))[0] for host in hosts) for _ in range(ROUNDS)]
        )
        row(f"`score` of {size} on the large model, against the small one", f"{large / small:.2f}× the CPU")
    messages = [path.read_bytes() for path in repeated([*itertools.chain(*unseen.values())], SOAK_STEP)]
    with ledger.serving(hosts[1]) as daemon:
        held = []
        for _ in range(SOAK // SOAK_STEP):
            replay.measure(*daemon, messages)
            held.append(sources.memory(daemon[1]))
    row(
        f"The daemon after {SOAK_STEP:,} and {SOAK:,} messages, and at most",
        f"{held[0]} MB, {held[-1]} MB, {max(held)} MB",
    )


PARTS = {
    "score": time_score,
    "milter": time_milter,
    "postfix": lambda corpora, _: print(postfix.table(postfix.measure(corpora))),
    "bulk": ledger.time_bulk,
    "commands": ledger.time_commands,
    "evaluate": sources.time_evaluate,
    "daemon": ledger.time_daemon,
    "scale": time_scale,
}

if __name__ == "__main__":
    if len(sys.argv) < 2 or not PARTS.keys() >= set(sys.argv[2:]):
        sys.exit(__doc__)
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    with open_folder() as folder:
        for part in sys.argv[2:] or PARTS:
            PARTS[part](Path(sys.argv[1]).resolve(), folder)
