"""An index: one `ham PATH` or `spam PATH` a line, with paths relative to the index."""

import os
import re
from collections.abc import Iterable, Iterator

from spamodds.label import Label
from spamodds.sources.item import Problem
from spamodds.sources.labels import WORDS

LINE = re.compile(r"""["']?([A-Za-z]+)["']?(?:\s*[,;:|]\s*|\s+)(\S.*)""")
HEADER = re.compile(r"\W*(?:label|class)\W+(?:path|file|filename|name)\W*", re.IGNORECASE)
PATH_SHAPE = re.compile(r"[^\s:]*[/\\][^\s/]+|.*\.(?:eml|txt|mbox)\W?")
MAX_PATH = 4096
SHAPE = "expected `ham PATH` or `spam PATH`"


def index_lines(name: str, lines: Iterable[str]) -> Iterator[tuple[Label, str] | Problem]:
    """Each label with the path as typed."""
    for number, line in enumerate(lines, 1):
        word, _, path = line.partition(" ")
        if (label := WORDS.get(word)) and (path[:1].isalnum() or path.startswith("/")):
            yield label, path.rstrip()
        elif not (text := line.strip()).strip(",;") or text.startswith("#") or HEADER.fullmatch(text):
            continue
        elif (match := LINE.fullmatch(text)) and (label := WORDS.get(match[1].lower())):
            yield label, match[2]
        else:
            yield Problem(f"{name}:{number}", f"{SHAPE}, found {text[:60]!r}")


def resolve_path(typed: str, folder: str) -> str | None:
    """The file that a path names once a comment, quotes, `~` and backslashes are understood."""
    bare = re.sub(r"\s+#.*|[\s,;]+$", "", typed[:MAX_PATH]).strip("\"'")
    spellings = (bare, os.path.expanduser(bare), bare.replace("\\ ", " "), bare.replace("\\", "/"))
    return next(filter(os.path.exists, (os.path.join(folder, spelt) for spelt in spellings if spelt)), None)


def is_index(lines: Iterable[str], folder: str) -> bool:
    """Whether labels are followed by the names of files, where a table would have text."""
    paths = [entry[1][:MAX_PATH] for entry in index_lines("", lines) if not isinstance(entry, Problem)][:10]
    files = sum(bool(PATH_SHAPE.fullmatch(path) or resolve_path(path, folder)) for path in paths)
    return 2 * files >= max(len(paths), 1)
