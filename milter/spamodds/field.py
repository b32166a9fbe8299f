"""The kinds of evidence. A token's key is a 64-bit hash with its field in the low four bits."""

from enum import IntEnum

FIELD_MASK = 15


class Field(IntEnum):
    WORD = 0
    PAIR = 1
    GRAM = 2
    SUBJECT = 3
    HEADER = 4
    RECEIVED = 5
    LINK = 6
    STRUCTURE = 7
    SHAPE = 8
    HIDDEN = 9
    ALTERNATIVE = 10
    COPY = 11

    def __str__(self) -> str:
        return self.name.lower()
