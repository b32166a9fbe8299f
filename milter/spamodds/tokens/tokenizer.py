# cython: infer_types=True
"""From a message to its tokens."""

import re
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from cython.cimports.spamodds.tokens.bag import Bag
from msgspec import Struct

from spamodds.field import FIELD_MASK, FIELD_NAMES, Field
from spamodds.mail.arrival import arrival_of
from spamodds.mail.attachments import with_excerpts
from spamodds.mail.headers import first
from spamodds.mail.limits import KIB, MAX_WORDS
from spamodds.mail.message import Message
from spamodds.mail.rendered import Rendered
from spamodds.mail.text import display
from spamodds.mail.values import header_text, mailbox
from spamodds.settings.scoring import TokenSettings
from spamodds.tokens.author import Author, author_at, verification_version
from spamodds.tokens.client import add_client
from spamodds.tokens.disguises import in_reading_order
from spamodds.tokens.fingerprints import add_fingerprints
from spamodds.tokens.fold import fold_prose
from spamodds.tokens.headers import add_headers
from spamodds.tokens.links import Wrapped, add_links, destinations, wrapped_links
from spamodds.tokens.prose import prose
from spamodds.tokens.structure import add_attachments, add_sender
from spamodds.tokens.tables import table_versions

# Raise this with any change to the tokens of any message; models are then rebuilt from their ledgers.
REVISION = 6

MAX_PAIRS = 400
MAX_GRAM_BYTES = 1500
OPENING_BYTES = 300
MAX_SHAPES = 100
MAX_UNSEEN_WORDS = 400
MAX_UNSEEN_BYTES = 4 * KIB
FEW_WORDS_BYTES = 64
MIN_ATTACHED_BYTES = 32
# The share of word pairs by which two forms of one text may differ.
MAX_NEW_IN_REPEAT = 0.05

# The names of views.
ATTACHMENT, OTHER_VIEW = "attachment", "other-view"

# What other filters write into the subject.
VERDICT_IN_SUBJECT = re.compile(
    rb"(?:[\[{(*]++ ?(?:suspected |possible )?(?:spam|junk)\b[^\]})*]{0,20}[\]})*]+ ?)+"
)


class Token(NamedTuple):
    field: str
    text: str
    key: int


class View(NamedTuple):
    """The message with another body. Its keys are made only if they are needed."""

    name: str
    keys: Callable[[], bytes]
    # How many views were cut from the same text, each being another chance of a false positive.
    among: int = 1


class Tokenized(Struct):
    # The distinct tokens, as 64-bit keys in the machine's byte order.
    keys: bytes
    # The names of all caps that the message reached.
    limits: list[str]
    # Views are scored, but never learned. These are the keys for each place that wrapped links may lead to.
    link_views: list[bytes]
    body_views: list[View]
    author: Author


class Tokenizer:
    """Never changes a message, and may be shared by threads."""

    def __init__(self, settings: TokenSettings) -> None:
        self._settings = settings
        self.version = " ".join([str(REVISION), *table_versions(), *verification_version(settings)])

    def read(self, message: Message) -> Tokenized:
        return self._fill(Bag(), message)

    def keys(self, message: Message) -> bytes:
        return self.read(message).keys

    def tokens(self, message: Message) -> list[Token]:
        bag = Bag(readable=True)
        self._fill(bag, message)
        return [
            Token(FIELD_NAMES[key & FIELD_MASK], text.decode(errors="backslashreplace"), key)
            for key, text in zip(memoryview(bag.keys()).cast("Q"), bag.texts, strict=True)
        ]

    def words(self, message: Message) -> list[str]:
        """The tokens of the field `word` alone."""
        bag = Bag(readable=True)
        bag.words(Field.WORD, b"", b" ".join(_texts(message, display(with_excerpts(message)))), MAX_WORDS)
        return [text.decode() for text in bag.texts]

    def attached_words(self, message: Message) -> list[Token]:
        """The words of the attachments, with the keys that they have in a view."""
        bag = Bag(readable=True)
        for document in display(with_excerpts(message)).attached:
            bag.words(Field.WORD, b"", _folded(document.shown[0], document), MAX_WORDS)
        keys = memoryview(bag.keys()).cast("Q")
        return [Token(ATTACHMENT, text.decode(), key) for key, text in zip(keys, bag.texts, strict=True)]

    def _fill(self, bag: Bag, message: Message) -> Tokenized:
        message = with_excerpts(message)
        rendered = display(message)
        headers, disguises = message.headers, rendered.disguises
        subject, body = _texts(message, rendered)
        if not _add_text(bag, subject, body):
            rendered.limits.append("words")
        text_end = bag.size()
        if len(message.parts) > 1 or message.parts[0].digest:
            add_attachments(bag, message.parts, disguises)
        name, address = mailbox(first(headers, "from"))
        author = author_at(address, message, self._settings)
        if client := arrival_of(message).client:
            add_client(bag, client)
        add_headers(bag, headers, author, disguises)
        reply_to = first(headers, "reply-to")
        standing = author.standing
        add_sender(bag, name, address, standing, reply_to, disguises)
        links_start, wrapped = bag.size(), wrapped_links(rendered.links)
        hosts = add_links(bag, Field.LINK, rendered.links, wrapped, disguises)
        links_end = bag.size()
        _add_unseen(bag, Field.HIDDEN, rendered.hidden)
        _add_unseen(bag, Field.ALTERNATIVE, rendered.uncertain + rendered.unchosen)
        if links := rendered.uncertain_links:
            add_links(bag, Field.ALTERNATIVE, links, wrapped_links(links), set())
        for document in rendered.attached:
            _add_unseen(bag, Field.ALTERNATIVE, document.shown)
            add_links(bag, Field.ALTERNATIVE, document.links, wrapped_links(document.links), set())
        _add_layout(bag, message, rendered, len(body))
        limits = message.limits + [name for name in rendered.limits if name not in message.limits]
        for limit in limits:
            bag.token(Field.STRUCTURE, b"limit:" + limit.encode())
        attached, copy_start = [part.digest for part in message.parts if part.digest], bag.size()
        add_fingerprints(bag, address + standing, [reply_to, *sorted(hosts), *attached])
        keys = bag.keys()
        tokenized = Tokenized(keys, [*limits, "tokens"] if bag.is_full() else limits, [], [], author)
        if wrapped:
            for choice in destinations(wrapped):
                tokenized.link_views.append(
                    keys[:links_start] + _link_keys(rendered, choice) + keys[links_end:]
                )
        if rendered.views or rendered.attached or message.sections:
            # With the fingerprints, so that a copy of a corrected false positive stays corrected.
            shared = keys[text_end:links_start] + keys[copy_start:]
            documents = [
                each
                for each in rendered.attached
                if _says_enough(each, len(body)) and not _repeats(each, rendered, body)
            ]
            for share, views in ((OTHER_VIEW, rendered.views), (ATTACHMENT, documents)):
                for view in views:
                    tokenized.body_views.append(View(share, partial(_view_keys, message, view, shared)))
            for section in message.sections:
                section_keys = partial(_view_keys, message, Rendered([section]), shared)
                tokenized.body_views.append(View(ATTACHMENT, section_keys, len(message.sections)))
        return tokenized


