# cython: infer_types=True
"""Read an Authentication-Results header by the grammar of RFC 8601 2.2."""

import re
from functools import lru_cache
from typing import NamedTuple

from spamodds.mail.comments import QUOTED, without_comments
from spamodds.mail.limits import KIB

# Real verifiers leave slashes and equals signs unquoted, which the grammar would not allow.
VALUE = rb'(?:%s|[^\s";]++)' % QUOTED
SERVER = re.compile(rb"\s*+(%s)\s*+(?:1\s*+)?(?=;)" % VALUE, re.S)
STATEMENT = re.compile(rb'(?:[^;"]++|%s)++' % QUOTED, re.S)
METHOD = re.compile(rb"\s*+([a-z0-9-]++)\s*+(?:/\s*+1\s*+)?=\s*+([a-z0-9-]{1,16}+)(?!\S)")
PROPERTY = re.compile(rb"\s*+([\w-]++)\s*+(?:\.\s*+([\w-]++)\s*+)?=\s*+(%s*+)" % VALUE, re.S)
# A longer header is not read at all, since cutting it could turn one domain into another.
MAX_BYTES = 8 * KIB


class MethodResult(NamedTuple):
    """One check, all in lower case: `dkim`, `pass` and `{"header.d": "example.org"}`."""

    method: bytes
    result: bytes
    properties: dict[bytes, bytes]


class ResultsHeader(NamedTuple):
    # The authserv-id in lower case, and the queue ID that OpenDKIM and OpenDMARC can append to it.
    server: bytes = b""
    queue_id: bytes = b""
    results: tuple[MethodResult, ...] = ()


# One message's headers are read for their origin, for its tokens and for the policy.
@lru_cache(maxsize=16)
def parse_results(value: bytes) -> ResultsHeader:
    """Empty for a malformed header or an unknown version. A malformed result is left out."""
    text = without_comments(value) if len(value) <= MAX_BYTES else b""
    if not (opening := SERVER.match(text)):
        return ResultsHeader()
    server, _, queue_id = _unquoted(opening[1]).partition(b"/")
    results = []
    for statement in STATEMENT.findall(text.lower(), opening.end()):
        if method := METHOD.match(statement):
            results.append(MethodResult(method[1], method[2], _properties(statement, method.end())))
    return ResultsHeader(server.lower().rstrip(b"."), queue_id, tuple(results))


def _properties(statement: bytes, at: int) -> dict[bytes, bytes]:
    properties: dict[bytes, bytes] = {}
    while found := PROPERTY.match(statement, at):
        kind, name, value = found.groups()
        properties.setdefault(kind + b"." + name if name else kind, _unquoted(value))
        at = found.end()
    return properties


def _unquoted(value: bytes) -> bytes:
    return re.sub(rb'\\(.)|"', rb"\1", value) if ord('"') in value else value
