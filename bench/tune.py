"""Refit the model's parameters: python -m bench.tune CORPORA

It reads the training halves of the splits and every second message of the recent corpora, and rewrites
milter/spamodds/model/fitted.py. Each trial learns one period or mailbox and scores another.
Check the result with bench.accuracy and bench.twin.
"""

import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np

from bench.tune_support import typical_share
from spamodds.field import FIELD_NAMES, Field
from spamodds.label import Label
from spamodds.model import fitted, padding
from spamodds.model.calibration import UNSEEN, calibrate
from spamodds.model.counts import Counts
from spamodds.model.evidence import Features, TokenWeights
from spamodds.model.learned import Learned
from spamodds.model.regression import minimise
from testkit import sets, tokens
from testkit.corpus import labelled
from testkit.sets import Mail

# What a weight is taken to be until the mail says otherwise: for spam mass, ham mass and unknown tokens.
NEUTRAL = (1.0, -1.0, 0.0)
# The precision of the Gaussian prior around that, where each trial weighs as much as 1,000 messages.
PRECISION, TRIAL_WEIGHT = 3.0, 1000
# Most corpora have no field but the text. These are the fields' neutral sizes, the text being 1.
SIZES = {Field.LINK: 0.4, Field.STRUCTURE: 0.4, Field.HIDDEN: 0.2, Field.ALTERNATIVE: 0.2, Field.COPY: 0}
# The share of ham that the padding regression may lift to even odds.
HAM_LIFTED = 0.0005
# Padded spam is far rarer than ham, so in that regression each ham counts as this many messages.
HAM_WEIGHT = 50

# A sender can invent tokens in these fields unseen, so unknown ones must count for little.
INVENTED = (Field.HEADER, Field.RECEIVED, Field.LINK, Field.STRUCTURE)
INVENTED_PRECISION = 100

keys = cache(tokens.keys)


class Trial:
    def __init__(self, train: Mail, test: Mail, ignored: tuple[Field, ...] = ()) -> None:
        self.used = np.repeat(~np.isin(list(Field), ignored), len(NEUTRAL))
        self.sample, self.test, self.counts = [(keys(raw), label) for label, raw in train], test, Counts()
        for message, label in self.sample:
            self.counts.add(message, label)

    def features(self, mail: Mail) -> Iterator[Features]:
        learned = Learned(self.counts)
        token_weights = TokenWeights(learned.spam, learned.ham)
        return (Features(token_weights, keys(raw), learned.totals(keys(raw))) for _, raw in mail)


