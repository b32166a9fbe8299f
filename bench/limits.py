"""What hostile mail costs: python -m bench.limits [WORD]

Each kind is built at 10 MB and at ten times that, and scored as the milter would, in a process of its own
that is killed past 1 GB or 30 seconds. Memory is what the reader and the tokenizer allocate at their peak.
Time includes the converter's children, but not its start. WORD chooses the kinds with it in their names.
"""

import base64
import multiprocessing
import resource
import sys
import time
import tracemalloc
from collections.abc import Callable, Iterator

from bench import hostile_html
from bench.hostile_html import MULTIPART, numbered
from spamodds.filter.views import weigh_with_views
from spamodds.mail.documents.converter import CONVERTER
from spamodds.mail.mime import Reader, parse
from testkit.documents import CARRIERS, attached, deflated, pdf, signed, winmail
from testkit.model import sample_estimator
from testkit.tokens import TOKENIZER, html, part

CHUNK_BYTES = 65_535
LONG_PATH = "%25é" * 60
BASE64, QUOTED = (f"Content-Transfer-Encoding: {name}" for name in ("base64", "quoted-printable"))


def files(name: str, make: Callable[[], bytes]) -> tuple[bytes, Callable[[], bytes]]:
    return MULTIPART, lambda: attached(make(), name=name) + b"--b\n"


def bomb(unit: bytes, megabytes: int) -> Callable[[], bytes]:
    return lambda: pdf("a", "b", deflated(unit, megabytes))


def called_text(kind: str, make: Callable[[], bytes]) -> tuple[bytes, Callable[[], bytes]]:
    return MULTIPART, lambda: part(base64.encodebytes(make()), kind, BASE64) + b"--b\n"


def long_text(words: int) -> str:
    return " ".join(f"aб{n:x}" for n in range(words))


def nested_files(levels: int = 6) -> bytes:
    inner = MULTIPART + part("a\n--b\n", "text/plain; name=a" + "; a=b" * 800) * 100
    for _ in range(levels):
        inner = attached(inner, name="a.eml")
    return inner


# An opening, and what repeats after it.
KINDS: dict[str, tuple[bytes, bytes | Callable[[], bytes]]] = {
    "attachment": (MULTIPART + part("", "application/pdf", BASE64), b"QUJD" * 19 + b"\r\n"),
    "blank attachment": (MULTIPART + part("", "application/pdf"), b"\r\n"),
    "distinct words": (part(""), numbered(lambda n: f"{n:x} ")),
    "one line": (MULTIPART + b"\n", b"-"),
    "dashed lines": (MULTIPART + b"\n", b"--\r\n"),
    "dashes in lines": (MULTIPART + b"\n", b"\r\n-"),
    "headers": (b"", numbered(lambda n: f"X-{n}: a\n")),
    "folded header": (b"Subject: a\n", b" b\n"),
    "folded headers": (b"", b"To: a\n" + b" b\n" * 20_000),
    "encoded words": (b"", b"To: " + b"=?utf-7?q?a?==?big5?b?pKQ=?=" * 1000 + b"\n"),
    "parameters": (MULTIPART, part("a\n--b\n", "text/plain; charset*1*=a" + "; a=b" * 800)),
    "parts": (MULTIPART, b"\na\n--b\n"),
    "nesting": (b"", numbered(lambda n: f"Content-Type: multipart/mixed; boundary={n}\n\n--{n}\n")),
    "undeclared parts": (MULTIPART, part("--c\nContent-A: b\n\nx\n" * 400, "multipart/mixed") + b"--b\n"),
    "base64 padding": (MULTIPART, part("QQ==" * 15_000, "text/html", BASE64) + b"\n--b\n"),
    "soft breaks": (part("", "text/html", QUOTED), b"= \r\n"),
    "uuencoded lines": (
        MULTIPART,
        part("begin 1\n" + "~\n" * 20_000, "text/html", "Content-Transfer-Encoding: uue") + b"--b\n",
    ),
    "unclosed tags": (html(""), b"<b><i></u>"),
    "attributes": (html("<a "), b"alt=b "),
    "styles": (html(""), numbered(lambda n: f"<p style='color:rgb({n},1,2);height:{n}em;top:{n}'>")),
    "long styles": (
        html(""),
        numbered(lambda n: "<p style='" + "".join(f"color:rgb({n},{m},2);" for m in range(200)) + "'>", 500),
    ),
    "entities": (html(""), numbered(lambda n: f"&a{n:030x}")),
    "entities in attributes": (html(""), numbered(lambda n: f"<i alt='&a{n:020x};&b{n:020x};'>")),
    "links": (
        html(""),
        numbered(lambda n: f"<a href='http://{'a.' * 100}{n}.com/é'>{'b.' * 90}{n}.org</a>", 9000),
    ),
    "wrapped links": (
        html(""),
        numbered(
            lambda n: f"<a href='http://{n}.com/?{f'u=http%253a//é{n}.org/{LONG_PATH}&' * 5}'>b.org</a>", 900
        ),
    ),
    "attached PDFs, inflating": files("a.pdf", bomb(b" ", 1000)),
    "attached PDFs, endless text": files("a.pdf", bomb(b"BT /F 9 Tf (a) Tj ET ", 50)),
    "attached PDFs, no index": files("a.pdf", lambda: b"%PDF-1.4\n" + b"1 0 obj <<" * 290_000),
    "attached pages, styles": files(
        "a.htm", numbered(lambda n: f"<p style='color:rgb({n},1,2)'>{n}", 40_000)
    ),
    "attached pages, brackets": files("a.htm", lambda: b"<" * 1_900_000),
    "attached SVG": files("a.svg", lambda: b"<text><tspan " * 8000),
    "attached invitations": files(
        "a.ics", lambda: b"BEGIN:VCALENDAR\n" + b"URL;a" * 9000 + b"\nURL:a" * 9000
    ),
    "attached texts": files("a.txt", lambda: "aб a://\u0301".encode() * 9000),
    "attached texts, in sections": files("a.txt", lambda: long_text(30_000).encode()),
    "attached pages, in sections": files("a.htm", lambda: f"<p>{long_text(30_000)}".encode()),
    "attached PDFs, in sections": files("a.pdf", lambda: pdf(long_text(7000), "b")),
    "attached PDFs, called text": called_text("text/plain; name=a.pdf", bomb(b" ", 100)),
    "attached PDFs, called text and unnamed": called_text("text/plain", lambda: pdf(long_text(7000), "b")),
    "attached RTF": files("a.rtf", lambda: b"{\\rtf1" + b"{\\field{\\*\\fldinst{HYPERLINK " * 9000),
    "attached winmail.dat": files("a.dat", lambda: winmail() + winmail(text="a")[6:] * 50_000),
    "attached S/MIME": files("a.p7m", lambda: signed(html("<b>a" * 500_000))),
    "attached message files": files("a.eml", nested_files),
    "attached messages": (
        MULTIPART,
        part(html("<i alt='&a;'>a" * 9000), "message/rfc822; name=a") + b"\n--b\n",
    ),
    "addresses in text": (part(""), b"a://"),
    "comments": (html("<!--"), b"->"),
    "combining marks": (part("a"), "\u0301\u0323".encode()),
    "look-alikes": (part(""), "aб ".encode()),
    "symbols": (part(""), numbered(lambda n: chr(0x1F300 + n % 9000))),
    "ideographs": (part(""), numbered(lambda n: chr(0x4E00 + n * n % 20_000) + "a")),
    "squared words": (part(""), "㌀".encode()),
    **hostile_html.KINDS,
}


