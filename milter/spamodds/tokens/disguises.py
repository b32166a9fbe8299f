# cython: infer_types=True, wraparound=False
"""Undo the disguises that change the order or the spacing of letters."""

import re

import cython
from cython.cimports.libc.string import memcpy
from cython.cimports.spamodds.mail.ascii import is_letter
from cython.cimports.spamodds.mail.scan import find

RIGHT_TO_LEFT_OVERRIDE = cython.declare(bytes, "\u202e".encode())
# Unicode's controls that open a run in another direction, those that end one, and the end of a paragraph.
DIRECTION_CONTROL = re.compile("([\u202a-\u202e\u2066-\u2069\n])")
ENDS_RUN = "\u202c\u2069"
RIGHT_TO_LEFT_LETTER = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
MIRRORED = str.maketrans("()[]{}<>", ")(][}{><")
MAX_CONTROLS = 20_000
MAX_RUN_DEPTH = 8

IS_SPACER = cython.declare(bytes, bytes(byte in b" \t\n.-_*" for byte in range(256)))
MIN_SPACED_LETTERS = cython.declare(cython.int, 4)
# In UTF-8, the bytes that start a letter of two bytes: Latin with accents, Greek, Cyrillic, Hebrew, Arabic.
FIRST_LEAD = cython.declare(cython.uchar, 0xC3)
LAST_LEAD = cython.declare(cython.uchar, 0xDF)
LAST_ASCII = cython.declare(cython.uchar, 0x7F)
LOW_BITS = cython.declare(cython.ulonglong, 0x7F7F7F7F7F7F7F7F)


def in_reading_order(text: bytes, disguises: set[str]) -> bytes:
    """Turn around what a right-to-left override makes a client show backwards (UAX 9)."""
    if find(text, RIGHT_TO_LEFT_OVERRIDE[2], 0, len(text)) == len(text) or RIGHT_TO_LEFT_OVERRIDE not in text:
        return text
    # The open runs, outermost first: the control that opened each, and its pieces so far.
    runs: list[tuple[str, list[str]]] = [("", [])]
    pieces = DIRECTION_CONTROL.split(text.decode(errors="replace"), MAX_CONTROLS)
    for piece, control in zip(pieces[::2], [*pieces[1::2], "\n"], strict=True):
        if runs[len(runs) - 1][0] == "\u202e" and piece.strip() and not RIGHT_TO_LEFT_LETTER.search(piece):
            disguises.add("reversed-text")
            piece = piece[::-1].translate(MIRRORED)
        runs[len(runs) - 1][1].append(piece)
        if control != "\n" and control not in ENDS_RUN:
            runs += [(control, [])] * (len(runs) < MAX_RUN_DEPTH)
            continue
        for _ in range(len(runs) - 1 if control == "\n" else min(1, len(runs) - 1)):
            opener, inside = runs.pop()
            is_turned = opener == "\u202e" and not RIGHT_TO_LEFT_LETTER.search("".join(inside))
            runs[len(runs) - 1][1].append("".join(reversed(inside) if is_turned else inside))
        runs[0][1].append("\n" * (control == "\n"))
    return "".join(runs[0][1]).encode()


def with_letters_joined(text: bytes, disguises: set[str]) -> bytes:
    """Make words of letters that stand apart, as in `f r e e  c a s h` or `f.r.e.e`."""
    data, is_spacer = cython.cast(cython.p_uchar, text), cython.cast(cython.p_uchar, IS_SPACER)
    pieces: list[bytes | bytearray] = []
    end = len(text)
    at: cython.Py_ssize_t = 0
    done: cython.Py_ssize_t = 0
    while at < end:
        if at + 16 <= end and not _may_hold_spaced_letters(data + at):
            at += 8
            continue
        found: cython.Py_ssize_t = -1
        stop: cython.Py_ssize_t = min(at + 8, end - 2)
        for spacer in range(at, stop):
            width: cython.int = 2 + (data[spacer + 1] >= FIRST_LEAD)
            is_pair: cython.bint = is_spacer[data[spacer]] & (data[spacer] == data[spacer + width])
            if is_pair and _spaced_letters(text, spacer, done) >= MIN_SPACED_LETTERS:
                found = spacer
                break
        if found < 0:
            at += 8
            continue
        start = _start_of_run(text, found, done)
        joined = bytearray()
        at = _join(text, start, data[found], joined)
        pieces += [text[done:start], joined]
        done = at = max(at, found + 1)
    if not pieces:
        return text
    disguises.add("spaced-letters")
    return b"".join([*pieces, text[done:]])


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _may_hold_spaced_letters(data: cython.p_uchar) -> cython.bint:
    """Test eight bytes at once for three equal ones at every second place, or for anything but ASCII."""
    here, second, fourth = _eight_bytes(data), _eight_bytes(data + 2), _eight_bytes(data + 4)
    same = ~_nonzero((here ^ second) | (here ^ fourth)) & _nonzero(here ^ _eight_bytes(data + 1))
    return (same | here | fourth) & ~LOW_BITS != 0


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _eight_bytes(data: cython.p_uchar) -> cython.ulonglong:
    word: cython.ulonglong = 0
    memcpy(cython.address(word), data, 8)
    return word


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _nonzero(word: cython.ulonglong) -> cython.ulonglong:
    """Sets the high bit of each byte that is not zero."""
    return (word & LOW_BITS) + LOW_BITS | word


