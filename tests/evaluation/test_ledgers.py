"""What `evaluate` says of a ledger that a working site has filled."""

import time

import pytest

from spamodds.decisions.records import Record, Recorder
from spamodds.evaluation import learner, scratch
from spamodds.filter.learning import Prepared, claim_of
from spamodds.filter.trainer import Trainer
from spamodds.label import Label
from spamodds.ledger.records import Batch, Kind
from spamodds.mail.mime import parse
from spamodds.policy.decision import Action, Decision, Rule
from spamodds.settings.schema import Settings
from spamodds.strength import Strength
from tests.sources.support import write

TEXTS = {Label.HAM: "lunch with the team today", Label.SPAM: "cheap pills for you now"}
HAM, SPAM = Label.HAM, Label.SPAM


def message(name, looks_like, verdict=None):
    status = f"X-Spam-Status: {verdict}, rule=threshold filter=spamodds hops=0\n" if verdict else ""
    text = f"{TEXTS[looks_like]} {name}"
    head = f"{status}Message-ID: <{name}@test>\nFrom: Jo <{name}@example.test>\nSubject: {text}\n"
    return f"{head}\n{text}\n".encode()


class Site:
    def __init__(self, state):
        self.settings = Settings(state=str(state))

    def learn(self, kind, label, mail, **lesson):
        with Trainer(self.settings) as trainer:
            claims = [
                (claim_of(parse(raw), label, **lesson), trainer.tokenizer.keys(parse(raw))) for raw in mail
            ]
            trainer.learn_prepared([Prepared("", *each) for each in claims], Batch(kind, "test", "test"))

    def label(self, count):
        for label in Label:
            self.learn(Kind.LEARN, label, [message(f"{label}{at}", label) for at in range(count)])

    def correct(self, label, count, score=0.0):
        """Users move mail that looked like the other class."""
        mail = [message(f"wrong-{label}{at}", HAM if label is SPAM else SPAM) for at in range(count)]
        self.learn(Kind.REPORT, label, mail, strength=Strength.MOVED, user="jo@test", score=score)

    def sweep(self, count):
        for label, score in ((HAM, -5.0), (SPAM, 5.0)):
            mail = [message(f"swept-{label}{at}", label) for at in range(count)]
            self.learn(Kind.SWEEP, label, mail, strength=Strength.READ, user="jo@test", score=score)

    def deliver(self, prefix, count, score, shadow=False):
        recorder = Recorder(self.settings)
        action = Action.TAG if score >= 2.2 else Action.ACCEPT
        decision = Decision(action, Rule.THRESHOLD, self.settings.thresholds, score)
        for at in range(count):
            recorder.write(Record(time.time(), "Q", decision, f"{prefix}{at}@test", shadow=shadow))


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path / "state")


def busy_site(site, rescued_score=3.0):
    site.correct(SPAM, 20)
    site.correct(HAM, 2)
    site.deliver("wrong-spam", 20, 0.0)
    site.deliver("wrong-ham", 2, rescued_score)
    site.deliver("spam", 980, 12.0)
    site.deliver("ham", 3998, -6.0)


def words(printed):
    return " ".join(printed.split())


def test_corrections_are_not_taken_for_a_sample(site, evaluate):
    site.label(40)
    site.correct(SPAM, 100)
    report = evaluate()
    assert (report["tested"], report["learned"]) == ({"spam": 10, "ham": 10}, {"spam": 130, "ham": 30})
    assert report["test_is_old"]
    everything = evaluate("--test-everything", "--budget", "40%")
    assert (everything["tested"]["spam"], everything["test_is_fair"], everything["thresholds"]) == (
        35,
        False,
        [],
    )


@pytest.mark.parametrize("split", ["time", "random", "folds", "replay"])
def test_no_split_tests_the_filters_own_verdicts(site, evaluate, split):
    site.sweep(30)
    site.label(30)
    names = [each["name"] for each in evaluate("--split", split, "--list")["messages"]]
    assert names
    assert not any("swept" in name for name in names)


def test_swept_mail_that_an_administrator_labels_becomes_a_sample(site, evaluate):
    site.sweep(20)
    assert evaluate()["figures"] is None
    for label in Label:
        site.learn(Kind.LEARN, label, [message(f"swept-{label}{at}", label) for at in range(20)])
    assert evaluate()["tested"] == {"spam": 5, "ham": 5}


