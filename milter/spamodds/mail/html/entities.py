"""HTML's character references, in UTF-8."""

import re
from functools import lru_cache
from html import unescape

# In an attribute, a name without its semicolon is more likely a parameter of a URL.
IN_ATTRIBUTE = re.compile(rb"(&(?:#\w{1,32}+;?|\w{1,32}+;))")
MAX_REFERENCES = 64


@lru_cache(maxsize=1024)
def entity(reference: bytes) -> bytes:
    return unescape(reference.decode("ascii")).replace("\xa0", " ").encode()


def unescaped(attribute: bytes) -> bytes:
    # Most are addresses with no other reference than this.
    plain = attribute.replace(b"&amp;", b"&", MAX_REFERENCES) if ord(";") in attribute else attribute
    if ord(";") not in plain and ord("#") not in plain:
        return plain
    pieces = IN_ATTRIBUTE.split(attribute, MAX_REFERENCES)
    pieces[1::2] = map(entity, pieces[1::2])
    return b"".join(pieces)
