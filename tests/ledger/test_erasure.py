"""`forget --mentioning` finds a person however mail spells them, and in every file that we keep."""

import os
import time

import pytest

from spamodds.decisions.records import Records, file_name
from spamodds.filter.maintenance import back_up, restore
from spamodds.ledger.person import Person
from spamodds.mail.mime import parse
from testkit.ledger import HAM, mail

ANN = Person(["ann@example.org", "Ann Müller"], None)


def attached(parameter):
    return f"Content-Type: application/pdf\nContent-Disposition: attachment; {parameter}\n\nAAAA\n".encode()


def html(text):
    return f"Content-Type: text/html\n\n{text}\n".encode()


@pytest.mark.parametrize(
    "raw",
    [
        b"To: ann+shop@example.org\n\nhello\n",
        mail(1, "https://shop.example/out?email=ann%40example.org&list=1"),
        mail(1, "https://t.example/?u=https%3A%2F%2Fshop.example%2F%3Fe%3Dann%2Bshop%2540example.org"),
        b"Sender: news-bounces+ann=example.org@lists.example\n\nhello\n",
        b"Sender: bounce-123-ann=example.org@lists.example\n\nhello\n",
        b"Sender: SRS0=ab=cd=example.org=ann@forward.example\n\nhello\n",
        html('<a href="mailto:ann&#64;example.org">write</a>'),
        html("Dear <b>Ann</b>&nbsp;M&uuml;ller"),
        mail(1, "\n> > as agreed with Ann\n> > MÜLLER today"),
        mail(1, "Ann Mu\u0308ller"),
        b"Content-Type: text/html; charset=latin-1\n\n<img title='Ann M\xfcller'>\n",
        attached('filename="CV_Ann_Müller.pdf"'),
        attached('filename="Ann Müller.pdf"'),
        attached('filename="AnnMüller2026.pdf"'),
        attached("filename*0*=utf-8''ann-m%C3%BC; filename*1=ller.pdf"),
        attached('filename="ann@example.org.vcf"'),
    ],
)
def test_a_person_is_found_in_any_spelling(raw):
    assert ANN.is_mentioned(parse(raw))


@pytest.mark.parametrize(
    "raw",
    [
        mail(1, "jo.ann@example.org joann@example.org jo+ann@example.org ann@example.org.uk"),
        mail(1, "jo.ann%40example.org list+jo.ann=example.org@lists.example ann=example.org.uk@a.example"),
        mail(1, "Joann Müller, Jo-Ann Müller and Ann Müller-Smith"),
        attached('filename="Joann_Müller.pdf"'),
        attached('filename="jo.ann@example.org.vcf"'),
    ],
)
def test_someone_else_is_not_taken_for_them(raw):
    assert not ANN.is_mentioned(parse(raw))


def test_an_empty_reporter_does_not_stand_for_the_expired_mail(hosts, capsys):
    host = hosts(learning={"max_messages": 2})
    for number in (0, 1, 2, 0):
        host.learn(HAM, mail(number))
    ran = host.run(capsys, "forget", "--mentioning", "ann@example.org", "--reporter", "")
    assert host.trainer.status().ham == 2
    assert ran.status == os.EX_USAGE


def test_forgetting_reaches_the_copy_that_a_restore_kept(host, capsys, tmp_path):
    hers, named, other = mail(1, "ann@example.org"), mail(2), mail(3)
    host.learn(HAM, mail(0))
    back_up(host.trainer, tmp_path / "old")
    host.learn(HAM, named, other)
    host.learn(HAM, hers, source="imaps://ann@example.org@mail.example.org")
    restore(host.trainer, tmp_path / "old")
    (host.state / "ledger.sqlite.damaged-20260101T000000").write_text("?")
    host.forget(named)
    ran = host.run(capsys, "forget", "--mentioning", "ann@example.org")
    assert "ledger.sqlite.damaged-20260101T000000" in ran.err
    (kept,) = host.state.glob("*.replaced-*")
    assert b"imaps://ann" not in kept.read_bytes()
    restore(host.trainer, kept)
    assert host.holds(ham=[mail(0), other])


def test_forgetting_a_person_erases_their_decision_records(local, capsys):
    line = '\n{"time":%f,"queue_id":"%s","decision":%s,"recipients":["%s@example.org"]}'
    decision = '{"action":"tag","rule":"threshold","thresholds":{}}'
    local.state.mkdir()
    path = local.state / file_name(time.time())
    path.write_text("".join(line % (time.time(), name, decision, name) for name in ("bob", "ann", "eve")))
    local.run(capsys, "forget", "--mentioning", "ann@example.org", "--dry-run")
    assert len([*Records(local.settings).newest_first()]) == 3
    local.run(capsys, "forget", "--mentioning", "ann@example.org")
    assert [record.queue_id for record in Records(local.settings).newest_first()] == ["eve", "bob"]
    assert "ann" not in path.read_text()
