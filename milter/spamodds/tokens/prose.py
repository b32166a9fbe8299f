# cython: infer_types=True, wraparound=False
"""Take out of a text what no one reads as words: web addresses and encoded blobs."""

import re

import cython
from cython.cimports.spamodds.mail.ascii import lower
from cython.cimports.spamodds.mail.scan import search

from spamodds.mail.limits import MAX_LINKS
from spamodds.mail.rendered import Link, Rendered
from spamodds.mail.transfer import ALPHABET

IS_BASE64 = cython.declare(bytes, bytes(byte in ALPHABET for byte in range(256)))
MIN_BLOB_BYTES = cython.declare(cython.const[cython.Py_ssize_t], 40)
# Uuencoded lines use most of ASCII, so only their frame gives them away.
UUENCODED = re.compile(rb"begin [0-7]{3,4} [^\n]{1,255}+\n(?:[!-M][ -`]{1,62}+\n)++")


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _is_base64(byte: cython.uchar) -> cython.bint:
    return IS_BASE64[byte] == 1


@cython.cfunc
@cython.exceptval(-1)
def _after_blob(text: bytes, at: cython.Py_ssize_t) -> cython.Py_ssize_t:
    """Pass the lines that end a block: a shorter one, and PGP's checksum."""
    end, short = len(text), False
    while at < end and text[at] == ord("\n"):
        stop = at + 1
        while stop < end and _is_base64(text[stop]):
            stop += 1
        whole = stop == end or (text[stop] <= ord(" ") and text[stop] != ord(" "))
        if not whole or stop == at + 1 or ((stop - at - 1) % 4 and text[at + 1] != ord("=")):
            break
        if short and text[at + 1] != ord("="):
            break
        short = stop - at <= MIN_BLOB_BYTES
        at = stop
    return at


@cython.cfunc
@cython.exceptval(-1)
def _is_encoded(text: bytes, start: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.bint:
    """A long run is no blob if it is a rule, or words that slashes join."""
    at: cython.Py_ssize_t
    joints: cython.Py_ssize_t = 0
    for at in range(start, end):
        joints += text[at] == ord("+") or text[at] == ord("/") or text[at] == ord("=")
    return joints * 6 < end - start


@cython.cfunc
@cython.exceptval(-2)
def _address_start(text: bytes, start: cython.Py_ssize_t, at: cython.Py_ssize_t) -> cython.Py_ssize_t:
    """Where an address starts, if the run of letters that ends here opens one; else -1."""
    if text[at] == ord(":") and at + 2 < len(text) and text[at + 1] == ord("/") and text[at + 2] == ord("/"):
        return max(start, at - 5) if at > start else -1
    if (
        text[at] == ord(".")
        and at - start == 3
        and lower(text[start]) == lower(text[start + 1]) == lower(text[start + 2]) == ord("w")
    ):
        return start
    return -1


@cython.cfunc
@cython.exceptval(-1)
def _next_suspect(text: bytes, start: cython.Py_ssize_t) -> cython.Py_ssize_t:
    """The start of the next run of base64's characters that is long, or ends as an address might begin."""
    data, table = cython.cast(cython.p_uchar, text), cython.cast(cython.p_uchar, IS_BASE64)
    end = len(text)
    run: cython.Py_ssize_t = 0
    while start < end:
        if run < 16:
            skipped: cython.Py_ssize_t = start
            while skipped + 16 < end and _is_plain(data + skipped):
                skipped += 16
            if skipped > start:
                start, run = skipped, 0
                while table[data[start - run - 1]]:
                    run += 1
        for at in range(start, min(start + 16, end)):
            # Arithmetic, since a branch at the end of every word would be mispredicted.
            byte: cython.uchar = data[at]
            if (run >= MIN_BLOB_BYTES) | (byte == ord(":")) | ((byte == ord(".")) & (run == 3)):
                return at - run
            run = (run + 1) & -cython.cast(cython.Py_ssize_t, table[byte])
        start += 16
    return end - run


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _is_plain(data: cython.p_uchar) -> cython.bint:
    """Whether 16 bytes have a space, and nothing of an address. The compiler tests them all at once."""
    spaces: cython.uchar = 0
    marks: cython.uchar = 0
    at: cython.Py_ssize_t
    for at in range(16):
        spaces |= data[at] <= ord(" ")
        marks |= (data[at] == ord(":")) | (data[at] | 32 == ord("w")) & (data[at + 1] == ord("."))
    return spaces != 0 and not marks and data[0] != ord(".")


def prose(text: bytes, rendered: Rendered) -> bytes:
    """The rest of the text. The addresses join the rendered links, and blobs are noted there."""
    done: cython.Py_ssize_t = 0
    if search(text, b"begin ") >= 0 and (plain := UUENCODED.sub(b" ", text)) is not text:
        text, rendered.encoded = plain, True
    end = len(text)
    pieces = []
    at = _next_suspect(text, 0)
    while at < end:
        start = at
        while at < end and _is_base64(text[at]):
            at += 1
        address = _address_start(text, start, at) if at < end else -1
        if address >= 0:
            while at < end and ord(" ") < text[at] <= ord("~") and text[at] not in b'"<>':
                at += 1
            if len(rendered.links) < MAX_LINKS:
                rendered.links.append(Link(text[address:at].rstrip(b".,;:!?)]'")))
            pieces.append(text[done:address])
            done = at
        elif at - start >= MIN_BLOB_BYTES and _is_encoded(text, start, at):
            rendered.encoded = True
            pieces.append(text[done:start])
            done = at = _after_blob(text, at)
        at = _next_suspect(text, at + 1)
    if not pieces:
        return text
    pieces.append(text[done:])
    return b" ".join(pieces)
