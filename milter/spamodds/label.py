"""The two classes of mail, and what the filter can say of a message."""

from enum import StrEnum


class Label(StrEnum):
    HAM = "ham"
    SPAM = "spam"


class Verdict(StrEnum):
    HAM = "ham"
    SPAM = "spam"
    UNTRAINED = "untrained"
