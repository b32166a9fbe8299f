"""An experiment's design: how the messages are divided, and its description."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal

import msgspec

from spamodds.errors import DataError
from spamodds.evaluation import splits
from spamodds.evaluation.cases import Case, Origin
from spamodds.evaluation.estimators import Method
from spamodds.evaluation.splits import Round
from spamodds.evaluation.trials import Trial, replay, run_rounds
from spamodds.label import Label

Split = Literal["time", "random", "folds", "first", "replay", "given"]
# If only some of the mail is a fair sample, a test needs this much of each class in it.
MIN_SAMPLE_PER_CLASS = 20
# A test is old once the filter has gone on to learn this many messages for each tested one.
OLD_AFTER = 0.25


class Design(msgspec.Struct):
    split: Split
    cases: list[Case]
    given_test: list[Case] = []
    # A share below 1, else a number of messages.
    test_size: float = 0.25
    seed: int = 0
    folds: int = 5
    test_everything: bool = False

    def __post_init__(self) -> None:
        least = {"given": 1, "folds": self.folds}.get(self.split, 2)
        ham, spam = map(len, splits.by_class(self.cases))
        if min(spam, ham) < least:
            raise DataError(f"found {spam} spam and {ham} ham; this split needs at least {least} of each")
        if self.has_test and self.share >= 1:
            raise DataError(f"--test-size leaves none of the {len(self.sample):,} messages to learn from")

    def may_test(self, case: Case) -> bool:
        return self.test_everything or case.lesson.origin is Origin.SAMPLE

    @property
    def sample(self) -> list[Case]:
        return [*filter(self.may_test, self.cases)]

    @property
    def only_learned(self) -> list[Case]:
        return [] if self.split == "given" else [case for case in self.cases if not self.may_test(case)]

    @property
    def has_test(self) -> bool:
        return not self.only_learned or min(map(len, splits.by_class(self.sample))) >= MIN_SAMPLE_PER_CLASS

    @property
    def share(self) -> float:
        return self.test_size if self.test_size < 1 else self.test_size / len(self.sample)

    def run(self, method: Method) -> Trial:
        if self.has_test and self.split == "replay":
            ordered = splits.in_time_order(self.cases)
            ordered = ordered if splits.overlap_in_time(ordered) else splits.interleaved(ordered)
            return replay(ordered, method, self.may_test)
        if self.has_test and self.split == "folds":
            folds = splits.folds(splits.shuffled(self.sample, self.seed), self.folds)
            return run_rounds(map(self._completed, folds), method)
        return run_rounds([self.one_round()], method)

    def one_round(self) -> Round:
        """The split; for folds and replay, which have many, one of the same kind."""
        if self.split == "given" or not self.has_test:
            return Round(splits.in_time_order(self.cases), self.given_test)
        if self.split == "first":
            return self._completed(splits.first(self.sample, self.share))
        is_random = self.split in ("random", "folds")
        ordered = splits.shuffled(self.sample, self.seed) if is_random else splits.in_time_order(self.sample)
        return self._completed(splits.last_of_each_class(ordered, self.share))

    def _completed(self, split: Round) -> Round:
        return Round(split.train + self.only_learned, split.test)

    def is_old(self, tested: Sequence[Case]) -> bool:
        """Whether the sample dates from the site's first training. The ledger gives mail in its own order."""
        identities = {case.identity for case in tested}
        places = [at for at, case in enumerate(self.cases) if case.identity in identities]
        later = self.cases[places[len(places) // 2] :] if places else []
        return sum(not self.may_test(case) for case in later) > OLD_AFTER * len(tested)

    def describe(self) -> str:
        if not self.has_test:
            return "none, as too little of the mail is a fair sample"
        return {
            "time": f"by time, testing the latest {self.share:.0%} of each class",
            "random": f"random with seed {self.seed}, testing {self.share:.0%} of each class",
            "folds": f"{self.folds} folds with seed {self.seed}, each tested after learning the others",
            "first": f"testing the first {round(self.share * len(self.sample)):,} messages as given",
            "replay": "replay in order of time, each message scored and then learned",
            "given": "the training and test mail as given",
        }[self.split]

    def notes(self, learned: Sequence[Case], method: Method) -> list[str]:
        """What a reader should know before trusting the figures."""
        notes = [*self._notes_on_origins()]
        undated = sum(case.time is None for case in self.sample)
        if undated and self.split in ("time", "replay"):
            notes.append(f"Messages without a date ({undated:,}) count as the earliest, in the order given.")
        if self.split == "replay" and not splits.overlap_in_time(splits.in_time_order(self.cases)):
            notes.append("The spam and the ham come from different periods, so they were interleaved.")
        least = method.settings.min_messages_per_class
        for label, group in zip(Label, splits.by_class(learned), strict=True):
            if len(group) < least:
                notes.append(f"With fewer than {least} {label} learned, the milter would say `untrained`.")
        return notes

    def _notes_on_origins(self) -> Iterator[str]:
        origins = Counter(case.lesson.origin for case in self.cases if self.split != "given")
        fate = "Tested too" if self.test_everything else "Learned but not tested"
        if count := origins[Origin.CORRECTION]:
            yield f"{fate}: {count:,} corrections, which make the filter look worse than it is."
        if count := origins[Origin.OWN_VERDICT]:
            yield f"{fate}: {count:,} messages that it sorted itself, which make it look better."
