"""Time the spamd socket, and a move of 500 messages into Junk, on a large ledger. It needs root.

python -m bench.spamd CORPORA [--learned N]
"""

import argparse
import itertools
import json
import statistics
import time
from pathlib import Path

from spamodds.filter.trainer import Trainer
from spamodds.ledger.records import Batch, Kind
from spamodds.settings.schema import Settings
from spamodds.sources import Item
from testkit.corpus import synthetic
from testkit.sites import dovecot_site
from testkit.spamc import SPAMD_SOCKET, exchange, report, request
from testkit.spamodds import Spamodds

MOVED = 500
REQUESTS = 300
ATTACHMENT = b"QUJDREVGR0hJSktMTU5PUFFSU1RVVldYWVowMTIzNDU2Nzg5QUJDREVGR0hJSktMTU5PUFFSU1RV\n" * 135_000
LARGE = (
    b"Subject: a large attachment\nContent-Type: multipart/mixed; boundary=b\n\n--b\n\nHere it is.\n--b\n"
    b"Content-Type: application/pdf\nContent-Transfer-Encoding: base64\n\n%b--b--\n" % ATTACHMENT
)


def median_ms(address: Path, requests: list[bytes]) -> float:
    times = []
    for data in requests:
        start = time.perf_counter()
        reply = exchange(address, data)
        times.append(time.perf_counter() - start)
        if not reply.startswith(b"SPAMD/1.1 0 "):
            raise SystemExit(f"the reply was {reply[:200]!r}")
    return statistics.median(times) * 1000


def measure(corpora: Path, learned: int) -> dict[str, float]:
    mail = synthetic(corpora, learned + MOVED + REQUESTS)

    def train(spamodds: Spamodds) -> None:
        items = (Item("synthetic", label, raw) for label, raw in itertools.islice(mail, learned))
        trainer = Trainer(Settings(state=str(spamodds.state)))
        trainer.learn(items, Batch(Kind.LEARN, "synthetic", "bench"))
        trainer.close()

    with dovecot_site({}, train) as site:
        address = site.mta.host.path(SPAMD_SOCKET)
        unseen = list(itertools.islice(mail, REQUESTS))
        figures = {
            f"{verb}, {size}": median_ms(address, [request(verb, raw) for raw in messages])
            for size, messages in (("5 KB", [raw for _, raw in unseen]), ("10 MB", [LARGE] * 9))
            for verb in ("CHECK", "PROCESS")
        }
        figures["TELL, 5 KB"] = median_ms(address, [report(raw, label) for label, raw in unseen])
        site.dovecot.store("mover", [raw for _, raw in mail])
        start = time.perf_counter()
        site.dovecot.move("mover", "INBOX", "Junk")
        figures[f"Moving {MOVED} messages into Junk"] = (time.perf_counter() - start) * 1000
        batches = json.loads(site.spamodds.run("history", "--json", "--reporter", "mover"))
        # Most of this mail is ham, so most of the moves are noted but not believed.
        if (kept := sum(batch["spam"] + batch["noted"] + batch["confirmed"] for batch in batches)) != MOVED:
            raise SystemExit(f"only {kept} of {MOVED} moves were recorded")
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--learned", type=int, default=100_000)
    args = parser.parse_args()
    print("| Request | Milliseconds |\n|---|--:|")
    for name, milliseconds in measure(args.corpora, args.learned).items():
        print(f"| {name} | {milliseconds:,.1f} |")


if __name__ == "__main__":
    main()
