"""How the pages put values into words."""

import math
import time
from collections.abc import Callable
from typing import Any

from markupsafe import Markup, escape

from spamodds.printable import printable

# Harmless in a page, and needed by some scripts and emoji: spaces, the soft hyphen and the joiners.
LAYOUT = frozenset("\t\n\r\xa0\xad\u200c\u200d\u202f\u3000" + "".join(map(chr, range(0x2000, 0x200B))))


def visible(value: object) -> object:
    """Every value in a page passes here before it is escaped, so none can reverse or hide text."""
    if not isinstance(value, str) or isinstance(value, Markup) or value.isprintable():
        return value
    return value.translate({ord(char): printable(char) for char in set(value) - LAYOUT})


def sentence(text: str) -> str:
    """A message that was written to follow `spamodds:`."""
    first = text.partition(" ")[0]
    start = first.capitalize() if first.isalpha() and first.islower() else first
    return f"{start}{text[len(first) :]}{'' if text.endswith(('.', '?')) else '.'}"


def with_code(text: str) -> Markup:
    """Our own messages mark commands with backticks."""
    parts = [escape(visible(part)) for part in text.split("`")]
    return Markup().join(Markup("<code>%s</code>") % part if n % 2 else part for n, part in enumerate(parts))


def score(log_odds: float | None, sign: str = "") -> str:
    return "none" if log_odds is None else f"{log_odds:{sign}z.2f}".replace("-", "−")


def moment(seconds: float, layout: str = "%-d %b %H:%M") -> str:
    return time.strftime(layout, time.localtime(seconds))


def size(count: int) -> str:
    return f"{count / 1e6:,.1f} MB" if count >= 1e6 else f"{math.ceil(count / 1000)} KB"


FILTERS: dict[str, Callable[..., Any]] = {
    "full_moment": lambda seconds: moment(seconds, "%a %-d %b %Y, %H:%M:%S %Z"),
    "moment": moment,
    "number": "{:,}".format,
    "score": score,
    "sentence": sentence,
    "size": size,
    "with_code": with_code,
}
