"""Review offers doubtful kept mail and disputed lessons, until an administrator has labelled them."""

import json

import pytest

from spamodds.cli.main import main
from spamodds.filter.trainer import Trainer
from spamodds.label import Label
from spamodds.settings.load import load_settings
from testkit.sample import HAM, SPAM, numbered
from tests.daemon.harness import Daemon


@pytest.fixture
def run(state, folder, capsys):
    def run(*arguments, status=0):
        (folder / "spamodds.yaml").touch()
        assert main(["--state", str(state), "--config", str(folder / "spamodds.yaml"), *arguments]) == status
        out, errors = capsys.readouterr()
        return json.loads(out) if "--json" in arguments else out + errors

    return run


def score_of(reply):
    return float(reply.added["X-Spam-Score"])


def test_a_site_can_opt_in_to_review_the_days_most_doubtful_delivered_mail(folder, state, run):
    mail = [numbered(each, 1) for each in SPAM[:12]]
    with Daemon(folder, state, arguments=["--workers=1"]) as daemon:
        scores = sorted((score_of(daemon.deliver(each)), each) for each in mail)
        assert "set kept.borderline_per_day" in run("review")
        tag = scores[6][0]
        daemon.reload(f"thresholds: {{tag: {tag}}}\nkept: {{borderline_per_day: 3}}")
        for each in [*mail, *HAM[:3]]:
            assert not daemon.deliver(each).discarded
        offers = run("review", "--json")
    nearest = sorted(abs(score - tag) for score, _ in scores)[:3]
    assert [abs(each["log_odds"] - tag) for each in offers] == pytest.approx(nearest, abs=0.011)


def test_a_label_ends_the_offer_and_says_that_it_delivers_nothing(folder, state, run):
    with Daemon(folder, state, "thresholds: {quarantine: 2.2}", arguments=["--workers=1"]) as daemon:
        for message in [numbered(SPAM[0], 1), numbered(SPAM[1], 1)] * 12:
            assert daemon.deliver(message).discarded
    first, second = run("review", "--json", "--limit=2")
    assert first["subject"] in run("review", "--show", first["id"])
    assert f"kept release {first['id']}" in run("review", "--ham", first["id"])
    assert [each["id"] for each in run("review", "--json")] == [second["id"]]
    run("undo", "--last")
    assert len(run("review", "--json")) == 2


def test_moves_that_the_model_or_other_users_dispute_are_offered_until_settled(state, folder, run):
    assert run("review", "--json") == []
    slip, contested, agreed = numbered(HAM[0], 1), numbered(SPAM[0], 2), numbered(SPAM[1], 3)
    with Trainer(load_settings(folder / "spamodds.yaml", state)) as trainer:
        trainer.report(slip, Label.SPAM, "ann")
        trainer.report(contested, Label.SPAM, "ann")
        trainer.report(contested, Label.HAM, "bob")
        trainer.report(agreed, Label.SPAM, "ann")
        trainer.report(agreed, Label.SPAM, "bob")
    offers = run("review", "--json")
    assert [(each["why"], each["subject"][:3]) for each in offers] == [("users", "[2]"), ("model", "[1]")]
    assert "users disagree" in run("review")
    assert "[1]" in run("review", "--show", offers[1]["id"])
    run("review", "--spam", offers[0]["id"], "--ham", offers[1]["id"])
    assert run("review", "--json") == []
    assert "no learned message" in run("review", "--ham", "0" * 32, status=66)
    assert "both" in run("review", "--ham", "a", "--spam", "a", status=64)
