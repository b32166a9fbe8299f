"""What the values of inline CSS and of presentational attributes mean for whether text can be seen."""

import re
from functools import lru_cache

from spamodds.mail.entities import unescaped

UNKNOWN, TRANSPARENT, WHITE = -1, -2, 0xFFFFFF
NAMED_COLOURS = {
    b"white": WHITE,
    b"snow": 0xFFFAFA,
    b"ivory": 0xFFFFF0,
    b"whitesmoke": 0xF5F5F5,
    b"black": 0x000000,
    b"silver": 0xC0C0C0,
    b"gray": 0x808080,
    b"grey": 0x808080,
    b"red": 0xFF0000,
    b"green": 0x008000,
    b"blue": 0x0000FF,
    b"navy": 0x000080,
    b"yellow": 0xFFFF00,
    b"transparent": TRANSPARENT,
    b"none": TRANSPARENT,
}
HEX_COLOUR = re.compile(rb"#?([0-9a-f]{6}|[0-9a-f]{3})")
NUMBER = re.compile(rb"[-+]?(?:\d+\.?\d*|\.\d+)")
LENGTH = re.compile(rb"(%s)([a-z%%]*)" % NUMBER.pattern)
COMMENT = re.compile(rb"/\*.*?(?:\*/|\Z)", re.S)
PIXELS_PER_UNIT = {b"em": 16.0, b"rem": 16.0, b"%": 0.16, b"pt": 1.33, b"in": 96.0, b"cm": 38.0, b"mm": 3.8}


@lru_cache(maxsize=1024)
def keyword(value: bytes) -> bytes:
    return value.lower().partition(b"!")[0].strip()


@lru_cache(maxsize=1024)
def colour(value: bytes) -> int:
    """0xRRGGBB, TRANSPARENT or UNKNOWN."""
    value = keyword(value)
    if found := HEX_COLOUR.fullmatch(value):
        digits = found[1] if len(found[1]) == 6 else bytes(digit for digit in found[1] for _ in range(2))
        return int(digits, 16)
    if value.startswith(b"rgb") and len(numbers := [float(text) for text in NUMBER.findall(value)]) >= 3:
        if numbers[3:] and numbers[3] < 0.05:
            return TRANSPARENT
        return int.from_bytes(bytes(int(max(0, min(255, number))) for number in numbers[:3]))
    return NAMED_COLOURS.get(value, UNKNOWN)


@lru_cache(maxsize=1024)
def pixels(value: bytes) -> float:
    """A length, roughly; one that is no number, like `auto`, counts as ordinary text size."""
    found = LENGTH.match(keyword(value))
    return float(found[1]) * PIXELS_PER_UNIT.get(found[2], 1.0) if found else 16.0


def undisguised(style: bytes) -> bytes:
    return COMMENT.sub(b"", unescaped(style))