def _says_enough(document: Rendered, body_bytes: int) -> bool:
    """A few words without a link would leave the headers to be scored alone."""
    return bool(document.links) or len(document.shown[0]) >= min(MIN_ATTACHED_BYTES, body_bytes)


def _repeats(document: Rendered, rendered: Rendered, body: bytes) -> bool:
    """Whether it is the body over again, as in winmail.dat, though maybe without the footers."""
    text = document.shown[0]
    if not 0 < len(text) <= 2 * len(body):
        return False
    if not {link.target for link in document.links} <= {link.target for link in rendered.links}:
        return False
    bag = Bag()
    bag.pairs(Field.PAIR, body[: len(text) * 5 // 4], MAX_WORDS)
    known = bag.size()
    bag.pairs(Field.PAIR, _folded(text, Rendered()), MAX_WORDS)
    return bag.size() - known <= known * MAX_NEW_IN_REPEAT


def _link_keys(rendered: Rendered, wrapped: Wrapped) -> bytes:
    bag = Bag()
    add_links(bag, Field.LINK, rendered.links, wrapped, set())
    return bag.keys()


def _view_keys(message: Message, view: Rendered, shared: bytes) -> bytes:
    bag = Bag()
    subject, body = _texts(message, view)
    _add_text(bag, subject, body)
    add_links(bag, Field.LINK, view.links, wrapped_links(view.links), view.disguises)
    _add_layout(bag, message, view, len(body))
    return bag.keys() + shared


def _add_text(bag: Bag, subject: bytes, body: bytes) -> bool:
    """Says whether all the words fitted."""
    text = subject + b" " + body if subject else body
    fitted = bag.words(Field.WORD, b"", text, MAX_WORDS)
    bag.pairs(Field.PAIR, text, MAX_PAIRS)
    bag.grams(Field.GRAM, 3, text, MAX_GRAM_BYTES)
    bag.grams(Field.OPENING, 5, text, OPENING_BYTES)
    bag.words(Field.SUBJECT, b"", subject, MAX_WORDS)
    bag.shapes(Field.SHAPE, text, MAX_SHAPES)
    return fitted


def _texts(message: Message, rendered: Rendered) -> tuple[bytes, bytes]:
    """The subject and the body, folded."""
    subject = header_text(first(message.headers, "subject"))[:KIB]
    subject = fold_prose(in_reading_order(subject, rendered.disguises), rendered.disguises)
    if verdict := VERDICT_IN_SUBJECT.match(subject):
        subject = subject[verdict.end() :]
    return subject, _folded(b"\n".join(rendered.shown), rendered)


def _folded(text: bytes, rendered: Rendered) -> bytes:
    return fold_prose(prose(in_reading_order(text, rendered.disguises), rendered), rendered.disguises)


def _add_unseen(bag: Bag, field: Field, texts: list[bytes]) -> None:
    if texts and (text := _folded(b" ".join(texts)[:MAX_UNSEEN_BYTES], Rendered())):
        bag.token(field, b"(any)")
        bag.words(field, b"", text, MAX_UNSEEN_WORDS)


def _add_layout(bag: Bag, message: Message, rendered: Rendered, text_bytes: int) -> None:
    for tag in sorted(rendered.tags):
        bag.token(Field.STRUCTURE, b"tag:" + tag)
    if text_bytes < FEW_WORDS_BYTES and (
        rendered.has_picture or any(part.content_type.startswith("image/") for part in message.parts)
    ):
        bag.token(Field.STRUCTURE, b"image-only")
    if rendered.encoded:
        bag.token(Field.STRUCTURE, b"encoded-blob")
    for name in sorted(rendered.disguises):
        bag.token(Field.STRUCTURE, b"disguise:" + name.encode())