def test_mistakes_that_an_administrator_teaches_are_corrections(site, evaluate):
    site.label(20)
    site.learn(Kind.LEARN, SPAM, [message(f"missed{at}", HAM, "No") for at in range(30)])
    with Trainer(site.settings) as trainer:
        trainer.learn_one(parse(message("doubtful", SPAM)), HAM, "review 1", "root")
    assert "Learned but not tested: 31 corrections" in " ".join(evaluate()["notes"])


def test_a_ledger_of_corrections_is_judged_by_the_mail_that_was_delivered(site, command, evaluate, tmp_path):
    busy_site(site)
    site.deliver("shadow", 500, 0.0, shadow=True)
    report = evaluate("--budget", "1%")
    assert report["figures"] is None
    found = report["deliveries"]
    assert [found[name] for name in ("flagged", "passed", "missed_spam", "false_positives")] == [
        982,
        4018,
        20,
        2,
    ]
    assert found["recall"]["high"] == 0.98
    assert 0.85 < found["recall"]["low"] < 980 / (980 + 5 * 20)
    assert found["false_positive_rate"]["low"] == 2 / 4000
    printed = words(command("evaluate", "--html", tmp_path / "page.html"))
    for text in (printed, (tmp_path / "page.html").read_text()):
        assert "and 98% of the spam" in text
        assert "Recall" not in text


def test_corrections_of_mail_that_another_host_delivered_do_not_count(site, evaluate):
    busy_site(site)
    site.correct(SPAM, 60)
    assert evaluate()["deliveries"]["missed_spam"] == 20


def test_silent_users_are_not_taken_for_a_perfect_filter(site, command):
    site.sweep(30)
    site.deliver("swept-spam", 300, 8.0)
    site.deliver("swept-ham", 5000, -5.0)
    printed = words(command("evaluate"))
    assert "either it makes few mistakes, or nobody corrects them" in printed
    assert "100%" not in printed
    assert "too early to advise on refusing" in printed


@pytest.mark.parametrize(("rescued_score", "threshold"), [(3.0, 6.9), (8.0, 9.5)])
def test_the_reject_threshold_stays_clear_of_rescued_mail(site, command, rescued_score, threshold):
    busy_site(site, rescued_score)
    assert f"set `thresholds.reject` to {threshold}. That value refuses about 98%" in words(
        command("evaluate")
    )


def test_a_threshold_that_has_refused_good_mail_is_to_be_raised(site, command, tmp_path):
    busy_site(site, 8.0)
    config = write(tmp_path / "spamodds.yaml", "thresholds: {reject: 6.9}\n")
    printed = words(command("--config", config, "evaluate"))
    assert "Raise `thresholds.reject` from 6.9 to 9.5" in printed
    assert "@test> is really good mail" in printed


def test_another_filter_gets_no_advice_and_no_credit_for_deliveries(site, evaluate):
    busy_site(site)
    report = evaluate("--stem")
    assert report["deliveries"] is report["refusal"] is None


def test_scores_are_the_products_with_its_trust_and_recipients(site, command, evaluate, tmp_path):
    site.sweep(120)
    site.correct(SPAM, 5, score=-9.0)
    for label in Label:
        write(tmp_path / f"new/{label}/1.eml", message(f"new-{label}", label))
    command("rebuild")
    scores = sorted(float(line.split()[0]) for line in command("score", tmp_path / "new").splitlines())
    tested = evaluate("--test", tmp_path / "new", "--list")["messages"]
    assert sorted(each["log_odds"] for each in tested) == pytest.approx(scores, abs=0.01)
    assert {each["sender"] for each in tested} == {"new-ham@example.test", "new-spam@example.test"}


def test_test_mail_that_the_ledger_has_is_held_out_and_not_dropped(site, evaluate, tmp_path):
    site.sweep(10)
    for label in Label:
        write(tmp_path / f"new/{label}/1.eml", message(f"swept-{label}1", label))
    report = evaluate("--test", tmp_path / "new")
    assert (report["tested"], report["learned"]) == ({"spam": 1, "ham": 1}, {"spam": 9, "ham": 9})


@pytest.mark.parametrize("split", ["time", "replay"])
def test_temporary_files_change_no_score(site, evaluate, monkeypatch, split):
    site.label(30)
    in_memory = evaluate("--list", "--split", split)
    monkeypatch.setattr(scratch, "IN_MEMORY_BYTES", 100)
    monkeypatch.setattr(learner, "MAX_DELTA_TOKENS", 200)
    assert evaluate("--list", "--split", split) == in_memory
