"""What the default estimator promises of single messages."""

import math
from array import array

import pytest

from spamodds.field import Field
from spamodds.label import Label
from spamodds.model.calibration import Calibration
from spamodds.model.counts import Counts
from spamodds.model.estimator import Estimator
from spamodds.model.learned import Learned
from spamodds.settings.scoring import ModelSettings
from testkit.model import SAMPLE, Example, learned, sample_estimator, train
from testkit.sample import HAM, SPAM
from testkit.tokens import html, keys, multipart, part

TAG = 2.2
OFFER = "<p>Claim your free prize now, winner! Click here for this limited offer and verify your account."
INNOCENT = " ".join(
    raw.partition(b"\n\n")[2].decode(errors="ignore") for raw in HAM[:4] if b"<" not in raw[-300:]
)


def score(raw, estimator=None):
    return (estimator or sample_estimator()).log_odds(keys(raw))


def next_copy(raw):
    return raw.replace(b"Message-ID: <", b"Message-ID: <next.").replace(b"\nTo: ", b"\nTo: other.")


def test_a_fields_share_follows_the_documented_formula():
    def word_keys(*numbers):
        return array("Q", [number << 40 | Field.WORD for number in numbers]).tobytes()

    counts = Counts()
    counts.add(word_keys(1), Label.SPAM, 3)
    counts.add(word_keys(1, 2), Label.SPAM)
    counts.add(word_keys(2), Label.HAM, 16)
    calibration = Calibration(bias=0.25, weights=(2.0, -1.0, 0.5) * len(Field))
    fields = Estimator(Learned(counts), calibration, ModelSettings()).weigh(word_keys(1, 2, 3)).fields

    k = math.sqrt(4 / 16)
    spammy, hammy = math.log((4 / k + 0.1) / 0.1), math.log((1 / k + 0.1) / (16 * k + 0.1))
    spam_mass, ham_mass, unknown = (math.log1p(x / 3) for x in ((spammy / 2) ** 2, (hammy / 2) ** 2, 1))
    assert fields["word"] == pytest.approx(2 * spam_mass - ham_mass + unknown / 2, rel=1e-5)
    assert (fields["pair"], fields["prior"]) == (0, 0.25)


def test_the_order_of_learning_makes_no_difference():
    assert score(html(OFFER), learned(SAMPLE[::-1])) == score(html(OFFER))


def test_a_prior_shifts_every_score():
    shifted = learned(SAMPLE, prior_log_odds=-1.5)
    for raw in (html(OFFER), HAM[0], SPAM[0]):
        assert score(raw, shifted) == pytest.approx(score(raw) - 1.5)


def test_hidden_text_cannot_lower_the_score():
    hidden = f"<span hidden>{INNOCENT.replace('<', ' ')}</span>"
    estimator = learned(SAMPLE + [(Label.HAM, html(f"minutes {n} {hidden}")) for n in range(10)])
    assert score(html(OFFER + hidden), estimator) >= score(html(OFFER), estimator)


def test_an_innocent_alternative_does_not_rescue_spam():
    plain = part(INNOCENT)
    estimator = learned(
        SAMPLE + [(Label.HAM, multipart(plain, html(f"minutes {n}"), kind="alternative")) for n in range(9)]
    )
    alone, rescued = (multipart(*parts, html(OFFER), kind="alternative") for parts in ([], [plain]))
    assert score(rescued, estimator) >= score(alone, estimator) > TAG


@pytest.mark.parametrize(
    "raw", [b"", part("Добрый день! Отправляю протокол вчерашней встречи и план работ на неделю.")]
)
def test_what_is_only_unfamiliar_is_not_tagged(raw):
    assert score(raw) < TAG


@pytest.mark.parametrize(("raw", "label"), [(HAM[0], Label.SPAM), (SPAM[0], Label.HAM)])
def test_one_correction_decides_the_next_copy(raw, label):
    others = [row for row in SAMPLE if row[1] != raw]
    before, after = (
        score(next_copy(raw), learned(others)),
        score(next_copy(raw), learned([*others, (label, raw)])),
    )
    assert (before >= TAG, after >= TAG) == (label == Label.HAM, label == Label.SPAM)
    assert after < 4.6


def test_a_forgery_of_learned_ham_is_not_its_copy():
    forged = HAM[0].replace(b"From: ", b"From: x@evil.test\nX-From: ", 1)
    estimator = learned([*SAMPLE, (Label.SPAM, forged)])
    assert estimator.weigh(keys(next_copy(HAM[0]))).fields["copy"] <= 0


@pytest.mark.parametrize(
    "mail", [SAMPLE[:1], SAMPLE[-1:], [SAMPLE[0], SAMPLE[-1]], [(label, b"") for label in Label]]
)
def test_the_least_learning_gives_a_finite_score(mail):
    estimator = learned(mail)
    assert math.isfinite(score(html(OFFER), estimator))
    assert not estimator.trained


def test_the_calibration_measures_mail_as_scoring_does():
    """Tokens under min_token_count are unknown, so it makes no difference which rare tokens a message has."""

    def with_rare_word(shared_by):
        mail = [
            Example(bytes([at]), keys(raw) + array("Q", [at // shared_by + 1 << 40]).tobytes(), label)
            for at, (label, raw) in enumerate(SAMPLE)
        ]
        return train(mail, ModelSettings(min_token_count=3)).log_odds(keys(html(OFFER)))

    assert with_rare_word(1) == with_rare_word(2)


@pytest.mark.parametrize("estimator", ["calibrated", "bernoulli"])
def test_layers_of_counts_score_like_their_sum(estimator):
    whole, layers = Counts(), [Counts() for _ in range(3)]
    for at, (label, raw) in enumerate(SAMPLE):
        whole.add(keys(raw), label)
        layers[at % 3].add(keys(raw), label)
    settings = ModelSettings(estimator=estimator)
    one, three = (Estimator(Learned(*each), Calibration(), settings) for each in ([whole], layers))
    assert score(html(OFFER), three) == pytest.approx(score(html(OFFER), one))
