"""One user junks 500 good messages. That must cost the others nothing, and `check` must name the user."""

import shutil

import pytest

from spamodds.filter.scorer import Scorer
from spamodds.label import Label
from spamodds.mail.mime import parse
from spamodds.settings.schema import Settings
from testkit.simulation import mailbox
from testkit.spamc import exchange, report
from testkit.spamodds import Spamodds
from tests.sweep.support import ANN, BOB, stamped

JUNKER = "junker@example.org"


@pytest.fixture(scope="module")
def mail(corpora):
    """The others' sorted mail, their later mail, and the good mail that is junked."""
    box = mailbox(corpora, "enron2")
    return box[0::12], box[1::12], [raw for label, raw in box[2::6] if label is Label.HAM][:500]


def mistakes_and_refusals(server, later):
    scorer = Scorer(Settings(state=str(server.state)))
    scores = [(label, scorer.score(parse(raw), [ANN]).log_odds) for label, raw in later]
    return (
        sum(label is Label.HAM and score >= 2.2 for label, score in scores),
        sum(label is Label.SPAM and score >= 6.9 for label, score in scores),
    )


@pytest.mark.parametrize("way", ["reported", "moved", "there before the first sweep"])
def test_a_user_who_junks_500_good_messages_harms_nobody_and_is_named(server, mail, way):
    history, later, junked = mail
    server.configure(least=50)
    for number, (label, raw) in enumerate(history):
        server.put((ANN, BOB)[number % 2], raw, *(("Junk", "") if label is Label.SPAM else ("", "S")))
    server.sweep()
    false_positives, refusals = mistakes_and_refusals(server, later)
    product = Spamodds(server.folder, {"spamd": {"socket": f"unix:{server.folder}/spamd"}})
    if way == "reported":
        with product.serving("--socket", f"unix:{server.folder}/milter"):
            for raw in junked:
                assert b"EX_OK" in exchange(f"{server.folder}/spamd", report(raw, "spam", JUNKER))
    elif way == "moved":
        for raw in junked:
            server.put(JUNKER, stamped(raw, "No"), "Junk", "S")
    else:
        shutil.rmtree(server.state)
        for raw in junked:
            server.put(JUNKER, raw, "Junk", "")
    server.sweep()
    after = mistakes_and_refusals(server, later)
    assert len(junked) == 500
    assert after[0] <= false_positives
    assert after[1] >= 0.9 * refusals > 0
    [warning] = [line for line in product.run("check", check=False).splitlines() if " reporters: " in line]
    assert JUNKER in warning
