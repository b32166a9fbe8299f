"""The ways to turn a message into keys: the product's, the textbook's, and the improvements to either."""

import re
import string
from array import array
from collections.abc import Callable, Iterable
from functools import lru_cache, partial
from importlib.resources import files
from typing import Literal, NamedTuple

import msgspec
import numpy as np

from spamodds.field import FIELD_MASK, Field
from spamodds.mail import mime
from spamodds.mail.headers import first
from spamodds.mail.limits import MAX_SHOWN_BYTES, MAX_WORDS
from spamodds.mail.message import Message
from spamodds.mail.text import body_text
from spamodds.settings.scoring import TokenSettings
from spamodds.tokens.bag import Bag, key
from spamodds.tokens.fold import fold
from spamodds.tokens.tokenizer import Tokenized, Tokenizer, View

NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
SPLITTERS: dict[str, Callable[[str], list[str]]] = {
    "whitespace": str.split,
    "unpunctuated": lambda text: re.split(r"\W+", text.translate(NO_PUNCTUATION).lower()),
    "alphanumeric": lambda text: re.findall(r"[a-z0-9']+", text.lower()),
    "letters": lambda text: re.findall(r"[a-z]+", text.lower()),
}
FEATURES = {
    "numbers": re.compile(r"\d"),
    "phones": re.compile(r"\d(?:[ ().-]{0,2}\d){8}"),
    "links": re.compile(r"https? ?: ?/ ?/|\bwww ?\.", re.IGNORECASE),
    "addresses": re.compile(r"\w ?@ ?[\w-]{1,63} ?\. ?\w"),
}


class Tokenizing(msgspec.Struct, frozen=True):
    tokenizer: str = "mail"
    part: Literal["whole", "subject", "body"] = "whole"
    encoding: str = "utf-8"
    stem: bool = False
    stop_words: bool = False
    features: tuple[str, ...] = ()
    without: tuple[Field, ...] = ()


class Tokens(NamedTuple):
    keys: bytes
    # The keys once for each time that they occur.
    occurrences: bytes
    with_views: Tokenized | None = None


def english_stop_words() -> frozenset[str]:
    return frozenset(files(__package__).joinpath("stop-words.txt").read_text().split())


def word_key(word: str) -> int:
    return key(Field.WORD, word.encode(errors="replace"))


def distinct(keys: bytes) -> bytes:
    return array("Q", dict.fromkeys(memoryview(keys).cast("Q"))).tobytes()


class Analyzer:
    def __init__(self, options: Tokenizing, settings: TokenSettings) -> None:
        self.options, self.settings = options, settings
        self.product = Tokenizer(settings) if options.tokenizer == "mail" else None
        self.stop_words = english_stop_words() if options.stop_words else frozenset()
        self.stem: Callable[[str], str] = str
        if options.stem:
            import snowballstemmer

            self.stem = snowballstemmer.stemmer("english").stemWord
        self.key_of = lru_cache(maxsize=1 << 18)(self._key_of)

    @property
    def is_default(self) -> bool:
        return self.options == Tokenizing(encoding=self.options.encoding)

    def tokens(self, message: Message, raw: bytes | None) -> Tokens:
        if self.product and self.is_default:
            read = self.product.read(message)
            views = [View(view.name, partial(bytes, view.keys())) for view in read.body_views]
            return Tokens(read.keys, read.keys, msgspec.structs.replace(read, body_views=views))
        features = self.features(message)
        if self.product:
            keys = self.product_keys(self.product, message) + features
            return Tokens(keys, keys)
        each = self.word_keys(self.split(self.text(message, raw))) + features
        return Tokens(distinct(each), each)

    def words(self, text: str) -> list[str]:
        """The distinct words of a text, spelt as they are counted."""
        return [self.stem(word) for word in dict.fromkeys(self.split(text)) if self.key_of(word)]

    def text(self, message: Message, raw: bytes | None) -> str:
        """What is split into words. The textbook reads headers and whole files as they are written."""
        if self.options.part == "body":
            return body_text(message)
        if self.product:
            return shown(message) if self.options.part == "whole" else message.header("subject")
        if self.options.part == "subject":
            return first(message.headers, "subject").decode(self.options.encoding, "ignore")
        if raw is None:
            head = b"".join(b"%b: %b\n" % (name.encode(), value) for name, value in message.headers)
            return f"{head.decode(errors='ignore')}\n{body_text(message)}"
        return raw.decode(self.options.encoding, "ignore")

    def split(self, text: str) -> list[str]:
        if not self.product:
            return SPLITTERS[self.options.tokenizer](text)
        bag = Bag(readable=True)
        bag.words(Field.WORD, b"", fold(text.encode(errors="replace")[:MAX_SHOWN_BYTES], set()), MAX_WORDS)
        return [word.decode(errors="replace") for word in bag.texts]

    def _key_of(self, word: str) -> int:
        return 0 if word.lower() in self.stop_words else word_key(self.stem(word))

    def word_keys(self, words: Iterable[str]) -> bytes:
        return array("Q", filter(None, map(self.key_of, words))).tobytes()

    def product_keys(self, tokenizer: Tokenizer, message: Message) -> bytes:
        options = self.options
        text = (
            self.text(message, None) if options.part != "whole" or options.stem or options.stop_words else ""
        )
        if options.part != "whole":
            message = mime.parse(
                b"Content-Type: text/plain; charset=utf-8\n\n" + text.encode(errors="replace")
            )
        keys = tokenizer.keys(message)
        if options.stem or options.stop_words:
            found = set(memoryview(keys).cast("Q"))
            words = self.word_keys(word for word in self.split(text) if word_key(word) in found)
            keys = without(keys, [Field.WORD]) + distinct(words)
        return without(keys, options.without) if options.without else keys

    def features(self, message: Message) -> bytes:
        if not self.options.features:
            return b""
        text = shown(message) if self.options.part == "whole" else self.text(message, None)
        found = [name for name in self.options.features if FEATURES[name].search(text)]
        return array("Q", [key(Field.STRUCTURE, b"has:" + name.encode()) for name in found]).tobytes()


def shown(message: Message) -> str:
    return f"{message.header('subject')} {body_text(message)}"


def without(keys: bytes, fields: Iterable[Field]) -> bytes:
    values = np.frombuffer(keys, np.uint64)
    return values[~np.isin(values & np.uint64(FIELD_MASK), list(fields))].tobytes()