def periods(mail: dict[str, Mail]) -> Iterator[Trial]:
    for whole in mail.values():
        yield Trial(whole[: len(whole) // 2], whole[len(whole) // 2 :])


def harder(mail: dict[str, Mail]) -> Iterator[Trial]:
    """Little to learn from, and the next mailbox, whose spam has another source."""
    for whole in mail.values():
        yield Trial(whole[:300], whole[300:])
    for own, other in zip(sets.ENRON, sets.ENRON[1:] + sets.ENRON[:1], strict=True):
        yield Trial(mail[own], mail[other])


def unfamiliar(old: Mail, recent_ham: Mail, recent_spam: Mail) -> Iterator[Trial]:
    """Good mail in other languages and styles, without the headers and markup that give its corpus away."""
    first, second = old[: len(old) // 2], old[len(old) // 2 :]
    for train in (first, first + recent_spam):
        yield Trial(train, second + recent_ham, ignored=(Field.HEADER, Field.RECEIVED, Field.STRUCTURE))


def signs(mail: Mail) -> np.ndarray:
    return np.array([1.0 if label == Label.SPAM else -1.0 for label, _ in mail])


def balanced(sign: np.ndarray) -> np.ndarray:
    return TRIAL_WEIGHT / 2 / np.where(sign > 0, (sign > 0).sum(), (sign < 0).sum())


def starting_weights(trials: list[Trial]) -> np.ndarray:
    """One set of weights for all trials. Each trial has its own bias, as each site has."""
    rows, weights = [], []
    for bias, trial in zip(np.eye(len(trials)), trials, strict=True):
        sign = signs(trial.test)
        rows.append(
            np.array([[*each.measures() * trial.used, *bias] for each in trial.features(trial.test)])
            * sign[:, None]
        )
        weights.append(balanced(sign))
    neutral = np.outer([SIZES.get(field, 1) for field in Field], NEUTRAL).ravel()
    firmness = np.full((len(Field), len(NEUTRAL)), PRECISION)
    firmness[INVENTED, -1] = INVENTED_PRECISION
    # Unseen text can only count against a message, which a regression cannot express.
    firmness[[*UNSEEN, Field.COPY], :] = 1e9
    prior = np.concatenate([neutral, np.zeros(len(trials))])
    precision = np.concatenate([firmness.ravel(), np.full(len(trials), 0.01)])
    solution = minimise(np.vstack(rows), np.concatenate(weights), prior, precision, prior * 0)
    return solution[: len(neutral)].round(2)


def padding_measures(trial: Trial, mail: Mail, bias: float, weights: tuple[float, ...]) -> np.ndarray:
    """A row for each message that the model alone takes for ham."""
    rows = []
    for features in trial.features(mail):
        fields = dict(zip(FIELD_NAMES, features.weighed(weights), strict=True))
        fields.update({str(field): max(0, fields[str(field)]) for field in UNSEEN})
        if (whole := bias + sum(fields.values())) < 0:
            rows.append(padding.measures(features, fields, whole))
    return np.array(rows).reshape(-1, len(padding.MEASURES))


def padding_regression(trials: list[Trial], start: np.ndarray) -> tuple[np.ndarray, float]:
    """Tell padded spam from ham, among the messages that would otherwise pass."""
    ham, spam = [], []
    for trial in trials:
        site = calibrate(Learned(trial.counts), trial.sample, start=tuple(start))
        ham.append(padding_measures(trial, sets.of(trial.test, Label.HAM), site.bias, site.weights))
        for in_front in (False, True):
            padded = sets.of(sets.padded(trial.test, in_front=in_front), Label.SPAM)
            spam.append(padding_measures(trial, padded, site.bias, site.weights))
    good, bad = np.vstack(ham), np.vstack(spam)
    sign = np.repeat([-1.0, 1.0], [len(good), len(bad)])
    rows = np.column_stack([np.vstack([good, bad]), np.ones(len(sign))]) * sign[:, None]
    zeros = np.zeros(rows.shape[1])
    weights = minimise(rows, np.where(sign < 0, HAM_WEIGHT, 1.0), zeros, zeros + 0.01, zeros)[:-1].round(2)
    return weights, round(-np.quantile(good @ weights, 1 - HAM_LIFTED), 2)


def source(start: np.ndarray, padding_weights: np.ndarray, padding_bias: float, typical: float) -> str:
    # Adding zero turns -0.0 into 0.0.
    by_field = zip(Field, (start + 0.0).reshape(len(Field), -1).tolist(), strict=True)
    by_measure = zip(padding.MEASURES, padding_weights, strict=True)
    return TEMPLATE.format(
        start="\n".join(f"    Field.{field.name}: {tuple(weights)}," for field, weights in by_field),
        padding="\n".join(f"    {weight},  # {name}" for name, weight in by_measure),
        bias=padding_bias,
        typical=typical,
    )


TEMPLATE = '''\
"""The parameters that are fitted to mail. `python -m bench.tune CORPORA` writes this file."""

from spamodds.field import Field

# Each field's weights for its spam mass, ham mass and unknown tokens, before a site's own calibration.
# They are fitted to hold on later mail and in other mailboxes, which a site's own mail cannot show.
STARTING_WEIGHTS = {{
{start}
}}

# The regression that recognises spam with innocent text added: a weight for each of `padding.MEASURES`.
PADDING_WEIGHTS = (
{padding}
)
# Low enough that ham without padding is rarely lifted even to a score of 0.
PADDING_BIAS = {bias}

# A high score is fully trusted once this share of the message's words is typical of spam.
TYPICAL_SHARE = {typical}
'''


def refit(corpora: Path) -> str:
    mail = {name: labelled(corpora, name, "train") for name in sets.SPLITS}
    recent_ham = [row for kind in sets.unfamiliar(corpora).values() for row in kind[::2]]
    recent_spam = sets.folder(corpora, "spam-2026", Label.SPAM)[::2]
    trials = [*periods(mail), *harder(mail)]
    start = starting_weights([*trials, *unfamiliar(mail["spamassassin"], recent_ham, recent_spam)])
    return source(start, *padding_regression(trials, start), typical_share(mail, tuple(start)))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    text = refit(Path(sys.argv[1]))
    Path(fitted.__file__).write_text(text)
    print(text)
