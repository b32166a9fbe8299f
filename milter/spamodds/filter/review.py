"""Offer the few messages whose label would teach the most, and learn the administrator's answer.

An offer's ID is a kept message's, or the identity of a learned one in hexadecimal.
"""

import heapq
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from enum import StrEnum
from itertools import islice

from msgspec import Struct

from spamodds.clock import DAY
from spamodds.decisions.doubt import doubt, in_turns, objection
from spamodds.decisions.kept.entry import subject_of
from spamodds.decisions.kept.store import DamagedFileError, KeptMail
from spamodds.errors import NoInputError
from spamodds.filter.trainer import Trainer
from spamodds.label import Label
from spamodds.ledger.disputes import Dispute, disputes, is_settled
from spamodds.ledger.read_transaction import ReadTransaction
from spamodds.ledger.records import Outcome
from spamodds.mail.gtube import is_test_message
from spamodds.mail.identity import identity
from spamodds.mail.message import Message
from spamodds.tokens.author import author_of

DISPUTE_DAYS = 14
# For each offer, this many kept messages are scored again, since the model has learned since they came.
CANDIDATES_PER_OFFER = 5
IDENTITY = re.compile("[0-9a-f]{32}")


class OfferReason(StrEnum):
    # Kept mail that scores near the tag threshold.
    DOUBTFUL = "doubtful"
    # A user's move that the model, or another user, disagrees with.
    MODEL = "model"
    USERS = "users"


class Offer(Struct):
    id: str
    why: OfferReason
    # For a disputed lesson, the score from just before it.
    log_odds: float | None
    # What the disputed lesson says.
    label: Label | None
    author: str
    subject: str
    time: float


def offers(trainer: Trainer, count: int = 10) -> list[Offer]:
    """The best first. Of messages with the same author and subject, only one is offered."""
    most = count * CANDIDATES_PER_OFFER
    return in_turns(_doubtful(trainer, most), _distinct(_disputed(trainer, most)), count)


def read_offer(trainer: Trainer, name: str) -> Message:
    if not IDENTITY.fullmatch(name := name.strip().lower()):
        return KeptMail(trainer.settings).read(name)
    if trainer.has_ledger():
        with trainer.ledger.reading() as reader:
            if message := _learned_message(reader, bytes.fromhex(name)):
                return message
    raise NoInputError(f"no learned message has the ID {name}; see `spamodds review`")


def label_offer(trainer: Trainer, name: str, label: Label, by: str) -> Outcome:
    return trainer.learn_one(read_offer(trainer, name), label, f"review {name.strip()}", by)


def waiting_for(trainer: Trainer, name: str) -> list[str]:
    """The recipients who get an offered message only if it is released. A label delivers nothing."""
    return [] if IDENTITY.fullmatch(name.strip().lower()) else KeptMail(trainer.settings).get(name).waiting


def _distinct(ranked: Sequence[Offer]) -> list[Offer]:
    firsts: dict[object, Offer] = {}
    for offer in ranked:
        firsts.setdefault((offer.author, offer.subject or offer.id), offer)
    return [*firsts.values()]


def _doubtful(trainer: Trainer, most: int) -> list[Offer]:
    found = islice(_unlabelled_kept_mail(trainer), most)
    return sorted(found, key=lambda offer: doubt(offer.log_odds, trainer.settings.thresholds.tag))


def _unlabelled_kept_mail(trainer: Trainer) -> Iterator[Offer]:
    """From the most doubtful score on arrival to the least, each with its present score."""
    kept, tag = KeptMail(trainer.settings), trainer.settings.thresholds.tag
    if not (files := kept.files()):
        return
    scorer, seen = trainer.scorer(), set()
    for file in sorted(files, key=lambda file: (doubt(file.log_odds, tag), -file.time)):
        with suppress(NoInputError, DamagedFileError), kept.opened(file) as opened:
            envelope = opened.envelope
            # One campaign must not crowd out all other mail.
            if (heading := (envelope.author, envelope.subject or file.id)) in seen:
                continue
            seen.add(heading)
            message = opened.parse()
            if not is_test_message(message) and not _is_settled(trainer, identity(message)):
                score = scorer.score(message, [*envelope.recipients]).scan.log_odds
                yield Offer(
                    file.id, OfferReason.DOUBTFUL, score, None, envelope.author, envelope.subject, file.time
                )


def _is_settled(trainer: Trainer, message: bytes) -> bool:
    if not trainer.has_ledger():
        return False
    with trainer.ledger.reading() as reader:
        return is_settled(reader.lessons([message])[message])


def _disputed(trainer: Trainer, most: int) -> list[Offer]:
    """Disputes among users first, and then the moves that the model objects to most."""
    if not trainer.has_ledger():
        return []
    settings, found = trainer.settings, []

    def urgency(dispute: Dispute) -> tuple[bool, float]:
        assert dispute.move.label
        return dispute.among_users, objection(dispute.move.label, dispute.move.score, settings.thresholds.tag)

    with trainer.ledger.reading() as reader:
        for dispute in heapq.nlargest(most, disputes(reader, time.time() - DISPUTE_DAYS * DAY), urgency):
            if message := _learned_message(reader, dispute.identity):
                move, why = dispute.move, OfferReason.USERS if dispute.among_users else OfferReason.MODEL
                heading = author_of(message, settings.tokens).address, subject_of(message)
                found.append(Offer(dispute.identity.hex(), why, move.score, move.label, *heading, move.time))
    return found


def _learned_message(reader: ReadTransaction, message: bytes) -> Message | None:
    extracts = reader.extracts([copy.id for copy in reader.newest_copies([message]).values()])
    return next((reader.open_extract(packed) for _, packed in extracts), None)
