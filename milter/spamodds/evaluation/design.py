"""An experiment's design: how the messages are divided, and its description."""

from collections.abc import Sequence
from typing import Literal

import msgspec

from spamodds.errors import DataError
from spamodds.evaluation import splits
from spamodds.evaluation.cases import Case
from spamodds.evaluation.estimators import Method
from spamodds.evaluation.splits import Round
from spamodds.evaluation.trials import Trial, replay, run_rounds
from spamodds.label import Label

Split = Literal["time", "random", "folds", "first", "replay", "given"]


class Design(msgspec.Struct):
    split: Split
    cases: list[Case]
    given_test: list[Case] = []
    # A share below 1, else a number of messages.
    test_size: float = 0.25
    seed: int = 0
    folds: int = 5

    def __post_init__(self) -> None:
        least = {"given": 1, "folds": self.folds}.get(self.split, 2)
        ham, spam = map(len, splits.by_class(self.cases))
        if min(spam, ham) < least:
            raise DataError(f"found {spam} spam and {ham} ham; this split needs at least {least} of each")
        if self.split == "given" and not self.given_test:
            raise DataError("no test mail is left, because all of it is also in the training mail")
        if self.share >= 1:
            raise DataError(f"--test-size leaves none of the {len(self.cases):,} messages to learn from")

    @property
    def share(self) -> float:
        return self.test_size if self.test_size < 1 else self.test_size / len(self.cases)

    def run(self, method: Method) -> Trial:
        if self.split == "replay":
            ordered = splits.in_time_order(self.cases)
            return replay(ordered if splits.overlap_in_time(ordered) else splits.interleaved(ordered), method)
        if self.split == "folds":
            return run_rounds(splits.folds(splits.shuffled(self.cases, self.seed), self.folds), method)
        return run_rounds([self.one_round()], method)

    def one_round(self) -> Round:
        """The split; for folds and replay, which have many, one of the same kind."""
        if self.split == "given":
            return Round(splits.in_time_order(self.cases), self.given_test)
        if self.split == "first":
            return splits.first(self.cases, self.share)
        if self.split in ("random", "folds"):
            return splits.last_of_each_class(splits.shuffled(self.cases, self.seed), self.share)
        return splits.last_of_each_class(splits.in_time_order(self.cases), self.share)

    def describe(self) -> str:
        return {
            "time": f"by time, testing the latest {self.share:.0%} of each class",
            "random": f"random with seed {self.seed}, testing {self.share:.0%} of each class",
            "folds": f"{self.folds} folds with seed {self.seed}, each tested after learning the others",
            "first": f"testing the first {round(self.share * len(self.cases)):,} messages as given",
            "replay": "replay in order of time, each message scored and then learned",
            "given": "the training and test mail as given",
        }[self.split]

    def notes(self, learned: Sequence[Case], method: Method) -> list[str]:
        """What a reader should know before trusting the figures."""
        notes = []
        undated = sum(case.time is None for case in self.cases)
        if undated and self.split in ("time", "replay"):
            notes.append(f"Messages without a date ({undated:,}) count as the earliest, in the order given.")
        if self.split == "replay" and not splits.overlap_in_time(splits.in_time_order(self.cases)):
            notes.append("The spam and the ham come from different periods, so they were interleaved.")
        least = method.settings.min_messages_per_class
        for label, group in zip(Label, splits.by_class(learned), strict=True):
            if len(group) < least:
                notes.append(f"With fewer than {least} {label} learned, the milter would say `untrained`.")
        return notes
