"""Time and memory of learning and of the ledger: python -m bench.ledger CORPORA [PART...]

The parts are bulk, commands, daemon, flood and hosts. They need bogofilter and about 5 GB of temporary
space, and `hosts` needs PostgreSQL from scripts/unpack-servers.
"""

import contextlib
import itertools
import os
import random
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from bench import replay
from bench.sources import MBOX_BYTES, MESSAGES, memory, run, write_mboxes
from spamodds.label import Label
from testkit.basics import open_folder, wait_for
from testkit.corpus import labelled, synthetic
from testkit.ledger import Host
from testkit.postgres import postgres
from testkit.spamodds import Spamodds

BULK = 30_000
REPORTS = 500

Mail = Iterator[tuple[Label, bytes]]


def row(title: str, figure: str) -> None:
    print(f"| {title} | {figure} |", flush=True)


def seconds(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def succeed(host: Host, *arguments: object) -> float:
    started = time.perf_counter()
    if (ran := host.spawn(*arguments)).status:
        sys.exit(ran.err)
    return time.perf_counter() - started


def renumbered(mail: list[tuple[Label, bytes]], count: int, name: str) -> Mail:
    for number, (label, raw) in enumerate(itertools.islice(itertools.cycle(mail), count)):
        yield label, b"Message-ID: <%d@%s.example>\n%s" % (number, name.encode(), raw)


def unseen(corpora: Path, count: int, name: str) -> Mail:
    return renumbered(labelled(corpora, "spamassassin"), count, name)


def large_site(corpora: Path, work: Path) -> Host:
    host = Host(work / "large")
    if not host.state.exists():
        write_mboxes(work / "all", synthetic(corpora, MESSAGES))
        run(f"`learn`, {MESSAGES:,} messages", host.state, "learn", work / "all")
        shutil.rmtree(work / "all")
    return host


def time_bulk(corpora: Path, work: Path) -> None:
    recent = [(Label.SPAM, path.read_bytes()) for path in sorted((corpora / "spam-2026").glob("*.eml"))]
    for name, mail in (("5 KB", synthetic(corpora, BULK)), ("34 KB", renumbered(recent, BULK, "bulk"))):
        folder = work / "bulk"
        write_mboxes(folder, mail)
        boxes = [(label, path) for label in Label if (path := folder / f"{label}.mbox").stat().st_size]
        rounds = [learn_both(folder / str(number), boxes) for number in range(3)]
        ours, theirs = map(statistics.median, zip(*rounds, strict=True))
        row(
            f"`learn`, {BULK:,} messages of {name}",
            f"{ours:.1f} s against bogofilter's {theirs:.1f} s: {theirs / ours:.1f}×",
        )
        shutil.rmtree(folder)


def learn_both(home: Path, boxes: list[tuple[Label, Path]]) -> tuple[float, float]:
    """The seconds that spamodds and bogofilter take, each starting from nothing."""
    ours = succeed(Host(home), "learn", *[word for label, path in boxes for word in (f"--{label}", path)])
    started = time.perf_counter()
    for label, path in boxes:
        flag = "-s" if label is Label.SPAM else "-n"
        subprocess.run(["bogofilter", "-C", "-d", home, "-M", flag, "-I", path], check=True)
    return ours, time.perf_counter() - started


def time_commands(corpora: Path, work: Path) -> None:
    host = large_site(corpora, work)
    files = sorted((corpora / "spam-2026").glob("*.eml"))[:40]
    for title, commands in {
        "`learn`, one message": [["learn", "--spam", path] for path in files],
        "`undo --last`, one message": [["undo", "--last"]] * 20,
        "`forget`, one message": [["forget", path] for path in files[:20]],
        "`score`, one message": [["score", path] for path in files[:10]],
        "`status`": [["status"]] * 10,
        "`--help`": [["--help"]] * 10,
        "`history`": [["history"]] * 10,
    }.items():
        times = [succeed(host, *command) for command in commands]
        row(f"{title}, median and worst", f"{statistics.median(times):.2f} s, {max(times):.2f} s")
    write_mboxes(work / "more", unseen(corpora, 3000, "more"))
    for title, *command in (
        ("`learn`, 3,000 more", "learn", work / "more"),
        ("`undo` of those", "undo", "--last"),
        ("`rebuild`", "rebuild"),
        ("`backup`", "backup", work / "backup"),
        ("`restore`", "restore", work / "backup"),
        ("`forget --mentioning`", "forget", "--mentioning", "kre@munnari.oz.au"),
    ):
        run(title, host.state, *command)
    status = host.trainer.status()
    row("Ledger and model on disk", f"{status.ledger_bytes / 1e6:.0f} MB, {status.model_bytes / 1e6:.0f} MB")


def report_all(host: Host, mail: Mail) -> None:
    for label, raw in mail:
        host.trainer.report(raw, label, "bench")


def until_learned(hosts: list[Host], count: int) -> float:
    def everywhere() -> bool:
        return all(host.scorer.estimator.spam + host.scorer.estimator.ham >= count for host in hosts)

    return seconds(lambda: wait_for(everywhere, f"{count} messages", 300))


@contextlib.contextmanager
def serving(host: Host) -> Iterator[tuple[str, int]]:
    """The daemon's socket and process."""
    daemon = Spamodds(host.folder, {"ledger": host.settings.ledger})
    with daemon.serving("--socket", f"unix:{host.folder}/milter"):
        yield f"{host.folder}/milter", daemon.process.pid


def p99(daemon: tuple[str, int], traffic: list[bytes]) -> float:
    return statistics.median(replay.measure(*daemon, traffic)["p99_ms"] for _ in range(3))


def time_daemon(corpora: Path, work: Path) -> None:
    host = large_site(corpora, work)
    traffic = [raw for _, raw in labelled(corpora, "spamassassin")]
    write_mboxes(work / "during", unseen(corpora, BULK, "during"))
    with serving(host) as daemon:
        quiet = p99(daemon, traffic)
        row("The daemon's processes together", f"{memory(daemon[1])} MB")
        learned = host.scorer.estimator.spam + host.scorer.estimator.ham
        mail = list(unseen(corpora, REPORTS, "reports"))
        row(f"{REPORTS} reports, each durable", f"{seconds(lambda: report_all(host, iter(mail))):.1f} s")
        row("From the last report to the workers", f"{until_learned([host], learned + REPORTS):.2f} s")
        time.sleep(5)
        before, started = replay.cpu_seconds(daemon[1], itself=True), time.perf_counter()
        time.sleep(10)
        share = (replay.cpu_seconds(daemon[1], itself=True) - before) / (time.perf_counter() - started)
        row("The idle daemon, share of one CPU", f"{share:.1%}")
        with host.start("learn", work / "during") as learner:
            time.sleep(1)
            busy = p99(daemon, traffic)
            if learner.poll() is not None:
                sys.exit("the learner ended before the replay did")
            learner.communicate()
        row(
            "Milter p99, alone and during a bulk `learn`",
            f"{quiet:.1f} ms, {busy:.1f} ms",
        )
        replay.measure(*daemon, traffic)
        row("The daemon's processes after that", f"{memory(daemon[1])} MB")


def time_flood(corpora: Path, work: Path) -> None:
    """The worst case for memory: both the model and the ledger reach their caps."""
    chance = random.Random(1)
    letters = bytes(ord("a") + byte % 26 if byte % 8 else ord(" ") for byte in range(256))

    def flood() -> Mail:
        for _, raw in synthetic(corpora, 10 * MESSAGES):
            head, _, body = raw.partition(b"\n\n")
            yield Label.SPAM, b"%s\n\n%s\n%s" % (head, chance.randbytes(200).translate(letters), body)

    write_mboxes(work / "flood", flood(), MBOX_BYTES)
    host = Host(work / "flooded")
    run("`learn`, a 2 GB mbox with random words", host.state, "learn", "--spam", work / "flood/spam.mbox")
    status = host.trainer.status()
    row("Its model", f"{status.tokens:,} tokens, {status.model_bytes / 1e6:.0f} MB")


def time_hosts(corpora: Path, work: Path) -> None:
    large = large_site(corpora, work)
    succeed(large, "backup", work / "moving")
    with postgres() as server, contextlib.ExitStack() as running:
        address = server.new_database()
        hosts = [Host(work / f"mx{number}", address) for number in range(3)]
        row("`restore` into PostgreSQL", f"{succeed(hosts[0], 'restore', work / 'moving'):.1f} s")
        learned = hosts[0].scorer.estimator.spam + hosts[0].scorer.estimator.ham
        for host in hosts:
            running.enter_context(serving(host))
            if host is hosts[1]:
                row("A new host builds its model", f"{until_learned([host], learned):.1f} s")
        until_learned(hosts, learned)
        for count in (1, 3000):
            write_mboxes(work / f"new{count}", unseen(corpora, count, f"new{count}"))
            boxes = [path for path in (work / f"new{count}").iterdir() if path.stat().st_size]
            took, learned = succeed(hosts[0], "learn", *boxes), learned + count
            row(
                f"`learn` of {count:,}; then until all have it",
                f"{took:.2f} s; {until_learned(hosts, learned):.2f} s",
            )
        time.sleep(5)
        mail = list(unseen(corpora, REPORTS, "shared"))
        took, learned = seconds(lambda: report_all(hosts[0], iter(mail))), learned + REPORTS
        row(
            f"{REPORTS} reports; then until all have them",
            f"{took:.1f} s; {until_learned(hosts, learned):.2f} s",
        )
        time.sleep(5)
        row("`status`", f"{statistics.median(succeed(hosts[0], 'status') for _ in range(5)):.2f} s")
        row("The database on disk", f"{hosts[0].trainer.status().ledger_bytes / 1e6:.0f} MB")


PARTS = {
    "bulk": time_bulk,
    "commands": time_commands,
    "daemon": time_daemon,
    "flood": time_flood,
    "hosts": time_hosts,
}


def main() -> None:
    if len(sys.argv) < 2 or not PARTS.keys() >= set(sys.argv[2:]):
        sys.exit(__doc__)
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    with open_folder() as work:
        for part in sys.argv[2:] or PARTS:
            PARTS[part](Path(sys.argv[1]), work)


if __name__ == "__main__":
    main()
