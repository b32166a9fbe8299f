"""Read the picked messages, and decide what each one teaches."""

import time
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from msgspec.structs import replace

from spamodds.filter.learning import Prepared, claim_of
from spamodds.filter.sweep.disputed import log_odds_before_dispute
from spamodds.filter.sweep.rules import lesson_for
from spamodds.filter.sweep.sample import Pick, Sample
from spamodds.filter.sweep.sent import SentCopy, read_sent
from spamodds.filter.views import log_odds_for_learning
from spamodds.label import Label
from spamodds.mail.conversation import quoted_ids
from spamodds.mail.message import Message
from spamodds.mail.recipient import original_recipient
from spamodds.model.estimator import Estimator
from spamodds.model.files import Model
from spamodds.policy.decision import Rule
from spamodds.settings.scoring import TokenSettings
from spamodds.sources.account.roles import FolderRole
from spamodds.sources.account.store import SEEN
from spamodds.sources.attached import originals
from spamodds.sources.item import Entry, Item, Problem
from spamodds.sources.server.mailbox import Mailbox
from spamodds.tokens.sender import sender_of
from spamodds.tokens.tokenizer import Tokenized, Tokenizer

BY_TASTE, BY_OTHER_FILTER = f"rule={Rule.TASTE}", f"rule={Rule.OTHER_FILTER}"
MODEL_RULES = {f"rule={Rule.THRESHOLD}", f"rule={Rule.ANSWER}", BY_TASTE}


class SweptMessage(NamedTuple):
    log_odds: float | None
    # None for a message that teaches nothing.
    lesson: Prepared | None


class SweepReader(NamedTuple):
    mailboxes: Sequence[Mailbox]
    samples: Sequence[Sample]
    tokenizer: Tokenizer
    model: Model | None
    estimator: Estimator
    token_settings: TokenSettings

    def read_all(self, picks: list[Pick]) -> list[SweptMessage | Problem]:
        return [self._with_lesson(pick, entry) for pick, entry in zip(picks, self._read(picks), strict=True)]

    def read_all_sent(self, spam_score: float, picks: list[Pick]) -> list[SentCopy | Problem]:
        def read(pick: Pick, message: Message) -> SentCopy:
            copy = read_sent(
                message, self.mailboxes[pick.mailbox].user, min(pick.message.arrived, time.time())
            )
            # A reply scores like the mail that it quotes, which may be a false positive.
            is_spam = (
                self.estimator.trained
                and not quoted_ids(message)
                and self.estimator.log_odds(self.tokenizer.keys(message)) >= spam_score
            )
            return copy._replace(links=[]) if is_spam else copy

        entries = zip(picks, self._read(picks), strict=True)
        return [
            entry if isinstance(entry, Problem) else read(pick, _original(entry)) for pick, entry in entries
        ]

    def _read(self, picks: list[Pick]) -> Iterator[Entry]:
        for (number, folder, role), some in groupby(picks, lambda one: (one.mailbox, one.folder, one.role)):
            for _, entry in self.mailboxes[number].store.read(
                folder, [one.message for one in some], role.label
            ):
                yield entry

    def _with_lesson(self, pick: Pick, entry: Entry) -> SweptMessage | Problem:
        if isinstance(entry, Problem):
            return entry
        message, user = _original(entry), self.mailboxes[pick.mailbox].user
        tokenized = self.tokenizer.read(message)
        keys, log_odds = tokenized.keys, log_odds_for_learning(self.estimator, tokenized, [user])
        if log_odds is not None and pick.role.label is Label.HAM and SEEN in pick.message.flags:
            log_odds = log_odds_before_dispute(self.model, message, tokenized.author, log_odds)
        # Another filter's verdict is not learned. As for our own, the model has to agree or a user to object.
        by_other_filter = BY_OTHER_FILTER in message.own_verdict.split()
        if by_other_filter and log_odds is None and pick.role.label is Label.SPAM:
            return SweptMessage(None, None)
        # Where nothing files tagged mail into Junk, lying elsewhere does not mean that it was rescued.
        tagged = (
            (by_other_filter or was_tagged(message.own_verdict))
            if self.samples[pick.mailbox].has_junk
            else None
        )
        if tagged and pick.role.label is Label.SPAM and self._may_rest_on_one_report(message, tokenized):
            log_odds = log_odds_for_learning(self.estimator.with_one_spam_fewer, tokenized, [user])
        lesson = lesson_for(pick.role, pick.message.flags, tagged, log_odds)
        # What lies in Junk only by its user's taste must not be learned for everyone.
        is_personal = (
            pick.role.label is Label.SPAM
            and message.own_verdict.startswith("Yes,")
            and BY_TASTE in message.own_verdict
        )
        if lesson is None or is_personal:
            return SweptMessage(log_odds, None)
        claim = claim_of(
            message, lesson.label, self.token_settings, strength=lesson.strength, user=user, score=log_odds
        )
        if claim is None:
            return SweptMessage(log_odds, None)
        return SweptMessage(log_odds, Prepared(entry.name, replace(claim, alias=_alias(entry, user)), keys))

    def _may_rest_on_one_report(self, message: Message, tokenized: Tokenized) -> bool:
        """One user's report puts such mail into everyone's Junk. Learning it there would get it refused."""
        sender = sender_of(message, tokenized.author)
        return bool(sender and sender.is_newsletter) or self.estimator.is_copy_of_spam(tokenized.keys)


def _original(item: Item) -> Message:
    original = originals(item, attached=False)[0]
    assert isinstance(original, Item)
    return original.message()


def _alias(delivered: Item, user: str) -> str:
    """Never from inside a wrapper, which a sender can write. A large message comes parsed."""
    content = delivered.content
    address = original_recipient(content) if isinstance(content, bytes) else content.recipient
    return "" if address == user else address


def was_tagged(verdict: str) -> bool | None:
    """None unless the model decided on delivery, and not in shadow mode, which files nothing."""
    words = verdict.split()
    if MODEL_RULES.isdisjoint(words) or any(word.startswith("action=") for word in words):
        return None
    return words[0] == "Yes,"


def needs_model(pick: Pick) -> bool:
    """Whether an untrained model should leave the message for later. Read Junk may only be unwanted ham."""
    if pick.role.label is Label.SPAM:
        return SEEN in pick.message.flags
    return lesson_for(pick.role, pick.message.flags, None, None) is None


def reading_order(pick: Pick) -> tuple[int, bool, tuple[str, ...], float]:
    """Folder by folder, newest first. Junk leads, because of a user's two copies, the first counts."""
    return pick.mailbox, pick.role is not FolderRole.JUNK, pick.folder.path, -pick.message.arrived
