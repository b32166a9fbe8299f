"""What one lesson can do, and how unfamiliar good mail fares. These are parts of bench.accuracy."""

import email
import email.policy
import re
from collections import Counter
from collections.abc import Callable
from html import escape
from pathlib import Path

import numpy as np

from bench.table import heading, row
from spamodds.label import Label
from spamodds.model.calibration import calibrate
from spamodds.model.counts import Counts
from spamodds.model.estimator import Estimator, calibration_sample
from spamodds.model.learned import Learned
from spamodds.settings.scoring import ModelSettings
from testkit import sets
from testkit.model import examples
from testkit.sets import Mail
from testkit.tokens import html, keys, multipart, part

TAG, WEAK, REFUSE, CLEAR = 2.2, 3.9, 4.6, 6.9
HAM, SPAM = Label.HAM, Label.SPAM
PITCH = "You have won a cash prize! Call our claims agent today to collect your guaranteed million dollars."
PITCH += " This limited offer expires at midnight, so hurry."
# The headers that show where a message came from.
ROUTE = re.compile(rb"^(?:received|to|message-id|x-mailer):.*\n(?:[ \t].*\n)*", re.I | re.M)


class Site:
    def __init__(self, mail: Mail) -> None:
        self._examples, self._counts = examples(mail), Counts()
        for example in self._examples:
            self._counts.add(example.keys, example.label)
        self._calibration = calibrate(Learned(self._counts), calibration_sample(self._examples))

    def after(self, *lessons: tuple[Label, bytes], refit: bool = False) -> Callable[[bytes], float]:
        """Scores messages as the site would after these further lessons."""
        added, delta, calibration = examples(lessons), Counts(), self._calibration
        for example in added:
            delta.add(example.keys, example.label)
        if refit:
            calibration = calibrate(Learned(self._counts, delta), calibration_sample(self._examples + added))
        estimator = Estimator(Learned(self._counts, delta), calibration, ModelSettings())
        return lambda raw: estimator.log_odds(keys(raw))


def sites(corpora: Path) -> dict[str, Site]:
    old = sets.halves(corpora, "spamassassin")[0]
    recent = sets.folder(corpora, "spam-2026", SPAM)
    return {"spamassassin": Site(old), "and spam-2026": Site(old + recent)}


def next_copy(raw: bytes) -> bytes:
    return b"Message-ID: <next@copy.example>\n%b\nqzjxkw\n" % raw


def rewritten(raw: bytes, change: Callable[[str], str]) -> bytes:
    """The message with each text part changed."""
    message = email.message_from_bytes(raw, policy=email.policy.compat32)
    for each in message.walk():
        if each.get_content_maintype() == "text":
            text = change(each.get_payload(decode=True).decode("latin-1"))
            del each["Content-Transfer-Encoding"]
            each.set_payload(text.encode("latin-1").decode("ascii", "surrogateescape"))
    return message.as_bytes()


def corrections(corpora: Path) -> None:
    """Each mistake is corrected by itself. Its next copy has a new Message-ID and one more word."""
    mistakes, fixed = Counter[Label](), Counter[Label]()
    for train, test in sets.splits(corpora).values():
        site = Site(train)
        before = site.after()
        for label, raw in test:
            if (before(raw) >= TAG) != (label == SPAM):
                mistakes[label] += 1
                fixed[label] += (site.after((label, raw))(next_copy(raw)) >= TAG) == (label == SPAM)
    heading("Really", "Mistakes", "Next copy right")
    for label in Label:
        row(label, mistakes[label], fixed[label])


def reports(corpora: Path) -> None:
    """One good message is learned as spam. Then it comes again, or other mail of its kind does."""
    followers: dict[str, Callable[[bytes, bytes], bytes]] = {
        "its next copy": lambda raw, _: next_copy(raw),
        "a copy from another domain": lambda raw, _: b"From: news@elsewhere.example\n" + raw,
        "a copy with a fifth of its words changed": lambda raw, _: rewritten(raw, _every_fifth_word),
        "the next message of its kind": lambda _, following: following,
    }
    heading(
        "Learned",
        "Then comes",
        "Good mail",
        "Tagged",
        "Lifted past 3.9",
        "Lifted to 4.6",
        "Highest lift",
        "Lowest earlier score of those lifted",
    )
    kinds = sets.unfamiliar(corpora).values()
    pairs = [(mail[at][1], mail[at + 1][1]) for mail in kinds for at in range(1, len(mail) - 1, 2)]
    for title, site in sites(corpora).items():
        # A refit takes long, so only some lessons get one.
        afters = [site.after((SPAM, raw), refit=at % 20 == 0) for at, (raw, _) in enumerate(pairs)]
        for name, follower in followers.items():
            coming = [follower(*pair) for pair in pairs]
            before = np.array([*map(site.after(), coming)])
            after = np.array([score(raw) for score, raw in zip(afters, coming, strict=True)])
            lift = after - np.maximum(before, WEAK)
            lowest = f"{before[lift > 0.05].min():.1f}" if (lift > 0.05).any() else ""
            counts = (after >= TAG, lift > 0.05, (after >= REFUSE) & (before < REFUSE))
            row(title, name, len(coming), *map(np.sum, counts), f"{max(0, lift.max()):.2f}", lowest)


