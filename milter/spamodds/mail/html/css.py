"""The rarer syntax of CSS: comments, escapes, variables and generated text."""

import re

STRING = rb""""(?:[^"\\\n]++|\\.)*+"?|'(?:[^'\\\n]++|\\.)*+'?"""
ESCAPE = re.compile(rb"\\(?:([0-9a-fA-F]{1,6})\s?|(.))", re.S)
# Strings and addresses are matched only so that nothing inside them is taken for a comment.
DISGUISE = re.compile(rb"(%s|url\([^)'\"]*+)|/\*.*?(?:\*/|\Z)|\\(?:[0-9a-fA-F]{1,6}\s?|.)" % STRING, re.S)
DEFINITION = re.compile(rb"(--\w[\w-]{0,63}+)\s{0,8}+:([^;{}\"'!]{0,64})")
VARIABLE = re.compile(rb"var\(\s*(--[\w-]+)\s*(?:,((?:[^()]|\([^()]*\))*+))?\)", re.I)
GENERATED = re.compile(rb"content\s*+:\s*+(%s)" % STRING, re.I | re.S)
MAX_DEFINITIONS = 1000
MAX_VALUES = 4


def undisguised(block: bytes) -> bytes:
    """Declarations without comments and escapes."""
    return DISGUISE.sub(_plain, block)


def _plain(found: re.Match[bytes]) -> bytes:
    if found[1] or found[0].startswith(b"/"):
        return found[1] or b" "
    letter = unescaped_css(found[0])
    return letter if letter.isalpha() or letter == b"-" else b"_"


def unescaped_css(text: bytes) -> bytes:
    return ESCAPE.sub(
        lambda found: found[2] or chr(min(int(found[1], 16), 0x10FFFF)).encode(errors="replace"), text
    )


def generated_text(block: bytes) -> bytes:
    """What the `content` property would put on the page."""
    return b" ".join(unescaped_css(text.strip(b"\"'")) for text in GENERATED.findall(block))


def definitions(document: bytes) -> dict[bytes, list[bytes]]:
    """Every value that each variable is given anywhere, whichever elements that applies to."""
    found: dict[bytes, list[bytes]] = {}
    for _, each in zip(range(MAX_DEFINITIONS), DEFINITION.finditer(document), strict=False):
        found.setdefault(each[1], []).append(each[2].strip())
    return found


def possible_values(value: bytes, variables: dict[bytes, list[bytes]]) -> list[bytes]:
    """What a value with a variable in it can come to. Empty if that is unknown."""
    found = VARIABLE.search(value)
    if not found:
        return []
    choices = {*variables.get(found[1], []), *([found[2].strip()] if found[2] else [])}
    values = [value[: found.start()] + choice + value[found.end() :] for choice in sorted(choices)]
    return [] if len(values) > MAX_VALUES or any(b"var(" in each.lower() for each in values) else values
