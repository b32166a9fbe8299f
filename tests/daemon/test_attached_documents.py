"""Documents, through the daemon and the commands."""

import json

import pytest

from spamodds.mail.mime import parse
from spamodds.mail.text import body_text
from testkit.documents import attached, deflated, pdf
from testkit.sample import HAM, SPAM
from testkit.spamodds import Spamodds
from testkit.tokens import multipart, part

COVER = part(body_text(parse(HAM[0])))
PITCH = multipart(COVER, attached(pdf(body_text(parse(SPAM[0])) + " Ann Example", "https://a.test/")))


def test_a_pdf_bomb_costs_no_worker_and_the_next_pdf_is_read(daemon, tmp_path):
    workers = daemon.children()
    with daemon.connect() as session:
        bomb = session.deliver(multipart(COVER, attached(pdf("a", "b", deflated(b" ", 1000)))))
        pitch = session.deliver(PITCH)
    assert "attachments" in bomb.added["X-Spam-Status"]
    assert (pitch.added["X-Spam-Flag"], daemon.children()) == ("YES", workers)
    (tmp_path / "pitch.eml").write_bytes(PITCH)
    in_file = float(daemon.run("score", tmp_path / "pitch.eml").stdout.split()[0])
    assert float(pitch.added["X-Spam-Score"]) == pytest.approx(in_file, abs=0.011)


def test_a_name_in_a_pdf_is_enough_to_forget_the_message_exactly(tmp_path):
    spamodds = Spamodds(tmp_path).learn_sample()
    before = spamodds.run("explain", "-", input=PITCH)
    spamodds.run("learn", "--spam", "-", input=PITCH)
    assert spamodds.run("explain", "-", input=PITCH) != before
    spamodds.run("forget", "--mentioning", "Ann Example")
    assert spamodds.run("explain", "-", input=PITCH) == before


def test_explain_lists_the_attached_words_that_raised_the_score(daemon, tmp_path):
    (tmp_path / "pitch.eml").write_bytes(PITCH)
    why = json.loads(daemon.run("explain", "--json", tmp_path / "pitch.eml").stdout)
    assert why["fields"]["attachment"] > 0
    assert sum(why["fields"].values()) == pytest.approx(why["log_odds"])
    assert "attachment" in {clue["field"] for clue in why["spammiest"]}
