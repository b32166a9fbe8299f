"""Learn cases as the product learns its ledger: by trust, with each user's totals, and within the cap."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from spamodds.evaluation.cases import Case
from spamodds.evaluation.scratch import mapped
from spamodds.filter.model_builder import MAX_DELTA_TOKENS
from spamodds.model.calibration import Calibration, calibrate
from spamodds.model.counts import Counts
from spamodds.model.estimator import Estimator, calibration_sample, counted_keys
from spamodds.model.learned import Learned
from spamodds.model.priors import UserMail
from spamodds.settings.scoring import ModelSettings
from spamodds.strength import Strength, Trust


class Learner:
    def __init__(self, settings: ModelSettings, cases: Iterable[Case]) -> None:
        self._settings = settings
        self._base, self._delta = Counts(), Counts()
        self._trusted: list[Case] = []
        self._mail_by_user: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._users: dict[str, UserMail] = {}
        self._calibration = Calibration()
        for case in cases:
            self.add(case)
        self._merge()

    def add(self, case: Case) -> None:
        _, user, strength, trust = case.lesson
        self._delta.add(counted_keys(case.keys, trust), case.label)
        if self._delta.tokens > MAX_DELTA_TOKENS:
            self._merge()
        if trust is Trust.FULL:
            self._trusted.append(case)
            if user:
                self._mail_by_user[user]["moved_" * (strength is Strength.MOVED) + case.label] += 1
                self._users[user] = UserMail(**self._mail_by_user[user])

    def refit(self) -> None:
        sample = calibration_sample(self._trusted)
        learned = Learned(self._base, self._delta)
        self._calibration = calibrate(learned, sample, self._settings.min_token_count)

    def estimator(self) -> Estimator:
        """Valid until the next `add`."""
        layers = (self._base, self._delta) if self._delta.spam or self._delta.ham else (self._base,)
        return Estimator(Learned(*layers), self._calibration, self._settings, self._users)

    def _merge(self) -> None:
        self._base = self._base.compacted(self._settings.max_tokens, plus=self._delta)
        self._delta = Counts()
        self._base = mapped(self._base)
