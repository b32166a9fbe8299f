"""Accuracy beside the peers: python -m bench.accuracy CORPORA [--no-peers] [PART...]

The parts are splits, drift, odds, padding, hiding, attachments, corrections, reports, clones, unfamiliar and
collisions.
Splits, drift and padding also run the peers, which need Debian's bogofilter, crm114, rspamd, redis-server and
spamassassin. The peers take half an hour, so their scores are kept in .cache/peers.
"""

import hashlib
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from bench import harm, peers
from bench.attachments import attachments
from bench.hiding import hiding
from bench.table import heading, row
from spamodds.evaluation.figures import fewest_errors, ranking_error_percent
from spamodds.label import Label
from spamodds.mail.mime import parse
from testkit import sets
from testkit.corpus import synthetic
from testkit.sets import Mail, Sets
from testkit.tokens import TOKENIZER

PEERS = () if "--no-peers" in sys.argv else ("bogofilter", "crm114", "rspamd", "spamassassin")
CACHE = Path(".cache/peers")
TAG, CLEAR = 2.2, 6.9


def scores(name: str, train: Mail, test: Mail) -> np.ndarray:
    kept = CACHE / f"{name}-{hashlib.sha256(repr((train, test)).encode()).hexdigest()[:16]}.npy"
    if kept.exists():
        return np.load(kept)
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        indexes = sets.write_index(work / "train", train), sets.write_index(work / "test", test)
        (work / "home").mkdir()
        if name == "spamodds":
            return own_scores(*indexes, work / "home")
        found = np.array(getattr(peers, name)(*map(peers.read_index, indexes), work / "home"))
    CACHE.mkdir(parents=True, exist_ok=True)
    np.save(kept, found)
    return found


def own_scores(train: Path, test: Path, state: Path) -> np.ndarray:
    program = [sys.executable, "-m", "spamodds", "--state", state]
    subprocess.run([*program, "learn", "--index", train], check=True, capture_output=True)
    lines = subprocess.run([*program, "score", "--index", test], check=True, capture_output=True).stdout
    return np.array([float(line.split(b"\t")[0]) for line in lines.splitlines()])


def is_spam(mail: Mail) -> np.ndarray:
    return np.array([label == Label.SPAM for label, _ in mail])


def figures(found: np.ndarray, spam: np.ndarray) -> tuple[float, int]:
    return ranking_error_percent(found, spam), fewest_errors(found, spam)


def clear(found: np.ndarray, spam: np.ndarray) -> str:
    sure = found >= CLEAR
    return f"{sure[spam].mean():.0%} of spam; {sure[~spam].sum()} ham in {sure.sum():,}"


def compare(pairs: Sets) -> None:
    heading("Set", "spamodds", *PEERS, *["Ratio to the best"] * bool(PEERS), "At 1000:1 or more")
    own, best, every_score, every_label = [], [], [], []
    for title, (train, test) in pairs.items():
        spam, found = is_spam(test), scores("spamodds", train, test)
        ours, theirs = figures(found, spam), [figures(scores(name, train, test), spam) for name in PEERS]
        cells = [f"{ranking:.4f} ({count})" for ranking, count in (ours, *theirs)]
        if theirs:
            best.append(np.min(theirs, axis=0))
            cells.append(f"{ours[0] / best[-1][0]:.2f}")
        own.append(ours)
        every_score.append(found)
        every_label.append(spam)
        row(title, *cells, clear(found, spam))
    ranking, errors = overall(own)
    cells = [f"{ranking:.4f} ({errors})", *[""] * len(PEERS)]
    if best:
        cells.append(f"**{ranking / overall(best)[0]:.2f}**; {errors} errors against {overall(best)[1]}")
    row("All", *cells, clear(np.concatenate(every_score), np.concatenate(every_label)))


def overall(results: list) -> tuple[float, int]:
    rankings, errors = zip(*results, strict=True)
    return statistics.geometric_mean(rankings), int(sum(errors))


def odds(corpora: Path) -> None:
    mail = sets.splits(corpora)
    much_ham, much_spam = ("enron2", "enron3", "spamassassin"), ("enron4", "enron5", "enron6")
    conditions = {
        "Everything": (sets.SPLITS, lambda train: train),
        "2% of labels wrong": (sets.SPLITS, lambda train: sets.mislabelled(train, 0.02)),
        "50 ham, 50 spam": (sets.SPLITS, lambda train: sets.some(train, 50, 50)),
        "2,000 ham, 40 spam": (much_ham, lambda train: sets.some(train, 2000, 40)),
        "36 ham, 1,800 spam": (much_spam, lambda train: sets.some(train, 36, 1800)),
    }
    heading(
        "Learned", "Splits", "(1−ROCA)%", "Fewest errors", "Ham tagged", "Spam tagged", "At 1000:1 or more"
    )
    for title, (names, choose) in conditions.items():
        runs = [
            (scores("spamodds", choose(mail[name][0]), mail[name][1]), is_spam(mail[name][1]))
            for name in names
        ]
        ranking, errors = overall([figures(*run) for run in runs])
        found, spam = map(np.concatenate, zip(*runs, strict=True))
        tagged = [f"{(found[members] >= TAG).mean():.1%}" for members in (~spam, spam)]
        row(
            title,
            len(names),
            f"{ranking:.3f}",
            errors,
            *tagged,
            clear(found, spam),
        )


def padding(corpora: Path) -> None:
    def missed(name: str, train: Mail, test: Mail) -> int:
        found, spam = scores(name, train, test), is_spam(test)
        return int((found[spam] <= np.quantile(found[~spam], 0.99, method="higher")).sum())

    filters = ("spamodds", *PEERS[:1])
    heading("Split", "Padding", "Spam", *(f"Past {name}" for name in filters))
    for name in ("spamassassin", "enron1", "enron2"):
        train, test = sets.halves(corpora, name)
        for in_front in (False, True):
            attack = sets.padded(test, in_front=in_front)
            through = [missed(peer, train, attack) for peer in filters]
            row(name, "before the text" if in_front else "after the text", is_spam(attack).sum(), *through)
    heading("Split", "Ham tagged after learning plain spam", "After learning it padded")
    for name in ("spamassassin", "enron1", "enron2"):
        train, test = sets.halves(corpora, name)
        ham = sets.of(test, Label.HAM)
        tagged = [(scores("spamodds", mail, ham) >= TAG).sum() for mail in (train, sets.padded(train))]
        row(name, *(f"{count} of {len(ham):,}" for count in tagged))


def collisions(corpora: Path) -> None:
    texts: dict[int, int] = {}
    shared = set()
    for _, raw in synthetic(corpora, 100_000):
        for token in TOKENIZER.tokens(parse(raw)):
            if texts.setdefault(token.key, hash(token.text)) != hash(token.text):
                shared.add(token.key)
    heading("Keys in 100,000 messages", "Keys of more than one token")
    row(f"{len(texts):,}", len(shared))


PARTS = {
    "splits": lambda corpora: compare(sets.splits(corpora)),
    "drift": lambda corpora: compare(sets.drifting(corpora)),
    "odds": odds,
    "padding": padding,
    "hiding": hiding,
    "attachments": attachments,
    "corrections": harm.corrections,
    "reports": harm.reports,
    "clones": harm.clones,
    "unfamiliar": harm.unfamiliar,
    "collisions": collisions,
}

if __name__ == "__main__":
    arguments = [argument for argument in sys.argv[1:] if argument != "--no-peers"]
    if not arguments or not set(arguments[1:]) <= set(PARTS):
        sys.exit(__doc__)
    for part in arguments[1:] or PARTS:
        PARTS[part](Path(arguments[0]))
