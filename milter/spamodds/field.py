"""The kinds of evidence. A token's key is a 64-bit hash with its field in the low four bits."""

from enum import IntEnum

FIELD_MASK = 15
# A key of the field `copy` has its kind of fingerprint in the two bits from here.
FINGERPRINT_SHIFT = 5


class Field(IntEnum):
    WORD = 0
    PAIR = 1
    GRAM = 2
    OPENING = 3
    SUBJECT = 4
    SHAPE = 5
    HEADER = 6
    RECEIVED = 7
    LINK = 8
    STRUCTURE = 9
    HIDDEN = 10
    ALTERNATIVE = 11
    COPY = 12

    def __str__(self) -> str:
        return self.name.lower()


class Fingerprint(IntEnum):
    # Much the same text, from the same domain.
    LOOSE = 0
    # The same text but for a few words, and the same sender, link hosts, attachments and structure.
    STRICT = 1
    # The same but for the text, and the same link paths too.
    LINKS = 2


FIELD_NAMES = tuple(map(str, Field))

assert list(Field) == list(range(len(Field))), "a field's number is its place in every table of fields"
assert len(Field) <= FIELD_MASK + 1, "a key has four bits for its field"
assert Field.HIDDEN > Field.STRUCTURE, "the model counts the fields before HIDDEN as what a reader sees"
assert Field.HIDDEN < Field.ALTERNATIVE < Field.COPY, "and those from HIDDEN on as what a reader does not see"
