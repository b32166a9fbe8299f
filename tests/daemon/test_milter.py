import re
import socket
import struct

import pytest

from spamodds.daemon import shared_table
from spamodds.daemon.milter.client import connect
from spamodds.state import StateFolder
from testkit.basics import wait_for
from testkit.sample import HAM, SPAM
from testkit.senders import received
from tests.daemon.harness import GTUBE_MAIL, Daemon, patched

FORGED = b"X-Spam-Status: No\nx-spam-FLAG: NO\nX-SPAM-STATUS: No\nX-Spam-Report: ok\nX-Spamodds-Shadow: No\n"
REMOVED = [
    ("x-spam-status", 2),
    ("x-spam-status", 1),
    ("x-spam-flag", 1),
    ("x-spam-report", 1),
    ("x-spamodds-shadow", 1),
]
BROKEN_SCORING = patched(
    "from spamodds.filter.scorer import Scorer\n"
    "Scorer.score = lambda self, message, _: {}[message.header('subject')]"
)


def test_ham_is_accepted_and_spam_is_tagged(daemon):
    ham, spam = daemon.deliver(HAM[0]), daemon.deliver(SPAM[0])
    assert (ham.refusal, spam.refusal, spam.quarantine) == ("", "", None)
    assert ham.added["X-Spam-Status"].startswith("No, score=-")
    assert set(ham.added) == {"X-Spam-Score", "X-Spam-Status", "X-Spam-Level"}
    assert spam.added["X-Spam-Status"].startswith("Yes, score=")
    assert spam.added["X-Spam-Flag"] == "YES"
    assert len(spam.added["X-Spam-Level"]) == int(float(spam.added["X-Spam-Score"]))


def test_a_message_scores_the_same_on_the_wire_as_in_a_file(daemon, tmp_path):
    added = daemon.deliver(SPAM[1]).added
    status = f"X-Spam-Status: {added['X-Spam-Status']}\n".encode()
    (tmp_path / "spam.eml").write_bytes(received(name="client.invalid") + status + SPAM[1])
    in_file = float(daemon.run("score", tmp_path / "spam.eml").stdout.split()[0])
    assert float(added["X-Spam-Score"]) == pytest.approx(in_file, abs=0.011)


def test_a_rejection_carries_its_reference(daemon):
    outcome = daemon.deliver(SPAM[0], recipients=["u@refuse.test"], queue_id="4Zq1")
    assert re.fullmatch(r"550 5\.7\.1 .*reference 4Zq1", outcome.refusal)
    assert outcome.added == {}


@pytest.mark.parametrize(
    "how", [{"login": "jo"}, {"login": "j\udcff"}, {"service": "ORIGINATING"}, {"client": ("10.0.0.1", 25)}]
)
def test_outgoing_mail_passes_with_nothing_added(daemon, how):
    outcome = daemon.deliver(FORGED + SPAM[0], recipients=["u@refuse.test"], **how)
    assert (outcome.refusal, outcome.added, outcome.removed) == ("", {}, REMOVED)


@pytest.mark.parametrize(
    ("client", "refused"),
    [
        (("127.0.0.1", 0), False),
        (None, False),
        (("198.51.100.1", 25), False),
        (("127.0.0.1", 4000), True),
        (("192.0.2.7", 0), True),
        (("2001:db8::1", 4000), True),
    ],
)
def test_only_mail_that_would_bounce_escapes_refusal(daemon, client, refused):
    assert bool(daemon.deliver(SPAM[0], recipients=["u@refuse.test"], client=client).refusal) == refused


@pytest.mark.parametrize("recipient", ["user@example.test", "abuse@example.test"])
def test_forged_headers_are_removed_and_are_no_evidence(daemon, recipient):
    forged = daemon.deliver(FORGED + SPAM[0], recipients=[recipient])
    assert forged.removed == REMOVED
    assert forged.added == daemon.deliver(SPAM[0], recipients=[recipient]).added


def test_a_flood_of_forged_names_does_not_shelter_the_ones_that_clients_trust(daemon):
    flood = b"".join(b"X-Spam-%d: x\n" % number for number in range(15_000))
    outcome = daemon.deliver(flood + b"X-Spam-Flag: NO\n" + SPAM[0])
    assert ("x-spam-flag", 1) in outcome.removed
    assert "forged-headers" in outcome.added["X-Spam-Status"]


def test_a_header_as_long_as_postfix_allows_does_not_defer_the_message(daemon):
    assert "X-Spam-Score" in daemon.deliver(b"References: " + b"a" * 102_000 + b"\n" + HAM[0]).added


def test_eight_bit_envelopes_are_filtered(daemon):
    outcome = daemon.deliver(
        SPAM[0], "\udcff%s@\udcfe.example", ["j\udce9@refuse.test"], queue_id="%\udcff\n"
    )
    assert re.fullmatch(r"550 .* reference \w{12}", outcome.refusal)


def test_messages_on_one_connection_leave_no_trace_on_the_next(daemon):
    alone = daemon.deliver(HAM[0])
    with daemon.connect() as session:
        session.begin("x@denied.example", ["u@refuse.test"], login="jo")
        session.send(FORGED + GTUBE_MAIL)
        session.abort()
        assert session.deliver(HAM[0]) == alone
        assert session.deliver(FORGED + SPAM[0], recipients=["u@refuse.test"]).refusal
        assert session.deliver(HAM[0]) == alone


@pytest.mark.parametrize("message", [b"", b"Subject: only", b"\n\nonly a body"])
def test_mail_without_headers_or_body_gets_a_verdict(daemon, message):
    assert "X-Spam-Score" in daemon.deliver(message).added


