"""The product's learning in memory, for `testkit.simulation`.

Every decision comes from the product's own functions. It leaves out the ledger, the files, the sockets and
what is known of senders.
"""

from collections import Counter, defaultdict
from functools import cache
from hashlib import sha256
from typing import NamedTuple

from spamodds.filter.sweep.rules import lesson_for
from spamodds.label import Label
from spamodds.model.calibration import Calibration, calibrate
from spamodds.model.counts import Counts
from spamodds.model.estimator import Estimator, calibration_sample, counted_keys
from spamodds.model.learned import Learned
from spamodds.model.priors import UserMail
from spamodds.settings.schema import Settings
from spamodds.sources.account.roles import FolderRole
from spamodds.sources.account.store import ANSWERED, SEEN
from spamodds.strength import RECORD_DAYS, Strength, Trust, contradicts, is_unreliable, trust_in_move
from testkit import tokens
from testkit.model import Example
from testkit.simulation import Delivery

FLAGS = {"R": ANSWERED, "S": SEEN}

keys = cache(tokens.keys)


class Taught(NamedTuple):
    example: Example
    trust: Trust


class Twin:
    """Refitting the calibration is most of its work. `refit_share` lets that much learning pass without."""

    def __init__(self, refit_share: float = 0.1) -> None:
        self._settings, self._refit_share = Settings(), refit_share
        self._counts, self._calibration, self._fitted = Counts(), Calibration(), 0
        self._taught: dict[Delivery, Taught] = {}
        self._moves: dict[tuple[str, Label], list[tuple[Delivery, bool]]] = defaultdict(list)
        self._users: dict[str, Counter[str]] = defaultdict(Counter)
        # What is learned does not change a score until it is published.
        self._changes: list[tuple[Example, Trust, int]] = []
        self._publish()

    def sort(self, mail: list[Delivery]) -> None:
        for each in mail:
            each.score = self.estimator.log_odds(keys(each.raw), [each.user])
            each.tagged = self.estimator.trained and each.score >= self._settings.thresholds.tag

    def report(self, reports: list[tuple[Label, Delivery]]) -> None:
        for label, each in reports:
            self._move(each, label)
        self._publish()

    def sweep(self, settled: list[Delivery]) -> None:
        for each in settled:
            if each in self._taught:
                continue
            role = FolderRole.JUNK if each.in_junk else FolderRole.INBOX
            lesson = lesson_for(role, {FLAGS[flag] for flag in each.flags}, each.tagged, self._score(each))
            if lesson and lesson.strength == Strength.MOVED:
                self._move(each, lesson.label)
            elif lesson:
                self._learn(each, *lesson, Trust.FULL)
        self._publish()

    def _score(self, mail: Delivery) -> float | None:
        estimator = self.estimator
        if mail.tagged and mail.in_junk and estimator.is_copy_of_spam(keys(mail.raw)):
            estimator = estimator.with_one_spam_fewer
        if not estimator.trained:
            return None
        return estimator.weigh_for_learning(keys(mail.raw), [mail.user]).log_odds

    def _move(self, mail: Delivery, label: Label) -> None:
        score, moves = self._score(mail), self._moves[mail.user, label]
        moves.append((mail, contradicts(label, score)))
        record = [move for move in moves if move[0].day > mail.day - RECORD_DAYS]
        unreliable = is_unreliable(len(record), sum(contradicting for _, contradicting in record))
        self._learn(mail, label, Strength.MOVED, trust_in_move(label, score, unreliable=unreliable))
        for earlier, _ in record if unreliable else ():
            self._learn(earlier, label, Strength.MOVED, Trust.NONE)

    def _learn(self, mail: Delivery, label: Label, strength: Strength, trust: Trust) -> None:
        if mail in self._taught:
            self._count(mail, -1)
        example = Example(sha256(mail.raw).digest(), keys(mail.raw), label, strength)
        self._taught[mail] = Taught(example, trust)
        self._count(mail, 1)

    def _count(self, mail: Delivery, times: int) -> None:
        example, trust = self._taught[mail]
        self._changes.append((example, trust, times))
        if trust == Trust.FULL:
            self._users[mail.user]["moved_" * (example.strength == Strength.MOVED) + example.label] += times

    def _publish(self) -> None:
        for example, trust, times in self._changes:
            if trust != Trust.NONE:
                self._counts.add(counted_keys(example.keys, trust), example.label, times)
        self._changes.clear()
        learned = Learned(self._counts)
        if len(self._taught) > self._fitted * (1 + self._refit_share):
            examples = [example for example, trust in self._taught.values() if trust == Trust.FULL]
            self._calibration = calibrate(learned, calibration_sample(examples))
            self._fitted = len(self._taught)
        users = {user: UserMail(**mail) for user, mail in self._users.items()}
        self.estimator = Estimator(learned, self._calibration, self._settings.model, users)
