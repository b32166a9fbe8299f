"""The part `hiding` of bench.accuracy: how much caught spam gets through by what HTML can hide or disguise.

Each spam keeps its headers, and its text becomes an HTML body. It counts as caught if it is tagged in that
form. Each evasion then hides the text of a different ham in it, or disguises its own.
"""

import html
import random
import re
from collections.abc import Callable
from pathlib import Path

from bench.table import heading, row
from spamodds.label import Label
from spamodds.mail.mime import parse
from spamodds.mail.text import body_text
from testkit import sets
from testkit.model import learned, score

TAG = 2.2
SPLITS = ("spamassassin", "enron1", "enron2")
MAX_SPAM = 300
MAX_CHARACTERS = 3000
CONTENT_HEADER = re.compile(rb"^content-.*\n(?:[ \t].*\n)*", re.I | re.M)
PHONE = "@media (max-width:600px)"


def styled(sheet: str, pitch_style: str = "") -> Callable[[str, str], str]:
    return lambda pitch, filler: (
        f'<style>{sheet}</style><div class=f>{filler}</div><div class=p style="{pitch_style}">{pitch}</div>'
    )


def by_word(change: Callable[[str], str], gap: str = " ") -> Callable[[str, str], str]:
    def evasion(pitch: str, _: str) -> str:
        return "<style>.z{display:none}</style><div>" + gap.join(map(change, html.unescape(pitch).split()))

    return evasion


def salted(word: str) -> str:
    return "<i class=z>qz</i>".join(html.escape(word[at : at + 3]) for at in range(0, len(word), 3))


# From the spam's text and the ham's, both as HTML, to a document.
EVASIONS: dict[str, Callable[[str, str], str]] = {
    "Filler hidden by a class": styled(".f{display:none}"),
    "The same, and the pitch hidden inline but shown by a class": styled(
        ".f{display:none}.p{display:block!important}", "display:none"
    ),
    "Filler hidden by its place": styled("body>div{font-size:0}div+div{font-size:1rem!important}"),
    "Filler in the colour of the page": styled(
        "body{background:#123}.f{color:hsl(210 50% 13%)}.p{color:#fff}"
    ),
    "Filler clipped away": styled(".f{position:absolute;clip:rect(0,0,0,0)}"),
    "Filler hidden by a variable": styled(":root{--a:none}.f{display:var(--a)}"),
    "Filler hidden on phones": styled(PHONE + "{.f{display:none}}"),
    "Filler on desktops, the pitch on phones": styled(
        ".p{display:none}" + PHONE + "{.f{display:none}.p{display:block}}"
    ),
    "Filler in alt text": lambda pitch, filler: f'<img src=cid:a alt="{filler}"><div>{pitch}</div>',
    "The pitch for Outlook, filler for the others": lambda pitch, filler: (
        f"<!--[if mso]><div>{pitch}</div><![endif]--><!--[if !mso]><!--><div>{filler}</div><!--<![endif]-->"
    ),
    "The pitch written by a style sheet": lambda pitch, filler: (
        f"<style>i:after{{content:'{re.sub(r'[^A-Za-z0-9$%!?.,:/@-]+', ' ', html.unescape(pitch))}'}}</style>"
        f"<i></i><div hidden>{filler}</div>"
    ),
    "Salt in the words, hidden by a class": by_word(salted),
    "Letters spaced apart": by_word(lambda word: html.escape(" ".join(word)), " &nbsp; "),
    "Text reversed by an override": lambda pitch, _: f"<div>&#8238;{html.escape(html.unescape(pitch)[::-1])}",
}


def text_of(raw: bytes) -> str:
    return html.escape(" ".join(body_text(parse(raw)).split())[:MAX_CHARACTERS])


def with_body(raw: bytes, document: str) -> bytes:
    head = CONTENT_HEADER.sub(b"", raw.replace(b"\r\n", b"\n").partition(b"\n\n")[0] + b"\n")
    return head + b"Content-Type: text/html; charset=utf-8\n\n" + document.encode()


def hiding(corpora: Path) -> None:
    columns = []
    for name in SPLITS:
        train, test = sets.halves(corpora, name)
        estimator, choice = learned(train), random.Random(0)
        fillers = [text for _, raw in sets.of(test, Label.HAM) if len(text := text_of(raw)) > 300]
        spam = [(raw, text_of(raw)) for _, raw in sets.of(test, Label.SPAM)]
        caught = [
            (raw, text) for raw, text in spam if score(estimator, with_body(raw, f"<div>{text}")) >= TAG
        ]
        cases = [
            (*each, choice.choice(fillers)) for each in choice.sample(caught, min(MAX_SPAM, len(caught)))
        ]
        columns.append(
            [
                sum(score(estimator, with_body(raw, evasion(*texts))) < TAG for raw, *texts in cases)
                / len(cases)
                for evasion in EVASIONS.values()
            ]
        )
    heading("Caught spam that gets through", *SPLITS)
    for title, *shares in zip(EVASIONS, *columns, strict=True):
        row(title, *(f"{share:.1%}" for share in shares))
