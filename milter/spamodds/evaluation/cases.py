"""Labelled messages, reduced to what an evaluation needs of them."""

import pickle
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from enum import Enum, auto
from typing import NamedTuple

import msgspec

from spamodds.evaluation.scratch import Saved, Scratch
from spamodds.evaluation.tokenizers import Analyzer, Tokens
from spamodds.filter.sweep.reader import was_tagged
from spamodds.label import Label
from spamodds.mail.extract import unpack
from spamodds.mail.identity import identity
from spamodds.mail.message import Message
from spamodds.mail.text import body_text
from spamodds.parallel import ordered_map
from spamodds.printable import printable
from spamodds.sources import Item
from spamodds.strength import Strength, Trust
from spamodds.tokens.author import author_of

DATE_IN_NAME = re.compile(r"(?<!\d)(?:19|20)\d\d-\d\d-\d\d(?=[^/]*$)")
MAX_SUBJECT_CHARACTERS, MAX_NAME_CHARACTERS = 100, 300
# Keys cannot be read back, so words are kept from a sample: all of the first messages, then ever fewer.
SPELT_PER_CLASS = 300


class Origin(Enum):
    """Why a message has a label. Only a sample can show how well the filter does."""

    # For a reason that has nothing to do with its score.
    SAMPLE = auto()
    # Because the filter was wrong or unsure.
    CORRECTION = auto()
    # Because the filter agreed with its folder, or had put it there.
    OWN_VERDICT = auto()


class LessonSummary(NamedTuple):
    """How a message is learned. The defaults are those of an administrator's label."""

    origin: Origin = Origin.SAMPLE
    user: str = ""
    strength: Strength = Strength.LABELLED
    trust: Trust = Trust.FULL


BY_ADMINISTRATOR = LessonSummary()


class LedgerMessage(NamedTuple):
    label: Label
    packed: bytes
    lesson: LessonSummary

    @property
    def size(self) -> int:
        return 4 * len(self.packed)

    def message(self) -> Message:
        return unpack(self.packed)


class Summary(msgspec.Struct, gc=False):
    """The part of a case that a worker process can make."""

    name: str
    sender: str
    subject: str
    identity: bytes
    time: float | None
    # Our verdict on delivery, if the message shows one.
    was_tagged: bool | None
    label: Label
    lesson: LessonSummary


class Case(Summary):
    saved: Saved

    @property
    def tokens(self) -> Tokens:
        tokens: Tokens = pickle.loads(self.saved.read())
        return tokens

    @property
    def keys(self) -> bytes:
        return self.tokens.keys

    @property
    def strength(self) -> Strength:
        return self.lesson.strength


Labelled = Item | LedgerMessage


def load_cases(mail: Iterable[Labelled], analyzer: Analyzer, vocabulary: set[str]) -> list[Case]:
    """Tokenize on every core. Adds to `vocabulary` enough words to include all the frequent ones."""

    def analyze(task: tuple[Labelled, bool]) -> tuple[Summary, bytes, list[str]]:
        item, spelt = task
        message = item.message()
        raw = item.content if isinstance(item, Item) and isinstance(item.content, bytes) else None
        words = analyzer.words(analyzer.text(message, raw)) if spelt else []
        return summarize(item, message, analyzer), pickle.dumps(analyzer.tokens(message, raw)), words

    cases, scratch = [], Scratch()
    for summary, tokens, words in ordered_map(analyze, thinned(mail), size=lambda task: task[0].size):
        cases.append(Case(**msgspec.structs.asdict(summary), saved=scratch.add(tokens)))
        vocabulary.update(words)
    return cases


def summarize(item: Labelled, message: Message, analyzer: Analyzer) -> Summary:
    assert item.label
    if isinstance(item, Item):
        name, lesson = item.name, BY_ADMINISTRATOR
    else:
        name, lesson = message.header("message-id")[:MAX_NAME_CHARACTERS], item.lesson
    known_as = identity(message)
    sender = author_of(message, analyzer.settings).address or message.header("from")
    return Summary(
        name=printable(name) or known_as.hex(),
        sender=one_line(sender),
        subject=one_line(message.header("subject") or body_text(message)),
        identity=known_as,
        time=arrival(message, name),
        was_tagged=was_tagged(message.own_verdict),
        label=item.label,
        lesson=lesson,
    )


def one_line(text: str) -> str:
    return printable(" ".join(text[:1000].split())[:MAX_SUBJECT_CHARACTERS])


def thinned(mail: Iterable[Labelled]) -> Iterator[tuple[Labelled, bool]]:
    seen: Counter[Label | None] = Counter()
    for item in mail:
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