def chunks(opening: bytes, unit: bytes, size: int) -> Iterator[bytes]:
    yield opening
    block = unit * (CHUNK_BYTES // len(unit) + 1)
    while size > 0:
        for at in range(0, min(size, len(block)), CHUNK_BYTES):
            yield block[at : at + CHUNK_BYTES]
        size -= len(block)


def cpu_seconds() -> float:
    return time.process_time() + CONVERTER.cpu_seconds


def measure(kind: str, size: int) -> tuple[float, float, float, list[str]]:
    resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
    resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
    opening, unit = KINDS[kind]
    unit = unit() if callable(unit) else unit
    estimator = sample_estimator()

    def score() -> tuple[int, list[str]]:
        reader = Reader(in_transit=True)
        for chunk in chunks(opening, unit, size):
            reader.feed(chunk)
        held = tracemalloc.get_traced_memory()[1]
        message = reader.finish()
        tokenized = TOKENIZER.read(message)
        # A low score has every view weighed.
        weigh_with_views(lambda keys: estimator.weigh(keys)._replace(log_odds=0), tokenized)
        return held, tokenized.limits

    for carrier in CARRIERS.values():
        parse(carrier("a", "b"))
    started = cpu_seconds()
    score()
    spent = cpu_seconds() - started
    tracemalloc.start()
    held, limits = score()
    return spent * 1e3, held / 1e6, tracemalloc.get_traced_memory()[1] / 1e6, limits


if __name__ == "__main__":
    sample_estimator()
    print(
        "| Kind | ms at 10 MB | ms at 100 MB | MB while reading | MB while scoring | Limits |\n"
        + "|---" * 6
        + "|"
    )
    with multiprocessing.get_context("fork").Pool(1, maxtasksperchild=1) as pool:
        for name in (kind for kind in KINDS if "".join(sys.argv[1:]) in kind):
            small, large = (pool.apply_async(measure, (name, size)).get(60) for size in (10**7, 10**8))
            cells = [
                name,
                f"{small[0]:.0f}",
                f"{large[0]:.0f}",
                f"{large[1]:.1f}",
                f"{large[2]:.1f}",
                " ".join(large[3]),
            ]
            print("|", " | ".join(cells), "|", flush=True)
