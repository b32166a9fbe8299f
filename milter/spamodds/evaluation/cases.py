"""Labelled messages, reduced to what an evaluation needs of them."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

import msgspec

from spamodds.evaluation.tokenizers import Analyzer
from spamodds.label import Label
from spamodds.mail.identity import identity
from spamodds.mail.message import Message
from spamodds.mail.text import body_text
from spamodds.parallel import ordered_map
from spamodds.printable import printable
from spamodds.sources import Item
from spamodds.tokens.tokenizer import Tokenized

DATE_IN_NAME = re.compile(r"(?<!\d)(?:19|20)\d\d-\d\d-\d\d(?=[^/]*$)")
MAX_SUBJECT_CHARACTERS = 100
# Keys cannot be read back, so words are kept from a sample: all of the first messages, then ever fewer.
SPELT_PER_CLASS = 300


class Case(msgspec.Struct, gc=False):
    name: str
    subject: str
    label: Label
    identity: bytes
    time: float | None
    keys: bytes
    occurrences: bytes
    with_views: Tokenized | None = None


def load_cases(items: Iterable[Item], analyzer: Analyzer, vocabulary: set[str]) -> list[Case]:
    """Tokenize on every core. Adds to `vocabulary` enough words to include all the frequent ones."""

    def analyze(task: tuple[Item, bool]) -> tuple[Case, list[str]]:
        item, spelt = task
        assert item.label
        message, raw = item.message(), item.content if isinstance(item.content, bytes) else None
        subject = message.header("subject") or body_text(message)
        summary = printable(" ".join(subject[:1000].split())[:MAX_SUBJECT_CHARACTERS])
        facts = identity(message), arrival(message, item.name), *analyzer.keys(message, raw)
        words = analyzer.words(analyzer.text(message, raw)) if spelt else []
        return Case(printable(item.name), summary, item.label, *facts), words

    cases = []
    for case, words in ordered_map(analyze, thinned(items), size=lambda task: task[0].size):
        cases.append(case)
        vocabulary.update(words)
    return cases


def thinned(items: Iterable[Item]) -> Iterator[tuple[Item, bool]]:
    seen: Counter[Label | None] = Counter()
    for item in items:
        yield item, seen[item.label] % (seen[item.label] // SPELT_PER_CLASS + 1) == 0
        seen[item.label] += 1


def arrival(message: Message, name: str) -> float | None:
    """When it came. Spam often has a false Date, so the top Received header has precedence."""
    for text in (message.header("received").rpartition(";")[2], message.header("date")):
        if text:
            with suppress(ValueError, OverflowError):
                return seconds(parsedate_to_datetime(text))
            with suppress(ValueError, OverflowError):
                return seconds(datetime.fromisoformat(text))
    if found := DATE_IN_NAME.search(name):
        with suppress(ValueError):
            return seconds(datetime.fromisoformat(found[0]))
    return None


def seconds(time: datetime) -> float:
    return (time if time.tzinfo else time.replace(tzinfo=UTC)).timestamp()


def without_duplicates(cases: list[Case], known: Iterable[Case] = ()) -> list[Case]:
    """One of each message that is not `known`. As in learning, its last label is the one that counts."""
    unique = {case.identity: case for case in cases}
    for case in known:
        unique.pop(case.identity, None)
    return list(unique.values())
