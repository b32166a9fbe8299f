# cython: infer_types=True, wraparound=False
"""Sets of characters that are quick to look for in a text."""

import re
from collections.abc import Callable

import cython


@cython.final
@cython.cclass
class Characters:
    """Those that a regular expression matches alone. It is compiled on first use and asked once for each."""

    _pattern: str
    # By the low bits of a character: twice its code, and 1 more if it is a member.
    _answers = cython.declare("unsigned int[4096]")

    def __init__(self, pattern: str) -> None:
        """No ASCII character can be a member."""
        self._pattern = pattern

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1)
    def _has(self, code: cython.uint) -> cython.bint:
        if code <= ord("\x7f"):
            return False
        answer: cython.uint = self._answers[code & 4095]
        if answer >> 1 != code:
            answer = self._answers[code & 4095] = self._ask(code)
        return answer & 1 == 1

    @cython.cfunc
    @cython.exceptval(0)
    def _ask(self, code: cython.uint) -> cython.uint:
        return 2 * code + bool(re.match(self._pattern, chr(code)))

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
