"""Measure spamodds behind a real, private Postfix. It needs root, and scripts/unpack-servers.

    python -m bench.postfix refusals CORPORA    how much of the test mail gets a 550, with reject: 4.6
    python -m bench.postfix speed CORPORA       added latency and rate, beside rspamd and spamass-milter

The speed needs Debian's rspamd, redis-server and spamd, which run their Bayes classifier alone, offline.
"""

import argparse
import contextlib
import random
import re
import shutil
import statistics
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

from bench import peers
from testkit.basics import free_port, listening, wait_for
from testkit.host import Host, mail_host
from testkit.postfix import Postfix
from testkit.replay import CONNECTIONS, SPLIT, data_of, learn_split, refusals, submit
from testkit.spamodds import Spamodds

ROUNDS = 3
NO_MILTER = "no milter"


class Row(NamedTuple):
    mail: str
    milter: str
    median_ms: float
    added_ms: float
    per_second: float


@contextlib.contextmanager
def our_milter(host: Host, corpora: Path, place: str) -> Iterator[None]:
    settings = {"milter": {"socket": place, "mode": "0666"}}
    spamodds = Spamodds(host.folder / place.partition(":")[0], settings)
    learn_split(corpora, spamodds)
    with spamodds.serving():
        yield


def start_spamass_milter(host: Host, train: peers.Corpus, place: Path) -> None:
    (home := host.folder / "spamassassin").mkdir()
    peers.spamassassin(train, [], home)
    rules, spamd = home / "rules", home / "spamd.sock"
    (rules / "headers.cf").write_text(
        "required_score 0.5\nreport_safe 0\nadd_header spam Flag _YESNOCAPS_\nadd_header all Status _YESNO_\n"
    )
    host.run("chown", "-R", "nobody:", home)
    options = "--local --nouser-config --username=nobody --min-children=2 --max-children=2 --syslog=stderr"
    paths = [f"--configpath={rules}", f"--siteconfigpath={rules}", f"--socketpath={spamd}"]
    host.spawn("unshare", "--net", "spamd", *options.split(), *paths, log="/var/log/spamd.log")
    host.spawn("spamass-milter", "-p", place, "-m", "--", "-U", spamd, log="/var/log/spamd.log")
    wait_for(
        lambda: listening(spamd) and place.exists(), "spamd", log=host.path("/var/log/spamd.log").read_text
    )
    place.chmod(0o666)


@contextlib.contextmanager
def contestants(corpora: Path, with_peers: bool) -> Iterator[Postfix]:
    """One Postfix, with a port for each milter."""
    train = peers.read_index(corpora / SPLIT / "train")
    with mail_host("postfix", "spamc", "spamass-milter") as host, contextlib.ExitStack() as stack:
        (sockets := host.path("/var/spool/postfix/milters")).mkdir(parents=True)
        port = free_port()
        stack.enter_context(our_milter(host, corpora, f"unix:{sockets}/ours"))
        stack.enter_context(our_milter(host, corpora, f"inet:{port}@127.0.0.1"))
        milters = {
            NO_MILTER: "",
            "spamodds, unix": "unix:milters/ours",
            "spamodds, TCP": f"inet:127.0.0.1:{port}",
        }
        if with_peers:
            (home := host.folder / "rspamd").mkdir()
            stack.enter_context(peers.rspamd_server(home, f"{sockets}/rspamd mode=0666", train))
            start_spamass_milter(host, train, sockets / "spamass")
            milters |= {"rspamd": "unix:milters/rspamd", "spamass-milter": "unix:milters/spamass"}
        postfix = Postfix(host, services={name: {"smtpd_milters": place} for name, place in milters.items()})
        require_tagging(postfix, [path for label, path in train if label == "spam"][:10])
        yield postfix


def require_tagging(postfix: Postfix, spam: list[Path]) -> None:
    """A milter that fails open would look fast."""
    for name, port in postfix.ports.items():
        for path in spam:
            submit(port, data_of(path.read_bytes()), b"user@example.test")
        postfix.drain()
        copies = postfix.host.delivered("all")
        tagged = sum(bool(re.search(rb"(?im)^X-Spam(-Flag)?: yes", path.read_bytes())) for path in copies)
        if (tagged > len(spam) / 2) == (name == NO_MILTER):
            raise SystemExit(f"{name}: {tagged} of {len(spam)} learned spam messages were tagged")
        shutil.rmtree(postfix.host.path("/var/mail/all"))


def accepted(port: int, data: bytes) -> float:
    code, seconds = submit(port, data)
    if code != 250:
        raise SystemExit(f"Postfix answered {code}")
    return seconds


def median_latencies(postfix: Postfix, mail: list[bytes]) -> dict[str, float]:
    """One message at a time, through every port in a shuffled order, so that all meet the same noise."""
    seconds: dict[str, list[float]] = {name: [] for name in postfix.ports}
    shuffle = random.Random(1)
    for data in mail:
        for name in shuffle.sample(list(seconds), len(seconds)):
            seconds[name].append(accepted(postfix.ports[name], data))
    return {name: statistics.median(times) * 1000 for name, times in seconds.items()}


def rate(postfix: Postfix, name: str, mail: list[bytes]) -> float:
    start = time.perf_counter()
    with ThreadPoolExecutor(CONNECTIONS) as pool:
        list(pool.map(partial(accepted, postfix.ports[name]), mail))
    postfix.drain()
    return len(mail) / (time.perf_counter() - start)


def measure(corpora: Path, messages: int = 500, with_peers: bool = True) -> list[Row]:
    sets = {
        "5 KB": [path for _, path in peers.read_index(corpora / SPLIT / "test")],
        "34 KB": sorted((corpora / "spam-2026").rglob("*.eml")),
    }
    rows = []
    with contestants(corpora, with_peers) as postfix:
        for size, paths in sets.items():
            chosen = random.Random(1).sample(paths, min(messages, len(paths)))
            mail = [data_of(path.read_bytes()) for path in chosen]
            medians = median_latencies(postfix, mail)
            rounds = [{name: rate(postfix, name, mail) for name in medians} for _ in range(ROUNDS)]
            for name, median in medians.items():
                per_second = statistics.median(rates[name] for rates in rounds)
                rows.append(Row(size, name, median, median - medians[NO_MILTER], per_second))
    return rows


def table(rows: list[Row]) -> str:
    lines = ["| Mail | Milter | Median, ms | Added, ms | Messages a second |", "|---|---|--:|--:|--:|"]
    return "\n".join(lines + ["| {} | {} | {:.2f} | {:.2f} | {:.0f} |".format(*row) for row in rows])


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("what", choices=["refusals", "speed"])
    parser.add_argument("corpora", type=lambda text: Path(text).resolve())
    parser.add_argument("--messages", type=int, default=500, help="of each size, for the speed")
    parser.add_argument("--no-peers", action="store_true")
    args = parser.parse_args()
    if args.what == "speed":
        print(table(measure(args.corpora, args.messages, not args.no_peers)))
        return
    replies = refusals(args.corpora)
    for (label, code), count in sorted(replies.items()):
        total = sum(count for (other, _), count in replies.items() if other == label)
        print(f"{label}: {count} of {total} got {code} ({count / total:.1%})")


if __name__ == "__main__":
    main()
