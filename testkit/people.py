"""Verified and forged senders, conversations and disputed newsletters, added to a simulated month.

docs/accuracy.md says which parts are real mail and which are synthetic.
"""

import itertools
import random
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from spamodds.label import Label
from spamodds.mail import mime
from spamodds.mail.arrival import first_outside_client
from spamodds.mail.conversation import list_address, quoted_ids
from spamodds.mail.message import Message
from spamodds.mail.received import SmtpClient
from spamodds.settings.scoring import TokenSettings
from spamodds.tokens.author import author_of
from testkit import sets
from testkit.senders import results
from testkit.simulation import HISTORY_SHARE, Delivery, arrival

# Of the From domains, and of their mail, which a list or a forwarder may break. Ham and spam have the same.
SIGNING_SHARE, BROKEN_SHARE = 0.8, 0.1
# Forgers imitate senders who have sent a user this many messages.
REGULAR_MESSAGES = 3
FORGERIES = 100
CONVERSATIONS, CORRESPONDENTS, OFFERS = 150, 50, 30
# Spam under a correspondent's address: forged, and from their stolen account.
ABUSES = 20
NEWSLETTERS = 8
DEFAULT_CLIENT = SmtpClient(b"192.0.2.7", b"mail.example.org", b"mail.example.org")
LINK = re.compile(rb"(?i)(https?://)[\w.-]+")
CONTENT = ("subject", "mime-version", "content-type", "content-transfer-encoding")
ENQUIRY = b"Subject: Prices\n\nCould you send me your current prices?\n"
TRACE = ("received", "return-path", "delivered-to")


class Kind(StrEnum):
    CORPUS = "The site's own mail"
    FORGERY = "Forgeries of regular senders"
    ANSWER = "Answers in German"
    OFFER = "Offers that users asked for"
    ABUSE = "Spam under a correspondent's address"
    NEWSLETTER = "Disputed newsletters"


class Question(NamedTuple):
    to: str
    raw: bytes


@dataclass(eq=False)
class Incoming(Delivery):
    kind: Kind = Kind.CORPUS
    author: str = ""
    queue_id: str = ""
    # The host that hands it to the site.
    client: SmtpClient = DEFAULT_CLIENT
    # What its user sent shortly before.
    question: Question | None = None


def with_people(
    corpora: Path, days: list[list[Delivery]], seed: int, broken: float = BROKEN_SHARE
) -> list[list[Incoming]]:
    """Each day's mail. `days` must have real headers."""
    site = _Site([*itertools.chain(*days)], len(days), seed, broken)
    mail = [
        *site.own,
        *site.forgeries(),
        *site.conversations([raw for _, raw in sets.folder(corpora, "ham-2020s/german", Label.HAM)]),
        *site.offers(),
        *site.newsletters([raw for _, raw in sets.folder(corpora, "ham-2020s/newsletters", Label.HAM)]),
    ]
    site.dice.shuffle(mail)
    return [[each for each in mail if each.day == day] for day in range(len(days))]


