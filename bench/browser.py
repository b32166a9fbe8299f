"""Our visible words against Chromium's: python -m bench.browser CORPORA [FOLDER...] [--differences]

It needs Debian's chromium. Each HTML part is laid out offline and without scripts, in a window as wide as a
desktop's. A word counts as visible there if it has a box on the page that is not clipped away, and a size,
an opacity and a colour that can be read. One browser does all pages, and its answers are kept in .cache.

Words are the distinct tokens of a part's text. Uncertain words are those that we find only some clients to
show, so the table gives both bounds: the words that are shown, and those together with the uncertain ones.
"""

import hashlib
import html
import json
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from spamodds.field import Field
from spamodds.mail.charsets import to_utf8
from spamodds.mail.headers import first
from spamodds.mail.html.renderer import render
from spamodds.mail.limits import MAX_WORDS
from spamodds.mail.mime import parse
from spamodds.mail.rendered import Rendered
from spamodds.mail.values import parameter
from spamodds.tokens.bag import Bag
from spamodds.tokens.fold import fold
from testkit.visibility import HIDING, SHOWING

CACHE = Path(".cache/browser.json")
SCRIPT = Path(__file__).with_suffix(".js").read_text()
# The policy reaches the frames, and lets nothing be fetched. Their sandbox keeps their scripts from running.
PAGE = """<!doctype html><meta charset=utf-8>
<meta http-equiv=Content-Security-Policy content="default-src 'none'; style-src 'unsafe-inline';
 script-src 'nonce-bench'"><body><script nonce=bench>const documents = %s;\n%s</script>"""
FLAGS = (
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync", "--dns-prefetch-disable", "--no-proxy-server"),
    *("--host-resolver-rules=MAP * ~NOTFOUND", "--dump-dom"),
)


def html_parts(folder: Path) -> dict[str, bytes]:
    return {
        f"{path.name}#{number}": to_utf8(
            part.text, parameter(first(part.headers, "content-type"), b"charset")
        )
        for path in sorted(folder.iterdir())
        if path.suffix in (".eml", "") and path.is_file()
        for number, part in enumerate(parse(path.read_bytes()).parts)
        if part.content_type == "text/html" and part.text
    }


def in_chromium(documents: list[bytes]) -> list[str]:
    """The text that can be seen in each document."""
    known: dict[str, str] = json.loads(CACHE.read_text()) if CACHE.exists() else {}
    names = [hashlib.sha256(SCRIPT.encode() + each).hexdigest()[:24] for each in documents]
    if missing := {name: each for name, each in zip(names, documents, strict=True) if name not in known}:
        sources = json.dumps([each.decode(errors="replace") for each in missing.values()])
        with tempfile.TemporaryDirectory() as folder:
            page = Path(folder, "page.html")
            page.write_text(PAGE % (sources.replace("<", "\\u003c"), SCRIPT))
            as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
            command = ["chromium", *FLAGS, *as_root, f"--user-data-dir={folder}/profile", page.as_uri()]
            dump = subprocess.run(command, check=True, capture_output=True, text=True).stdout
        found = re.search(r"<pre>(.*)</pre>", dump, re.S)
        if not found:
            sys.exit("Chromium gave no result.")
        known |= zip(missing, json.loads(html.unescape(found[1])), strict=True)
        CACHE.parent.mkdir(exist_ok=True)
        CACHE.write_text(json.dumps(known))
    return [known[name] for name in names]


def words(*texts: bytes) -> set[bytes]:
    bag = Bag(readable=True)
    bag.words(Field.WORD, b"", fold(b" ".join(texts), set()), MAX_WORDS)
    return set(bag.texts)


def compare(title: str, documents: dict[str, bytes], texts: list[str], differences: bool) -> None:
    total = Counter[str]()
    for (name, source), text in zip(documents.items(), texts, strict=True):
        render(source, rendered := Rendered())
        theirs, shown = words(text.encode(errors="replace")), words(*rendered.shown)
        possible = shown | words(*rendered.uncertain)
        total.update(
            theirs=len(theirs), shown=len(shown), right=len(shown & theirs), found=len(possible & theirs)
        )
        kinds = {
            "not seen": shown - theirs,
            "missed": theirs - possible,
            "uncertain": theirs & possible - shown,
        }
        for kind, some in kinds.items():
            if differences and some:
                print(f"{name}: {len(some)} {kind}:", b" ".join(sorted(some)[:8]).decode(), file=sys.stderr)
    shares = (
        total["right"] / total["shown"],
        total["right"] / total["theirs"],
        total["found"] / total["theirs"],
    )
    print(
        f"| {title} | {len(documents):,} | {total['theirs']:,} |",
        " | ".join(f"{each:.2%}" for each in shares),
        "|",
    )


def main(corpora: Path, folders: list[Path], differences: bool) -> None:
    sets = {"The tests' cases": {each: each.encode() for each in (*HIDING, *SHOWING)}}
    for folder in (*folders, corpora / "ham-2020s/newsletters", corpora / "spam-2026"):
        sets[folder.name] = html_parts(folder)
    texts = iter(in_chromium([source for documents in sets.values() for source in documents.values()]))
    print(
        "| Mail | HTML parts | Words | Precision | Recall | Recall with uncertain words |\n"
        + "|---" * 6
        + "|"
    )
    for title, documents in sets.items():
        compare(title, documents, [next(texts) for _ in documents], differences)


if __name__ == "__main__":
    paths = [Path(argument) for argument in sys.argv[1:] if argument != "--differences"]
    if not paths:
        sys.exit(__doc__)
    main(paths[0], paths[1:], "--differences" in sys.argv)
