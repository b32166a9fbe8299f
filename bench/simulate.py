"""A month at a simulated site: python -m bench.simulate CORPORA FILTER reports|nightly [SITE...]

FILTER is spamodds, bogofilter, rspamd or spamassassin. The sites are spamassassin, enron-a and enron-b.
With `nightly`, spamodds runs `sweep` each night, and a peer learns read mail as ham and Junk as spam.
testkit/simulation.py has the site and its users.
"""

import contextlib
import io
import itertools
import os
import socket
import sys
import tempfile
import time
from pathlib import Path

from bench import peers
from bench.replay import deliver, events
from spamodds.clock import DAY
from spamodds.label import Label
from testkit.corpus import Corpus
from testkit.simulation import SITES, Costs, Delivery, Habits, costs, live, mailbox, schedule
from testkit.spamodds import Spamodds

# On bench.peers' scale, where 0 is indifference.
PEER_THRESHOLDS = {"bogofilter": 0.49, "rspamd": 0.4, "spamassassin": 0.49}
# Learning takes effect within a second.
LEARNING_SECONDS = 1.2


class PeerSorter:
    def __init__(self, name: str, home: Path, stack: contextlib.ExitStack) -> None:
        self._name, self._home = name, home
        self._paths: dict[Delivery, Path] = {}
        self._taught: set[Delivery] = set()
        self._port = name == "rspamd" and stack.enter_context(
            peers.rspamd_server(home, f"{home}/milter", [], 1)
        )

    def sort(self, mail: list[Delivery]) -> None:
        scores = self._run([], [(each.label, self._path(each)) for each in mail])
        for each, score in zip(mail, scores, strict=True):
            each.score, each.tagged = score, score >= PEER_THRESHOLDS[self._name]

    def report(self, reports: list[tuple[Label, Delivery]]) -> None:
        self._run([(label, self._path(each)) for label, each in reports if each not in self._taught], [])
        self._taught.update(each for _, each in reports)

    def sweep(self, settled: list[Delivery]) -> None:
        seen = [each for each in settled if each.in_junk or "S" in each.flags]
        self.report([(Label.SPAM if each.in_junk else Label.HAM, each) for each in seen])

    def _path(self, mail: Delivery) -> Path:
        if mail not in self._paths:
            self._paths[mail] = self._home / f"{len(self._paths)}.eml"
            self._paths[mail].write_bytes(mail.raw)
        return self._paths[mail]

    def _run(self, train: Corpus, test: Corpus) -> list[float]:
        if self._port:
            for label, path in train:
                peers.rspamd_post(self._port, f"learn{label}", path)
            return [peers.rspamd_score(self._port, path) for _, path in test]
        with contextlib.redirect_stderr(io.StringIO()):
            return getattr(peers, self._name)(train, test, self._home)


class ProductSorter:
    """The product with its defaults, through the milter, the spamd socket and Maildirs."""

    def __init__(self, home: Path, stack: contextlib.ExitStack, **settings: object) -> None:
        self._home, self._serial = home, itertools.count()
        self._added: dict[Delivery, dict[str, str]] = {}
        self._product = Spamodds(home, {"spamd": {"socket": f"unix:{home}/spamd"}, **settings})
        stack.enter_context(self._product.serving("--socket", f"unix:{home}/milter"))

    def sort(self, mail: list[Delivery]) -> None:
        time.sleep(LEARNING_SECONDS)
        for each in mail:
            added = self._added[each] = self._receive(each)
            each.score, each.tagged = float(added.get("X-Spam-Score", 0)), "X-Spam-Flag" in added

    def report(self, reports: list[tuple[Label, Delivery]]) -> None:
        for label, each in reports:
            raw = self._delivered(each)
            head = f"TELL SPAMC/1.5\r\nMessage-class: {label}\r\nSet: local\r\nUser: {each.user}\r\n"
            with socket.socket(socket.AF_UNIX) as link, link.makefile("rb") as replies:
                link.connect(f"{self._home}/spamd")
                link.sendall(f"{head}Content-length: {len(raw)}\r\n\r\n".encode() + raw)
                answer = replies.readline()
            assert answer.split()[1] == b"0", answer

    def sweep(self, settled: list[Delivery]) -> None:
        for each in settled:
            self._store(each.user, ".Junk" * each.in_junk, self._delivered(each), each.flags)
        self._product.run("sweep", self._home / "vmail")

    def _receive(self, mail: Delivery) -> dict[str, str]:
        """The headers that the milter adds."""
        return self._milter(mail.raw, {b"R": b"<%b>\0" % mail.user.encode()})

    def _milter(self, raw: bytes, envelope: dict[bytes, bytes], **macros: str) -> dict[str, str]:
        steps = [(step, envelope.get(step, data)) for step, data in events(raw)]
        return deliver(f"{self._home}/milter", steps, **macros).added

    def _store(self, user: str, folder: str, raw: bytes, flags: str) -> None:
        # Ten days old by the real clock, so past any waiting period.
        when = int(time.time()) - 10 * DAY
        login, _, domain = user.partition("@")
        inbox = self._home / "vmail" / domain / login / "Maildir"
        for name, place in itertools.product(("", ".Junk", folder), ("cur", "new", "tmp")):
            (inbox / name / place).mkdir(parents=True, exist_ok=True)
        path = inbox / folder / f"cur/{when}.M{next(self._serial)}.mx:2,{flags}"
        path.write_bytes(raw)
        os.utime(path, (when, when))

    def _delivered(self, mail: Delivery) -> bytes:
        lines = [
            f"Delivered-To: {mail.user}",
            self._received(mail),
            *(f"{name}: {value}" for name, value in reversed(self._added.get(mail, {}).items())),
        ]
        return "".join(f"{line}\n" for line in lines).encode() + mail.raw

    def _received(self, mail: Delivery) -> str:
        return "Received: from mail.example.org by mx.example.test; 1 Jan 2027 00:00 +0000"


def simulate(corpora: Path, site: str, name: str, *, nightly: bool) -> Costs:
    days = schedule([mailbox(corpora, box) for box in SITES[site]], seed=1)
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
        home = Path(folder)
        sorter = ProductSorter(home, stack) if name == "spamodds" else PeerSorter(name, home, stack)
        return costs(live(days, sorter, Habits(), nightly=nightly))


def main() -> None:
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    corpora, name, feedback, *sites = sys.argv[1:]
    if (
        name not in ("spamodds", *PEER_THRESHOLDS)
        or feedback not in ("reports", "nightly")
        or {*sites} - {*SITES}
    ):
        sys.exit(__doc__)
    print("site", *Costs._fields, sep="\t")
    results = []
    for site in sites or SITES:
        results.append(simulate(Path(corpora), site, name, nightly=feedback == "nightly"))
        print(site, *results[-1], sep="\t", flush=True)
    print("all", *map(sum, zip(*results, strict=True)), sep="\t")


if __name__ == "__main__":
    main()