class _Site:
    def __init__(self, mail: list[Delivery], days: int, seed: int, broken: float) -> None:
        self.dice, self._seed, self._days = random.Random(f"people {seed}"), seed, days
        self._installed, self._broken = round(HISTORY_SHARE * days), broken
        self._first_day = {each.user: each.day for each in reversed(mail)}
        self._spam = [each.raw for each in mail if each.label == Label.SPAM]
        self.own = [*map(self._own, mail)]

    def _own(self, mail: Delivery) -> Incoming:
        own = self._incoming(Kind.CORPUS, mail.user, mail.label, mail.raw, mail.day)
        own.luck, message = mail.luck, mime.parse(mail.raw)
        if mail.label == Label.HAM and not _is_from_list(message) and (parents := quoted_ids(message)):
            own.question = _question(own, parents[0], b"\n" + _unquoted(mail.raw))
        return own

    def forgeries(self) -> Iterator[Incoming]:
        """A regular sender's earlier message with other links, or plain spam under that sender's name."""
        sent = defaultdict(list)
        for each in self.own:
            if each.label == Label.HAM and self._signs(each.author) and LINK.search(_split(each.raw)[1]):
                sent[each.user, each.author].append(each)
        regulars = [
            real[REGULAR_MESSAGES - 1 :]
            for mail in sent.values()
            if len(real := [one for one in mail if not _is_from_list(mime.parse(one.raw))])
            >= REGULAR_MESSAGES
        ]
        for number in range(FORGERIES):
            real, raw = self.dice.choice(self.dice.choice(regulars)), self.dice.choice(self._spam)
            if number % 2:
                clone = _only(raw, *TRACE) + _without(real.raw, *TRACE, "authentication-results")
                head, body = _split(clone)
                raw = head + LINK.sub(rb"\1www.login%d.example" % number, body)
            raw = self._rewritten(raw, From=real.author)
            day = self.dice.randrange(max(real.day, self._installed), self._days)
            yield self._incoming(Kind.FORGERY, real.user, Label.SPAM, raw, day, is_real=False)

    def conversations(self, letters: list[bytes]) -> Iterator[Incoming]:
        """One letter goes out and another comes back. The site has no other mail in their language."""
        letters = self.dice.sample(letters, 2 * CONVERSATIONS)
        answers = [
            self._answer(Kind.ANSWER, self.dice.randrange(CORRESPONDENTS), asked, answered)
            for asked, answered in zip(letters[::2], letters[1::2], strict=True)
        ]
        yield from answers
        for number, answer in enumerate(self.dice.sample(answers, ABUSES)):
            raw = self._rewritten(self.dice.choice(self._spam), From=answer.author)
            day, is_stolen = self.dice.randrange(answer.day, self._days), bool(number % 2)
            abuse = self._incoming(Kind.ABUSE, answer.user, Label.SPAM, raw, day, is_real=is_stolen)
            abuse.client = answer.client if is_stolen else abuse.client
            yield abuse

    def offers(self) -> Iterator[Incoming]:
        """The hardest answers: a user asks a firm for prices, and gets the text of a spam."""
        for number, raw in enumerate(self.dice.sample(self._spam, OFFERS), CORRESPONDENTS):
            yield self._answer(Kind.OFFER, number, ENQUIRY, _only(raw, *CONTENT) + _split(raw)[1])

    def newsletters(self, mail: list[bytes]) -> Iterator[Incoming]:
        """Every user gets each issue. One user does not want it, and for that user it is spam."""
        by_author, users = defaultdict(list), sorted(self._first_day)
        for raw in sorted(mail, key=arrival):
            by_author[_author(mime.parse(raw))].append(raw)
        for number, issues in enumerate(sorted(by_author.values(), key=len, reverse=True)[:NEWSLETTERS]):
            # Half of them begin after the filter was installed, and half give all copies one Message-ID.
            start, is_shared, objector = (
                self._installed * (number % 2),
                number % 4 < 2,
                self.dice.choice(users),
            )
            for at, issue in enumerate(issues):
                day = start + at * (self._days - start) // len(issues)
                for user in users:
                    if day >= self._first_day[user]:
                        raw = issue if is_shared else self._rewritten(issue, To=user)
                        label = Label.SPAM if user == objector else Label.HAM
                        yield self._incoming(Kind.NEWSLETTER, user, label, raw, day)

    def _answer(self, kind: Kind, correspondent: int, asked: bytes, answered: bytes) -> Incoming:
        users, parent = sorted(self._first_day), self._new_id("example.test")
        user, domain = users[correspondent % len(users)], f"firm{correspondent}.example"
        author, host = f"person{correspondent}@{domain}", f"mail.{domain}".encode()
        raw = self._rewritten(answered, From=author, To=user, In_Reply_To=f"<{parent}>")
        day = self.dice.randrange(max(self._first_day[user], self._installed), self._days)
        answer = self._incoming(kind, user, Label.HAM, raw, day)
        answer.client = SmtpClient(b"198.18.%d.25" % correspondent, host, host)
        answer.question = _question(answer, parent, _without(asked, "from", "to", "message-id"))
        return answer

    def _incoming(
        self, kind: Kind, user: str, label: Label, raw: bytes, day: int, *, is_real: bool = True
    ) -> Incoming:
        """With the header that the site's verifiers would add."""
        message, queue_id = mime.parse(raw), f"{self.dice.getrandbits(40):010X}"
        author = _author(message)
        domain, is_intact = author.rpartition("@")[2], self.dice.random() >= self._broken
        if not self._signs(author):
            found = "dkim=none; dmarc=none"
        elif is_real and is_intact:
            found = f"dkim=pass header.d={domain}; dmarc=pass header.from={domain}"
        else:
            found = f"dkim=fail header.d={domain}; dmarc=fail header.from={domain}"
        client = first_outside_client(message.headers) or DEFAULT_CLIENT
        raw, luck = results(found, queue_id) + raw, self.dice.random()
        return Incoming(
            user, label, raw, day, luck, kind=kind, author=author, queue_id=queue_id, client=client
        )

    def _signs(self, author: str) -> bool:
        domain = re.search(r"@([a-z0-9.-]+)$", author)
        return bool(domain) and random.Random(f"{self._seed} {domain[1]}").random() < SIGNING_SHARE

    def _rewritten(self, raw: bytes, **headers: str) -> bytes:
        """With these headers and a new Message-ID."""
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        domain = (headers.get("From") or _author(mime.parse(raw))).rpartition("@")[2]
        headers["Message-ID"] = f"<{self._new_id(domain)}>"
        head, body = _split(_without(raw, *map(str.lower, headers)))
        return head + "".join(f"{name}: {value}\n" for name, value in headers.items()).encode() + body

    def _new_id(self, domain: str) -> str:
        return f"{self.dice.getrandbits(96):024x}@{domain}"


def _question(answer: Incoming, message_id: str, rest: bytes) -> Question:
    head = f"From: {answer.user}\nTo: {answer.author}\nMessage-ID: <{message_id}>\n"
    return Question(answer.author, head.encode() + rest)


def _unquoted(raw: bytes) -> bytes:
    """The text that a reply quotes, which is all that the corpus has of the question."""
    return b"".join(re.findall(rb"(?m)^> ?(.*\n)", _split(raw)[1])) or b"What do you think?\n"


def _author(message: Message) -> str:
    return author_of(message, TokenSettings()).address


def _is_from_list(message: Message) -> bool:
    names = {name for name, _ in message.headers}
    return bool(list_address(message) or names & {"mailing-list", "x-beenthere", "x-mailing-list"})


def _split(raw: bytes) -> tuple[bytes, bytes]:
    """The headers, and the body with the empty line before it."""
    head, _, body = raw.replace(b"\r\n", b"\n").partition(b"\n\n")
    return head + b"\n", b"\n" + body


def _fields(names: tuple[str, ...]) -> re.Pattern[bytes]:
    return re.compile(rb"(?im)^(?:%b):.*\n(?:[ \t].*\n)*" % "|".join(names).encode())


def _only(raw: bytes, *names: str) -> bytes:
    return b"".join(_fields(names).findall(_split(raw)[0]))


def _without(raw: bytes, *names: str) -> bytes:
    head, body = _split(raw)
    return _fields(names).sub(b"", head) + body
