"""A sweep shows which mailbox an address leads to."""

import json

import pytest

from testkit.sample import HAM, numbered
from testkit.senders import received
from tests.sources.support import NAMING, mail, wrapper, write
from tests.sweep.support import ANN, BOB

INFO = "info@example.org"
# Neither a copy nor clear, so that no limit hides the recipient's share.
PROBE = mail("A question", "Could you send the price list?\n")


def sent_to(address, message):
    return received().replace(b"user@example.test", address.encode()) + message


def score(server, address):
    path = write(server.folder / "probe", PROBE)
    return json.loads(server.run("score", "--json", "--recipient", address, path).out)["log_odds"]


def test_an_alias_is_scored_like_its_mailbox_until_the_sweep_is_undone(server):
    server.fill(ANN)
    server.sweep()
    new = score(server, INFO)
    assert new == score(server, "nobody@example.org") < score(server, ANN)
    server.put(ANN, sent_to("Info+shop@example.org", numbered(HAM[1], 1)))
    server.sweep()
    assert score(server, INFO) == score(server, "info+x@example.org") == score(server, ANN)
    assert score(server, INFO) > score(server, "nobody@example.org")
    server.run("undo", "--last")
    assert score(server, INFO) == pytest.approx(new, abs=0.05)


def test_a_sender_cannot_plant_an_alias(server):
    claims = f"X-Original-To: {INFO}\nDelivered-To: {INFO}\n".encode()
    no_clause = received().replace(b"\n\tfor <user@example.test>", b"")
    in_comment = no_clause.replace(b"\n\tby", f' (Client CN "x for <{INFO}>; y")\n\tby'.encode())
    server.fill(ANN)
    for forged in (
        sent_to(ANN, claims + sent_to(INFO, mail("below"))),
        no_clause + claims + sent_to(INFO, mail("several recipients")),
        in_comment + mail("comment"),
        wrapper(claims + sent_to(INFO, NAMING + b"\nWrapped.\n")),
    ):
        server.put(ANN, forged)
    server.sweep()
    assert {"below", "several recipients", "comment", "Notice"} <= server.learned().keys()
    assert score(server, INFO) == score(server, "nobody@example.org") < score(server, ANN)


def test_a_shared_alias_gets_the_lowest_score_of_its_mailboxes_but_a_mailbox_keeps_its_own(server):
    server.fill(ANN)
    server.put(ANN, sent_to(INFO, numbered(HAM[1], 1)))
    server.put(BOB, sent_to(INFO, numbered(HAM[2], 1)))
    server.put(BOB, sent_to(ANN, numbered(HAM[3], 1)))
    server.sweep()
    assert score(server, INFO) == score(server, BOB) < score(server, ANN)
