# cython: infer_types=True, wraparound=False
"""Sets of characters that are quick to look for in a text."""

import re
import sys
from collections.abc import Callable

import cython
from cython.cimports.libc.stdlib import calloc, free

UNASKED = cython.declare(cython.uchar, 0)
MEMBER = cython.declare(cython.uchar, 1)
OTHER = cython.declare(cython.uchar, 2)


@cython.final
@cython.cclass
class Characters:
    """Those that a regular expression matches alone. It is compiled on first use and asked once for each."""

    _pattern: str
    _compiled: re.Pattern[str] | None
    # By code point. Only the pages that are written to take memory.
    _answers: cython.p_uchar

    def __init__(self, pattern: str) -> None:
        """No ASCII character can be a member."""
        self._pattern, self._compiled = pattern, None
        self._answers = cython.cast(cython.p_uchar, calloc(sys.maxunicode + 1, 1))
        if not self._answers:
            raise MemoryError

    def __dealloc__(self) -> None:
        free(self._answers)

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1)
    def _has(self, code: cython.uint) -> cython.bint:
        if code <= ord("\x7f"):
            return False
        if self._answers[code] == UNASKED:
            self._compiled = self._compiled or re.compile(self._pattern)
            self._answers[code] = MEMBER if self._compiled.match(chr(code)) else OTHER
        is_member: cython.bint = self._answers[code] == MEMBER
        return is_member

    def occur_in(self, text: str, in_a_row: cython.int = 1) -> bool:
        run: cython.int = 0
        for char in text:
            run = run + 1 if self._has(ord(char)) else 0
            if run == in_a_row:
                return True
        return False

    def replaced(self, text: str, replacement: Callable[[str], str] | None) -> str:
        """The text with each member replaced or, for None, dropped."""
        pieces = []
        done: cython.Py_ssize_t = 0
        at: cython.Py_ssize_t
        for at in range(len(text)):
            if self._has(ord(text[at])):
                pieces.append(text[done:at])
                if replacement:
                    pieces.append(replacement(text[at]))
                done = at + 1
        pieces.append(text[done:])
        return "".join(pieces)