@cython.cfunc
@cython.exceptval(-1)
def _single(text: bytes, at: cython.Py_ssize_t) -> cython.int:
    """The size of the character here if it has no letter or digit on either side, or else 0."""
    if not 0 <= at < len(text) or text[at] <= ord(" ") or (at and _is_in_word(text[at - 1])):
        return 0
    size: cython.int = 1 if text[at] <= LAST_ASCII else 2 if FIRST_LEAD <= text[at] <= LAST_LEAD else 0
    return 0 if at + size > len(text) or (at + size < len(text) and _is_in_word(text[at + size])) else size


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _is_in_word(byte: cython.uchar) -> cython.bint:
    return is_letter(byte) or ord("0") <= byte <= ord("9") or byte > LAST_ASCII


@cython.cfunc
@cython.exceptval(-2)
def _single_before(text: bytes, spacer: cython.Py_ssize_t, least: cython.Py_ssize_t) -> cython.Py_ssize_t:
    """Where the single character before a spacer starts, or -1."""
    at: cython.Py_ssize_t = spacer - 1 - (spacer > 0 and text[spacer - 1] > LAST_ASCII)
    return at if at >= least and _single(text, at) == spacer - at else -1


@cython.cfunc
@cython.exceptval(-1)
def _spaced_letters(text: bytes, spacer: cython.Py_ssize_t, least: cython.Py_ssize_t) -> cython.int:
    """How many single letters this spacer joins, counting no further than is needed."""
    count: cython.int = 0
    at = spacer
    while count < MIN_SPACED_LETTERS and at < len(text) and text[at] == text[spacer]:
        size = _single(text, at + 1)
        if not size or not (size == 2 or is_letter(text[at + 1])):
            break
        count, at = count + 1, at + 1 + size
    at = spacer
    while 0 < count < MIN_SPACED_LETTERS and at >= 0 and text[at] == text[spacer]:
        at = _single_before(text, at, least)
        if at < 0 or not (text[at] > LAST_ASCII or is_letter(text[at])):
            break
        count, at = count + 1, at - 1
    return count


@cython.cfunc
@cython.exceptval(-1)
def _start_of_run(text: bytes, at: cython.Py_ssize_t, least: cython.Py_ssize_t) -> cython.Py_ssize_t:
    """Go back from a spacer over single characters, and over the short words among them."""
    spacer: cython.uchar = text[at]
    start: cython.Py_ssize_t = at + 1
    while at >= least and text[at] == spacer:
        while at > least and spacer <= ord(" ") and text[at - 1] <= ord(" "):
            at -= 1
        if (before := _single_before(text, at, least)) < 0:
            break
        start, at = before, before - 1
    return start


@cython.cfunc
@cython.exceptval(-1)
def _join(text: bytes, at: cython.Py_ssize_t, spacer: cython.uchar, joined: bytearray) -> cython.Py_ssize_t:
    """Copy single characters without the spacers. Any other gap stands between two words."""
    while size := _single(text, at):
        for byte in range(at, at + size):
            joined.append(text[byte])
        gap = at = at + size
        if at < len(text) and text[at] == spacer:
            at += 1
        while at < len(text) and spacer <= ord(" ") and text[at] <= ord(" "):
            at += 1
        if gap == at or not _single(text, at):
            return gap
        if at - gap > 1 or text[gap] != spacer:
            joined.append(ord(" "))
    return at
