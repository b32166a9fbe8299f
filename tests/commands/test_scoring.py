"""`score`, `tokens`, `explain` and `words`, as they are run."""

import json
import re

import pytest

from spamodds.mail.gtube import GTUBE
from testkit.sample import HAM, SPAM
from testkit.spamodds import Spamodds
from testkit.tokens import part

OFFER = (
    b"Subject: Claim your free prize\n\nWinner! Click here now to claim your prize, or verify your account.\n"
)
HOSTILE = b"From: =?utf-8?q?=1B[2J=E2=80=AE?= <a\x1b@b\x07.example>\n" + part(
    "AAAA", 'image/x; name="\x1b]0;x.exe"'
)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    return Spamodds(tmp_path_factory.mktemp("scoring")).learn_sample()


def test_score_keeps_the_order_of_many_messages(trained, tmp_path):
    mail = [(("ham", HAM), ("spam", SPAM))[number % 3 == 0] for number in range(900)]
    for number, (_, messages) in enumerate(mail):
        (tmp_path / str(number)).write_bytes(messages[number % 50])
    (tmp_path / "index").write_text("".join(f"ham {number}\n" for number in range(900)))
    rows = [line.split("\t") for line in trained.run("score", "--index", tmp_path / "index").splitlines()]
    assert [(verdict, name.rpartition("/")[2]) for _, verdict, name in rows] == [
        (label, str(number)) for number, (label, _) in enumerate(mail)
    ]
    assert all(re.fullmatch(r"-?\d+\.\d+", log_odds) for log_odds, _, _ in rows)


def test_with_nothing_learned_only_gtube_has_a_verdict(tmp_path):
    empty = Spamodds(tmp_path)
    assert empty.run("score", "-", input=OFFER) == "0.0000\tuntrained\t-\n"
    assert json.loads(empty.run("score", "--json", "-", input=part(GTUBE)))["verdict"] == "spam"


def test_tokens_are_listed_with_their_fields(trained):
    rows = [line.split("\t") for line in trained.run("tokens", "-", input=OFFER).splitlines()]
    assert ["word", "winner"] in rows
    assert {len(row) for row in rows} == {2}


def test_an_explanation_sums_to_the_score_and_shows_true_counts(trained):
    why = json.loads(trained.run("explain", "--json", "--top", "99", "-", input=OFFER))
    assert sum(why["fields"].values()) == pytest.approx(
        float(trained.run("score", "-", input=OFFER).split()[0]), abs=1e-4
    )
    clue = next(clue for clue in why["spammiest"] if clue["field"] == "word")
    (word,) = json.loads(trained.run("words", "--json", clue["token"].upper()))["words"]
    assert (word["spam"], word["ham"]) == (clue["spam"], clue["ham"])
    assert word["posterior"] > 0.5
    assert clue["token"] in trained.run("explain", "--top", "99", "-", input=OFFER)


def test_words_lists_both_extremes(trained):
    listed = json.loads(trained.run("words", "--json", "--top", "5"))
    assert [word["spam"] > word["ham"] for word in listed["spammiest"] + listed["hammiest"]] == [True] * 5 + [
        False
    ] * 5


def test_text_from_mail_stays_text_on_the_terminal(tmp_path):
    spamodds = Spamodds(tmp_path)
    (path := tmp_path / "a\x1b[2J\nb.eml").write_bytes(HOSTILE)
    spamodds.run("learn", "--spam", path)
    for command in ("score", "tokens", "explain"):
        assert spamodds.run(command, path).replace("\n", "").replace("\t", "").isprintable()
