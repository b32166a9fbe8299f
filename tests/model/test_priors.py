"""What is expected of a message before it is read."""

import pytest

from spamodds.label import Label
from spamodds.model.calibration import MIN_SAMPLE, calibrate
from spamodds.model.counts import Counts
from spamodds.model.estimator import Estimator, calibration_sample
from spamodds.model.learned import Learned
from spamodds.model.priors import Priors, UserMail
from spamodds.settings.scoring import ModelSettings
from spamodds.strength import Strength
from testkit.model import SAMPLE, Example, examples
from testkit.sample import HAM, SPAM
from testkit.tokens import keys, part

USERS = {
    "quiet@example.test": UserMail(spam=100, ham=2000),
    "flooded@example.test": UserMail(spam=9000, ham=2000),
    "login": UserMail(spam=2000, ham=2000),
}


def shift(*recipients, users=USERS, **options):
    return sum(Priors(users, **options).shift(recipients))


def estimator(mail, users):
    taught, counts = examples(mail), Counts()
    for example in taught:
        counts.add(example.keys, example.label)
    learned = Learned(counts)
    return Estimator(learned, calibrate(learned, calibration_sample(taught)), ModelSettings(), users)


def test_the_shift_follows_a_recipients_share_of_spam_within_limits():
    assert (
        -1.5 < shift("quiet@example.test") < -1 < 0 < shift("login") < 1 < shift("flooded@example.test") < 2
    )


def test_a_new_recipient_gets_caution_that_fades_as_their_ham_is_learned():
    shifts = [shift("new", users=USERS | {"new": UserMail(3 * ham, ham)}) for ham in (0, 30, 300, 3000)]
    assert shifts == sorted(shifts)
    assert shifts[0] < shift() - 2 < shift() < shifts[-1]


def test_rescuing_mail_lowers_that_users_scores():
    rescuer = USERS | {"login": UserMail(2000, 2000, moved_ham=3)}
    assert shift("login", users=rescuer) < shift("login") - 1
    assert shift("quiet@example.test", users=rescuer) == pytest.approx(shift("quiet@example.test"), abs=0.01)


def test_several_recipients_get_the_lowest_shift():
    assert shift("flooded@example.test", "quiet@example.test") == shift("quiet@example.test")


def test_a_made_up_recipient_lowers_the_shift_no_further_than_to_the_sites():
    assert shift("flooded@example.test", "nobody@example.test") == shift()
    assert shift("quiet@example.test", "nobody@example.test") == shift("quiet@example.test")
    assert shift("new@example.test", "nobody@example.test") == shift("new@example.test") < shift() - 2


def test_a_recipient_is_found_through_a_plus_address_or_a_login():
    assert shift("flooded+shop@example.test") == shift("flooded@example.test")
    assert shift("login+shop@example.test") == shift("login")


def test_a_site_that_sweeps_no_mailbox_has_no_shift():
    assert shift("ann", users={}) == shift("ann", "bob", users={"ann": UserMail(moved_spam=900)}) == 0


def test_a_configured_prior_replaces_the_estimated_share_but_not_the_caution():
    assert shift(estimate_share=False) == 0
    assert shift("flooded@example.test", estimate_share=False) == shift("login", estimate_share=False)
    assert shift("new", estimate_share=False) < -2


@pytest.mark.parametrize("recipient", ["new", *USERS])
@pytest.mark.parametrize(("raw", "label"), [(HAM[0], Label.SPAM), (SPAM[0], Label.HAM)])
def test_one_correction_decides_the_next_copy_for_every_recipient(raw, label, recipient):
    mail = [*(row for row in SAMPLE if row[1] != raw), (label, raw)]
    score = estimator(mail, USERS).log_odds(keys(raw + b"\nqzjxkw\n"), [recipient])
    assert (score >= 2.2) == (label == Label.SPAM)
    assert score <= 3.9 + 1e-9


def test_a_high_share_of_spam_does_not_tag_what_is_only_unfamiliar():
    raw = part("Добрый день! Отправляю протокол вчерашней встречи и план работ на неделю.")
    assert estimator(SAMPLE, USERS).log_odds(keys(raw), ["flooded@example.test"]) < 2.2


@pytest.mark.parametrize(("typical", "moves"), [(500, 0), (30, MIN_SAMPLE - 30)])
def test_moves_only_fill_up_the_calibration_sample(typical, moves):
    moved = [Example(b"0%d" % at, b"moved", Label.SPAM, Strength.MOVED) for at in range(500)]
    swept = [Example(b"1%d" % at, b"swept", Label.SPAM, Strength.UNCHALLENGED) for at in range(typical)]
    sample = [message for message, _ in calibration_sample(moved + swept)]
    assert (sample.count(b"swept"), sample.count(b"moved")) == (typical, moves)
