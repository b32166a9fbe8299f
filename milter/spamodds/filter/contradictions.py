"""Notice a large batch whose labels the model contradicts, as when --ham and --spam are swapped."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

from spamodds.filter.scorer import Scorer
from spamodds.filter.views import log_odds_for_learning
from spamodds.label import Label
from spamodds.settings.schema import Settings
from spamodds.sources import Item

# A batch of corrections contradicts the model too, but few of them by this much.
CLEAR_LOG_ODDS = 3.0
MIN_MESSAGES, MIN_SHARE = 20, 0.5
# Scoring all of a long run would slow it, so after the first messages only some are scored.
SCORED_FIRST, SCORED_EVERY = 100, 100


class Contradiction(NamedTuple):
    # Whose mail it is, or empty for a whole batch.
    user: str
    label: Label
    contradicted: int
    scored: int

    @property
    def likely_label(self) -> Label:
        return Label.HAM if self.label is Label.SPAM else Label.SPAM


class Contradictions:
    def __init__(self) -> None:
        self._scored: Counter[tuple[str, Label]] = Counter()
        self._contradicted: Counter[tuple[str, Label]] = Counter()

    def count(self, label: Label, log_odds: float | None, user: str = "") -> None:
        if log_odds is not None:
            against = -log_odds if label is Label.SPAM else log_odds
            self._scored[user, label] += 1
            self._contradicted[user, label] += against > CLEAR_LOG_ODDS

    def watch(self, items: Iterable[Item], settings: Settings) -> Iterator[Item]:
        """Pass the items on, scoring some with the model as it was before they were learned."""

        scorer = cache(lambda: Scorer(settings))
        estimator = cache(lambda: scorer().estimator)
        seen: Counter[Label | None] = Counter()
        waiting: list[Item] = []
        for item in items:
            seen[item.label] += 1
            if seen[item.label] <= SCORED_FIRST or seen[item.label] % SCORED_EVERY == 0:
                waiting.append(item)
            # A short run never pays for opening the model.
            while waiting and seen.total() >= MIN_MESSAGES:
                if (label := (one := waiting.pop()).label) and estimator().trained:
                    tokenized = scorer().tokenizer.read(one.message())
                    self.count(label, log_odds_for_learning(estimator(), tokenized, ()))
            yield item

    def found(self) -> list[Contradiction]:
        """The largest first."""
        return [
            Contradiction(*key, count, self._scored[key])
            for key, count in self._contradicted.most_common()
            if count >= max(MIN_MESSAGES, MIN_SHARE * self._scored[key])
        ]
