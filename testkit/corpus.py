"""The public corpora, and large sets of distinct, realistic mail made from them."""

import random
from collections.abc import Iterator
from pathlib import Path

from spamodds.label import Label

Corpus = list[tuple[str, Path]]


def read_index(index: str | Path) -> Corpus:
    root = Path(index).resolve().parent
    rows = (line.split(None, 1) for line in Path(index).read_text().splitlines())
    return [(label, root / name) for label, name in rows]


def labelled(corpora: Path, split: str, *halves: str) -> list[tuple[Label, bytes]]:
    indexes = [corpora / "splits" / split / half for half in halves or ("train", "test")]
    return [(Label(label), path.read_bytes()) for index in indexes for label, path in read_index(index)]


def synthetic(corpora: Path, count: int) -> Iterator[tuple[Label, bytes]]:
    """The `spamassassin` messages over and over, each with its own Message-ID and some text of its own.

    The text is an Enron message with a tenth of its words misspelt, so that the vocabulary keeps growing.
    """
    chance = random.Random(1)
    mail = labelled(corpora, "spamassassin")
    texts: dict[Label, list[list[bytes]]] = {label: [] for label in Label}
    for mailbox in range(1, 7):
        for label, raw in labelled(corpora, f"enron{mailbox}"):
            texts[label].append(raw.partition(b"\n\n")[2].split()[:120])
    for number in range(count):
        label, raw = mail[number % len(mail)]
        head, _, body = raw.partition(b"\n\n")
        words = [
            word + chance.randbytes(1).hex().encode() * (chance.random() < 0.1)
            for word in chance.choice(texts[label])
        ]
        yield label, b"Message-ID: <%d@bench.example>\n%s\n\n%s\n%s" % (number, head, b" ".join(words), body)
