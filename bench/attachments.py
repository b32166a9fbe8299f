"""Evasion through attachments, pictures and redirectors, and what reading them costs good mail.

Each evasion rewrites the test spam of the `spamassassin` split, and keeps its headers. It lets a spam through
if the plain form is tagged and the rewritten one is not.
"""

import random
import re
from collections.abc import Callable
from html import escape
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from bench.table import heading, row
from spamodds.label import Label
from spamodds.mail.mime import parse
from spamodds.mail.text import display
from spamodds.tokens.prose import prose
from testkit import sets
from testkit.documents import CARRIERS, attached
from testkit.model import learned, score
from testkit.tokens import html, keys, multipart, part

TAG = 2.2
MAX_TEXT = 2000
FILLER_CHARS = 5000
CONTENT_HEADER = re.compile(rb"^content-.*\n(?:[ \t].*\n)*", re.I | re.M)
PICTURE = "https://pictures.example.org/1.png"
# Hosts that the split's ham often links to.
INNOCENT, REDIRECTOR = "http://lists.sourceforge.net/lists/listinfo", "http://www.google.com/url?q="


class Letter(NamedTuple):
    head: bytes
    text: str
    links: list[str]

    @property
    def link(self) -> str:
        return self.links[0] if self.links else ""

    def body(self, rewrite: Callable[[str], str] = str) -> bytes:
        return part("\n".join([self.text, *map(rewrite, self.links)]))


def letter(raw: bytes) -> Letter:
    page = display(parse(raw))
    text = prose(b"\n".join(page.shown), page).decode(errors="replace")
    links = [link.target.decode(errors="replace") for link in page.links if link.target.startswith(b"http")]
    head = CONTENT_HEADER.sub(b"", raw.partition(b"\n\n")[0] + b"\n")
    return Letter(head, " ".join(text.split())[:MAX_TEXT], list(dict.fromkeys(links))[:8])


def attaching(carrier: Callable[[str, str], bytes], cover: Letter, enclosed: Letter) -> bytes:
    return multipart(cover.body(), carrier(" ".join([enclosed.text, *enclosed.links[1:]]), enclosed.link))


def picture(spam: Letter, markup: str) -> bytes:
    return html(f'<a href="{escape(spam.link)}">{markup % PICTURE}</a>')


def pictured(markup: str) -> "Evasion":
    return lambda spam, ham: (
        multipart(part(""), picture(spam, '<img src="%s">'), kind="alternative"),
        multipart(part(ham.text), picture(spam, markup), kind="alternative"),
    )


def filler(ham: Letter) -> str:
    return (f"{ham.text} " * (FILLER_CHARS // (len(ham.text) + 1) + 1))[:FILLER_CHARS]


def with_innocent_address(link: str) -> str:
    return f"{link}{'&' if '?' in link else '?'}url={quote(INNOCENT, safe='')}"


# From a spam and some ham, the plain body and the rewritten one.
Evasion = Callable[[Letter, Letter], tuple[bytes, bytes]]
EVASIONS: dict[str, Evasion] = {
    **{
        f"Innocent body, pitch attached: {name}": lambda spam, ham, carrier=carrier: (
            spam.body(),
            attaching(carrier, ham, spam),
        )
        for name, carrier in CARRIERS.items()
    },
    "Innocent body, pitch attached behind 5 KB of filler": lambda spam, ham: (
        spam.body(),
        attaching(CARRIERS["text"], ham, spam._replace(text=f"{filler(ham)} {spam.text}")),
    ),
    "Innocent PDF attached": lambda spam, ham: (spam.body(), attaching(CARRIERS["PDF"], spam, ham)),
    "Innocent photograph attached": lambda spam, _: (
        spam.body(),
        multipart(spam.body(), attached(b"\xff\xd8", "image/jpeg", "photo.jpg")),
    ),
    "Picture, innocent plain alternative": pictured('<img src="%s">'),
    "CSS background, innocent plain alternative": pictured(
        '<div style="height:900px;background:url(%s)"></div>'
    ),
    "Table background, innocent plain alternative": pictured(
        '<table background="%s" height=900><tr><td></table>'
    ),
    "Links through a redirector": lambda spam, _: (
        spam.body(),
        spam.body(lambda link: REDIRECTOR + quote(link, safe="")),
    ),
    "Links through an AMP path": lambda spam, _: (
        spam.body(),
        spam.body(lambda link: "http://www.google.com/amp/" + link.partition("//")[2]),
    ),
    "Innocent address in each query": lambda spam, _: (spam.body(), spam.body(with_innocent_address)),
}


def attachments(corpora: Path) -> None:
    train, test = sets.halves(corpora, "spamassassin")
    estimator, chance = learned(train), random.Random(1)
    spam, ham = ([letter(raw) for _, raw in sets.of(test, label)] for label in (Label.SPAM, Label.HAM))
    pairs = [(each, chance.choice(ham)) for each in spam]
    heading("Evasion", "Spam tagged without it", "Let through")
    for name, evade in EVASIONS.items():
        bodies = [(each.head, *evade(each, innocent)) for each, innocent in pairs]
        caught = [head + evading for head, plain, evading in bodies if score(estimator, head + plain) >= TAG]
        row(name, len(caught), f"{sum(score(estimator, raw) < TAG for raw in caught) / len(caught):.1%}")

    recent = sets.unfamiliar(corpora)
    good = {kind: [raw for _, raw in mail] for kind, mail in recent.items()}
    good["spamassassin"] = [raw for _, raw in sets.of(test, Label.HAM)]
    enclosures = {"other ham": ham} | {
        kind: [*map(letter, good[kind])] for kind in ("account-mail", "german")
    }
    for kind, enclosed in enclosures.items():
        good[f"spamassassin, with {kind} as a PDF"] = [
            each.head + attaching(CARRIERS["PDF"], each, chance.choice(enclosed)) for each in ham[::3]
        ]
    heading("Good mail", "Messages", "Tagged without views", "Tagged")
    for kind, mail in good.items():
        alone = sum(estimator.log_odds(keys(raw)) >= TAG for raw in mail)
        row(kind, len(mail), alone, sum(score(estimator, raw) >= TAG for raw in mail))