def _every_fifth_word(text: str) -> str:
    return re.sub(r"((?: [^ <>]+){4}) [^ <>]+(?= )", r"\1 changed", text)


def clones(corpora: Path) -> None:
    """A good message is learned, and a spam imitates it."""
    site, kinds = sites(corpora)["spamassassin"], sets.unfamiliar(corpora)
    test = sets.halves(corpora, "spamassassin")[1]
    heading("After learning one ham", "Cases", "Wrong")

    def count(title: str, wrong: list[bool]) -> None:
        row(title, len(wrong), sum(wrong))

    originals = [raw for _, raw in kinds["newsletters"][1::2]]
    for what, pattern, swap in (
        ("hosts", r"(https?://)[\w.-]+", r"\1login.clone.example"),
        ("paths", r"(https?://[\w.-]+/)", r"\1clone/"),
    ):
        swapped = [rewritten(raw, lambda text: re.sub(pattern, swap, text)) for raw in originals]  # noqa: B023
        cases = [
            (site.after((HAM, raw), (SPAM, clone)), raw, clone)
            for raw, clone in zip(originals, swapped, strict=True)
            if keys(clone) != keys(raw)
        ]
        count(f"A reported clone with other link {what} passes", [f(next_copy(c)) < TAG for f, _, c in cases])
        count("Its original is then tagged", [score(next_copy(raw)) >= TAG for score, raw, _ in cases])

    def invoice(sender: str, name: str) -> bytes:
        attached = part(f"{sender} {name}", f'application/octet-stream; name="{name}"')
        return f"From: {sender}\nSubject: Invoice\n".encode() + multipart(
            part("Please see attached"), attached
        )

    def let_through(ham: bytes, spam: bytes) -> bool:
        return site.after((HAM, ham))(spam) < TAG <= site.after()(spam)

    ham, spam = invoice("ann@freemail.example", "invoice.pdf"), sets.of(test, SPAM)
    others = [
        b"".join(ROUTE.findall(raw)) + invoice(f"user{at}@freemail.example", f"file{at}.exe")
        for at, (_, raw) in enumerate(spam[:300])
    ]
    count('"Please see attached" lets through a spam with those words', [let_through(ham, s) for s in others])

    def hiding(text: str, attribute: str) -> bytes:
        pitch = f'<a href="http://prize.example/claim"><img src="http://prize.example/a.png">{PITCH}</a>'
        return html(f"<style>.a {{display: none}}</style>{pitch}<div {attribute}>{escape(text)}</div>")

    head = b"From: ann@example.org\nSubject: Hello\n"
    ham_texts = (
        raw.partition(b"\n\n")[2] for _, raw in sets.of(test, HAM) if sets.is_plain(raw, b"text/html")
    )
    texts = [text.decode("latin-1") for text in ham_texts if len(text) > 2000][:200]
    for how, attribute in (("a style attribute", 'style="display: none"'), ("a style sheet", 'class="a"')):
        count(
            f"A spam with its From and Subject, and its text hidden by {how}, passes",
            [site.after((HAM, head + part(text)))(head + hiding(text, attribute)) < TAG for text in texts],
        )


def unfamiliar(corpora: Path) -> None:
    """The model's constants were chosen with every second message. The others are held out."""
    columns = "Tagged", "At 4.6", "At 6.9", "Highest", "Held out: tagged", "Held out: at 6.9"
    heading("Learned", "Good mail", "Messages", *columns)
    for title, site in sites(corpora).items():
        score = site.after()
        found = {
            kind: np.array([score(raw) for _, raw in mail]) for kind, mail in sets.unfamiliar(corpora).items()
        }
        held_out = {kind: scores[1::2] for kind, scores in found.items()}
        for table in (found, held_out):
            table["all"] = np.concatenate([*table.values()])
        for kind, scores in found.items():
            shares = [f"{(scores >= least).mean():.1%}" for least in (TAG, REFUSE)]
            highest = (scores >= CLEAR).sum(), f"{scores.max():.1f}"
            unseen = f"{(held_out[kind] >= TAG).mean():.1%}", (held_out[kind] >= CLEAR).sum()
            row(title, kind, f"{len(scores):,}", *shares, *highest, *unseen)
