"""The pairs of mail to learn and mail to score that accuracy is measured on."""

import random
from pathlib import Path

from spamodds.label import Label
from testkit.corpus import labelled

Mail = list[tuple[Label, bytes]]
Sets = dict[str, tuple[Mail, Mail]]

ENRON = [f"enron{number}" for number in range(1, 7)]
SPLITS = [*ENRON, "sms", "spamassassin"]
PADDING_BYTES = 2048


def halves(corpora: Path, split: str) -> tuple[Mail, Mail]:
    return labelled(corpora, split, "train"), labelled(corpora, split, "test")


def splits(corpora: Path) -> Sets:
    return {name: halves(corpora, name) for name in SPLITS}


def published(corpora: Path, *folders: str) -> Mail:
    """Folders of the SpamAssassin corpus, shuffled for the peers that learn as they go."""
    paths = [path for folder in folders for path in sorted((corpora / "spamassassin" / folder).iterdir())]
    random.Random(1).shuffle(paths)
    return [(Label.HAM if "ham" in path.parent.name else Label.SPAM, path.read_bytes()) for path in paths]


def drifting(corpora: Path) -> Sets:
    """Other periods, other mailboxes, and little to learn from."""
    mail = splits(corpora)
    first, second = (
        published(corpora, "easy_ham", "hard_ham", "spam"),
        published(corpora, "easy_ham_2", "spam_2"),
    )
    sets = {"spamassassin, first collection to second": (first, second)}
    for name in ("enron1", "enron3", "enron5"):
        train, test = mail[name]
        sets[f"{name}, first quarter to last"] = train[: len(train) // 2], test[len(test) // 2 :]
    for own, other in (("enron1", "enron2"), ("enron2", "enron3"), ("enron6", "enron5")):
        sets[f"{own} to {other}"] = mail[own][0], mail[other][1]
    for name in ("enron2", "enron6", "spamassassin"):
        sets[f"{name}, 300 learned"] = mail[name][0][-300:], mail[name][1]
    return sets


def folder(corpora: Path, name: str, label: Label) -> Mail:
    return [(label, path.read_bytes()) for path in sorted((corpora / name).glob("*.eml"))]


def unfamiliar(corpora: Path) -> dict[str, Mail]:
    """Recent good mail, of kinds that the splits lack."""
    kinds = ("newsletters", "account-mail", "bounces", "german")
    return {kind: folder(corpora, f"ham-2020s/{kind}", Label.HAM) for kind in kinds}


def some(mail: Mail, ham: int, spam: int) -> Mail:
    return [*of(mail, Label.HAM)[-ham:], *of(mail, Label.SPAM)[-spam:]]


def of(mail: Mail, label: Label) -> Mail:
    return [row for row in mail if row[0] == label]


def mislabelled(mail: Mail, share: float) -> Mail:
    wrong = set(random.Random(1).sample(range(len(mail)), round(share * len(mail))))
    other = {Label.HAM: Label.SPAM, Label.SPAM: Label.HAM}
    return [(other[label] if at in wrong else label, raw) for at, (label, raw) in enumerate(mail)]


def padded(mail: Mail, *, in_front: bool = False) -> Mail:
    """The same mail, with text from its ham added to each spam that is one unencoded part."""
    chance = random.Random(1)
    text = b"\n".join(
        raw.partition(b"\n\n")[2] for _, raw in of(mail, Label.HAM) if is_plain(raw, b"text/html")
    )
    result = of(mail, Label.HAM)
    for label, raw in of(mail, Label.SPAM):
        if is_plain(raw):
            head, _, body = raw.partition(b"\n\n")
            start = chance.randrange(len(text) - PADDING_BYTES)
            pieces = [body, text[start : start + PADDING_BYTES]]
            result.append((label, head + b"\n\n" + b"\n".join(pieces[::-1] if in_front else pieces)))
    return result


def is_plain(raw: bytes, *also_not: bytes) -> bool:
    head = raw.partition(b"\n\n")[0].lower()
    return not any(mark in head for mark in (b"multipart/", b"base64", *also_not))


def write_index(folder: Path, mail: Mail) -> Path:
    folder.mkdir(parents=True)
    for number, (_, raw) in enumerate(mail):
        (folder / f"{number:06}").write_bytes(raw)
    (folder / "index").write_text("".join(f"{label} {number:06}\n" for number, (label, _) in enumerate(mail)))
    return folder / "index"