def test_each_message_gets_one_log_line_without_its_text(daemon):
    daemon.deliver(b"Subject: zebra\nMessage-ID: <zebra@a>\n\nzebra", "x@denied.example", queue_id="LOG1")
    (line,) = [line for line in daemon.log().splitlines() if "LOG1" in line]
    assert re.fullmatch(
        r"LOG1: score=\S+ action=reject rule=deny entry=sender:denied.example kept=\w+ time=\S+ms", line
    )
    assert "zebra" not in daemon.log()


def test_an_untrained_filter_flags_only_gtube_and_learns_at_once(folder, tmp_path):
    settings = "thresholds: {tag: -9, reject: -9}\nmodel: {min_messages_per_class: 1}"
    with Daemon(folder, folder / "new", settings) as daemon:
        outcome = daemon.deliver(FORGED + SPAM[0])
        assert (outcome.refusal, outcome.removed, list(outcome.added)) == ("", REMOVED, ["X-Spam-Status"])
        assert outcome.added["X-Spam-Status"].startswith("Untrained, rule=untrained")
        assert daemon.deliver(GTUBE_MAIL).added["X-Spam-Flag"] == "YES"
        (tmp_path / "spam").write_bytes(SPAM[0])
        (tmp_path / "ham").write_bytes(HAM[0])
        daemon.run("learn", "--spam", tmp_path / "spam", "--ham", tmp_path / "ham")
        wait_for(lambda: daemon.deliver(SPAM[0]).refusal, "the new model", log=daemon.log)


def test_a_scoring_error_accepts_or_defers_and_is_logged_without_text(folder, state):
    message = FORGED + b"Subject: zebra\n\n"
    with Daemon(folder, state, command=BROKEN_SCORING) as daemon:
        outcome = daemon.deliver(message, queue_id="E1")
        assert (outcome.refusal, outcome.removed) == ("", REMOVED)
        assert outcome.added["X-Spam-Status"].startswith("Error")
        assert "E1: cannot score the message: KeyError at" in daemon.log()
        assert "zebra" not in daemon.log()
        check = daemon.run("check")
        assert check.returncode == 2
        assert "failed to score the probe" in check.stdout
        assert "1 of the last 1 messages could not be scored" in check.stdout
        daemon.reload("policy: {on_error: tempfail}")
        assert daemon.deliver(message).refusal.startswith("451 4.7.1")


def test_a_huge_message_is_scored_on_what_fits_in_a_few_megabytes(folder, state):
    with Daemon(folder, state, arguments=["--workers=1"]) as daemon, daemon.connect() as session:
        session.deliver(SPAM[0])
        before = daemon.memory()
        session.begin("a@example.org", (f"{number:0999}@example.test" for number in range(10_000)))
        session.send(FORGED + b"X-Padding: %s\n" % (b"x" * 50_000) * 200 + SPAM[0])
        for _ in range(40):
            session.send_body(b"0123456789 " * 100_000)
        held = daemon.memory("VmHWM") - before
        outcome = session.finish("BIG")
    assert held < 8_000_000
    assert outcome.removed == REMOVED
    assert re.search(r"score=.* limits=.*text", outcome.added["X-Spam-Status"])
    assert re.search(r"BIG: .* limits=", daemon.log())


def test_a_connection_that_is_reused_for_another_session_is_still_filtered(daemon):
    with daemon.connect() as session:
        session.deliver(HAM[0])
        session.link.sendall(packet(b"K") + packet(b"C", b"host\x004\x00\x19192.0.2.9\0"))
        assert session.deliver(SPAM[0], recipients=["u@refuse.test"]).refusal


def test_the_table_of_accepted_mail_keeps_the_newest_entries_when_it_is_full(tmp_path, monkeypatch):
    monkeypatch.setattr(shared_table, "BUCKETS", 1)
    table = shared_table.SharedTable(StateFolder(tmp_path))
    for number in range(20):
        table.put(f"Q{number}", b"x" * (20 - number))
    assert [len(table.get(f"Q{number}")) for number in range(20)] == [0] * 12 + [8, 7, 6, 5, 4, 3, 2, 1]


def packet(command, data=b""):
    return struct.pack("!I", len(data) + 1) + command + data


HELLO = packet(b"O", struct.pack("!III", 6, 0x1FF, 0x1FFFFF))


@pytest.mark.parametrize(
    "sent",
    [
        b"",
        b"GET / HTTP/1.0\r\n\r\n",
        b"\xff" * 1000,
        HELLO[:7],
        packet(b"M", b"<a@b>\0") + packet(b"R", b"<c@d>\0") + packet(b"E"),
        HELLO + packet(b"E") + packet(b"B", b"x") + packet(b"?"),
        HELLO + HELLO + packet(b"C", b"\xff\x004\0\x19junk\0"),
        HELLO
        + packet(b"M", b"<a@b>\0")
        + packet(b"R", b"<c@d>\0")
        + packet(b"L", b"\xff\0v\0")
        + packet(b"E"),
        HELLO + packet(b"M", b"<a@b>\0") + packet(b"R", b"<c@d>\0") + packet(b"B", b"x" * 99)[:50],
    ],
    ids=range(9),
)
def test_peers_that_stall_vanish_or_talk_nonsense_harm_no_one(daemon, sent):
    processes, expected = daemon.children(), daemon.deliver(HAM[0])
    with connect(daemon.address, 10) as peer:
        peer.sendall(sent)
        assert daemon.deliver(HAM[0]) == expected
        peer.shutdown(socket.SHUT_RDWR)
    assert daemon.deliver(HAM[0]) == expected
    assert daemon.children() == processes
