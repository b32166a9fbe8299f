"""What users' tastes cost, and how well they recognise a sender: python -m bench.tastes CORPORA [PART...]

The parts are `senders`, on real newsletters, and `scale`, whose users and moves are synthetic.
"""

import random
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import pairwise
from pathlib import Path
from statistics import fmean, median

from msgspec.structs import replace

from bench.replay import deliver, events
from bench.table import heading, row
from spamodds.chunks import chunked
from spamodds.filter.learning import claim_of
from spamodds.label import Label
from spamodds.ledger import training
from spamodds.ledger.records import Batch, Claim, Kind
from spamodds.mail.mime import parse
from spamodds.settings.scoring import TokenSettings
from spamodds.site_key import SiteKey
from spamodds.strength import Strength
from spamodds.taste import Sender, Traits
from spamodds.tokens.author import author_of
from spamodds.tokens.sender import sender_of
from testkit.basics import open_folder
from testkit.corpus import labelled
from testkit.ledger import Host
from testkit.spamodds import Spamodds

USERS, MOVES_EACH, SENDERS, ROUNDS = 10_000, 20, 20_000, 9
LEARNING = {"max_messages": 10**6}
PEAK_MEMORY = """
import sys, msgspec
from spamodds.filter.scorer import Scorer
from spamodds.mail.mime import parse
from spamodds.settings.schema import Settings
scorer = Scorer(msgspec.convert({"state": sys.argv[1]}, Settings))
scorer.score(parse(b"From: a@b.example\\n\\nHi"), ["user1@example.test"])
print(next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))
"""


def described(raw: bytes) -> Sender | None:
    message = parse(raw)
    return sender_of(message, author_of(message, TokenSettings()))


def senders(corpora: Path) -> None:
    """Each newsletter is compared with another from its address, as if the user had moved that one."""
    mail = [path.read_bytes() for path in sorted((corpora / "ham-2020s/newsletters").iterdir())]
    by_address = defaultdict(list)
    for sender in filter(None, map(described, mail)):
        by_address[sender.address].append(Traits.of(sender, SiteKey(b"bench")))
    pairs = [pair for issues in by_address.values() for pair in pairwise(issues)]
    tests = Traits.is_genuine, Traits.is_like, Traits.is_more_of
    heading("Pairs", "A rescue applies", "A move into Junk applies", "Such a move stays personal")
    row(
        len(pairs),
        *(f"{sum(test(later, moved) for moved, later in pairs) / len(pairs):.0%}" for test in tests),
    )


def moves(known: list[Sender]) -> Iterator[Claim]:
    """Nine in ten are into Junk. Each user has also read one message, so that the model has their counts."""
    chance = random.Random(1)
    pool = known + [Sender(f"news@{number}.example") for number in range(SENDERS - len(known))]
    blank = claim_of(parse(b"Subject: moved\n\n"), Label.HAM)
    assert blank
    for user in (f"user{number}@example.test" for number in range(USERS)):
        yield replace(
            blank, identity=chance.randbytes(16), user=user if known else "", strength=Strength.READ
        )
        for sender in chance.sample(pool, MOVES_EACH) if known else ():
            label = Label.SPAM if chance.random() < 0.9 else Label.HAM
            move = replace(blank, identity=chance.randbytes(16), label=label, user=user, sender=sender)
            yield replace(move, strength=Strength.MOVED, alias=user)


def scale(corpora: Path) -> None:
    sets = {
        "spamassassin": [raw for _, raw in labelled(corpora, "spamassassin", "test")][::3],
        "newsletters": [path.read_bytes() for path in sorted((corpora / "ham-2020s/newsletters").iterdir())],
    }
    found = (described(raw) for mail in sets.values() for raw in mail)
    known = [*{sender.address: sender for sender in found if sender}.values()]
    with open_folder() as work:
        hosts = [Host(work / name, learning=LEARNING) for name in ("none", "few", "all")]
        for host, moved in zip(hosts, ([], known[::5], known), strict=True):
            host.teach(labelled(corpora, "spamassassin", "train"), Batch(Kind.LEARN, "corpus", "bench"))
            add_users(host, moved)
        heading("Cost", "No users", f"{USERS:,} users, a fifth of the senders moved", "All senders moved")
        row("The model's files, MB", *(f"{host.model().size / 1e6:.0f}" for host in hosts))
        row("A scorer's memory, MB", *(f"{peak_kilobytes(host) / 1e3:.0f}" for host in hosts))
        for name, mail in sets.items():
            for place, measure in (("the milter", in_milter), ("one process", in_process)):
                none, *others = measure(hosts, mail)
                more = (f"{each:.0f} ({each / none - 1:+.0%})" for each in others)
                row(f"`{name}` in {place}, µs", f"{none:.0f}", *more)


def peak_kilobytes(host: Host) -> int:
    return int(subprocess.check_output([sys.executable, "-c", PEAK_MEMORY, host.state]))


def add_users(host: Host, known: list[Sender]) -> None:
    """All hosts get the same token counts, so that they do the same work on each message's text."""
    for claims in chunked(moves(known), 20_000):
        with host.trainer.ledger.writing() as writer:
            training.learn(writer, Batch(Kind.SWEEP, "synthetic", "bench"), claims)
    with host.trainer.ledger.writing() as writer:
        removed = "UPDATE messages SET label = NULL, username = '' WHERE strength = ?"
        writer.database.run(removed, int(Strength.MOVED))
        totals = "SELECT COUNT(*) FROM messages WHERE label = ?"
        writer.head.spam, writer.head.ham = (
            writer.database.run(totals, one)[0][0] for one in (Label.SPAM, Label.HAM)
        )
        writer.save_head()
    host.trainer.update_model(afresh=True)


def in_milter(hosts: list[Host], mail: list[bytes]) -> list[float]:
    """A worker's mean CPU time for a message to one recipient, on each host."""
    scripts = [
        [(step, b"<user%d@example.test>\0" % number if step == b"R" else data) for step, data in events(raw)]
        for number, raw in enumerate(mail)
    ]

    def once(daemon: Spamodds) -> Iterator[float]:
        # What clock_getcpuclockid(3) gives on Linux.
        clock = ~daemon.children()[0] << 3 | 2
        for script in scripts:
            started = time.clock_gettime(clock)
            deliver(str(daemon.state / "milter.sock"), script)
            yield (time.clock_gettime(clock) - started) * 1e6

    with ExitStack() as stack:
        sites = [Spamodds(host.folder, {"learning": LEARNING}) for host in hosts]
        daemons = [stack.enter_context(site.serving("--workers=1")) for site in sites]
        return typical([[[*once(daemon)] for daemon in daemons] for _ in range(ROUNDS)])


def in_process(hosts: list[Host], mail: list[bytes]) -> list[float]:
    """Mean CPU time to parse and score a message for one recipient, on each host."""

    def once(host: Host) -> Iterator[float]:
        scorer = host.scorer
        for number, raw in enumerate(mail):
            recipients, started = [f"user{number}@example.test"], time.thread_time()
            scorer.score(parse(raw), recipients)
            yield (time.thread_time() - started) * 1e6

    return typical([[[*once(host)] for host in hosts] for _ in range(ROUNDS)])


def typical(rounds: list[list[list[float]]]) -> list[float]:
    """For each host, the mean over the messages of their median over the rounds."""
    return [fmean(map(median, zip(*times, strict=True))) for times in zip(*rounds, strict=True)]


if __name__ == "__main__":
    for part in sys.argv[2:] or ("senders", "scale"):
        {"senders": senders, "scale": scale}[part](Path(sys.argv[1]))
