import json
import os
import resource
import time

import pytest

from spamodds.clock import DAY, HOUR
from spamodds.decisions import records
from spamodds.decisions.recent import recent_verdicts
from spamodds.decisions.records import Record, Recorder, Records
from spamodds.policy.decision import Action, Decision, Rule
from spamodds.settings.daemon import DecisionSettings
from spamodds.settings.policy import Thresholds
from spamodds.settings.schema import Settings
from testkit.sample import HAM, SPAM
from tests.daemon.harness import Daemon


def record(moment, queue_id, **fields):
    return Record(moment, queue_id, Decision(Action.TAG, Rule.THRESHOLD, Thresholds(), 3.0), **fields)


def stored(state):
    return b"".join(path.read_bytes() for path in state.glob("decisions-*"))


def test_a_rejections_reference_leads_to_the_decision_as_it_was_made(daemon):
    reference = daemon.deliver(SPAM[2], "Seller@example.org", ["u@refuse.test"]).refusal.split()[-1]
    text = daemon.run("explain", "--queue-id", reference.lower()).stdout
    for expected in ("reject", "reached the reject threshold", "tag 2.2, reject 2.2", "refuse.test", "word"):
        assert expected in text
    (decision,) = json.loads(daemon.run("explain", "--queue-id", reference, "--json").stdout)
    assert (decision["action"], decision["sender"], decision["client"]) == (
        "reject",
        "seller@example.org",
        "192.0.2.7",
    )
    assert sum(decision["evidence"].values()) == pytest.approx(decision["log_odds"], abs=0.01)


@pytest.mark.parametrize("spelling", ["<{}>", "{}"])
def test_a_message_id_finds_every_delivery_and_prints_as_text(daemon, spelling):
    name = f"a\x1b[2J{len(spelling)}@example.org"
    for queue_id in ("FIRST", "SECOND"):
        daemon.deliver(f"Message-ID: <{name}>\n\nzebra".encode(), "\x1b[2J@denied.example", queue_id=queue_id)
    text = daemon.run("explain", "--message-id", spelling.format(name)).stdout
    assert text.index("SECOND") < text.index("FIRST")
    assert "sender:denied.example" in text
    assert "\x1b" not in text


def test_an_unknown_queue_id_is_an_error(daemon):
    daemon.deliver(HAM[0], queue_id="ABCDEF")
    done = daemon.run("explain", "--queue-id", "ABC")
    assert done.returncode == os.EX_NOINPUT
    assert "14 days" in done.stderr


def test_records_are_private_and_hold_no_subject_or_body(daemon):
    daemon.deliver(b"Subject: okapi\n\nokapi", queue_id="PRIVATE")
    assert b"PRIVATE" in stored(daemon.state)
    assert b"okapi" not in stored(daemon.state)
    assert {path.stat().st_mode & 0o777 for path in daemon.state.glob("decisions-*")} == {0o600}


def test_recording_can_be_off_and_old_records_still_expire(folder, state):
    recorder = Recorder(Settings(state=str(state)))
    recorder.write(record(time.time() - 14 * DAY - 2 * HOUR, "EXPIRED"))
    recorder.write(record(time.time() - 13 * DAY, "KEPT"))
    with Daemon(folder, state, "decisions: {enabled: false}") as daemon:
        daemon.deliver(HAM[0], queue_id="UNSEEN")
        assert "decisions.enabled is off" in daemon.run("explain", "--queue-id", "UNSEEN").stderr
    assert [word in stored(state) for word in (b"EXPIRED", b"KEPT", b"UNSEEN")] == [False, True, False]


def test_past_the_size_limit_the_oldest_hours_go(tmp_path):
    settings = Settings(state=str(tmp_path), decisions=DecisionSettings(max_megabytes=1))
    recorder = Recorder(settings)
    for hours in (3, 2, 1):
        recorder.write(record(time.time() - hours * HOUR, f"H{hours}", sender="x" * 400_000))
    Records(settings).expire()
    assert [each.queue_id for each in Records(settings).newest_first()] == ["H1", "H2"]


def test_records_are_read_newest_first_across_blocks_and_hours(tmp_path, monkeypatch):
    monkeypatch.setattr(records, "BLOCK_BYTES", 1000)
    settings, now = Settings(state=str(tmp_path)), time.time()
    recorder = Recorder(settings)
    for minutes in reversed(range(0, 2000, 2)):
        recorder.write(record(now - 60 * minutes - 60, str(minutes)))
    assert [int(each.queue_id) for each in Records(settings).newest_first()] == list(range(0, 2000, 2))
    assert recent_verdicts(settings).actions == {"tag": 720}


def test_a_full_disk_costs_records_but_no_mail(folder, state):
    with Daemon(folder, state, arguments=["--workers=1"]) as daemon:
        # The limit applies to the log too, which must stay below it.
        daemon.deliver(HAM[0], recipients=["x" * 300] * 20, queue_id="BEFORE")
        worker, unlimited = daemon.children()[0], resource.RLIM_INFINITY
        resource.prlimit(worker, resource.RLIMIT_FSIZE, (len(stored(state)) + 50, unlimited))
        assert all(daemon.deliver(SPAM[0], queue_id="TORN").added["X-Spam-Flag"] for _ in range(3))
        resource.prlimit(worker, resource.RLIMIT_FSIZE, (unlimited, unlimited))
        daemon.deliver(HAM[0], queue_id="AFTER")
        assert daemon.log().count("cannot record decisions") == 1
    assert [each.queue_id for each in Records(Settings(state=str(state))).newest_first()] == [
        "AFTER",
        "BEFORE",
    ]


def test_shadow_mode_adds_one_header_and_reports_what_it_would_have_done(folder, state):
    with Daemon(folder, state, "thresholds: {reject: 2.2}\npolicy: {shadow: true}") as daemon:
        missed = daemon.deliver(b"X-Spam-Status: No\nX-Spamodds-Shadow: No\n" + SPAM[0], queue_id="MISSED")
        daemon.deliver(b"X-Spam-Flag: YES\n" + SPAM[1], queue_id="AGREED")
        daemon.deliver(b"X-Bogosity: Spam, tests=bogofilter\n" + HAM[0], queue_id="WRONGED")
        daemon.deliver(HAM[1], queue_id="CLEAN")
        report = json.loads(daemon.run("status", "--shadow", "--json").stdout)
        assert "WRONGED" in daemon.run("status", "--shadow").stdout
        assert "would reject 2, and disagrees with the other filter on 2" in daemon.run("status").stdout
        assert "would reject" in daemon.run("explain", "--queue-id", "MISSED").stdout
    assert (missed.refusal, missed.removed) == ("", [("x-spamodds-shadow", 1)])
    assert list(missed.added) == ["X-Spamodds-Shadow"]
    assert missed.added["X-Spamodds-Shadow"].startswith("Yes, ")
    assert "action=accept shadow=reject" in daemon.log()
    assert (report["messages"], report["both_flagged"], report["neither_flagged"]) == (4, 1, 1)
    kinds = ("would_reject", "only_spamodds_flagged", "only_other_flagged")
    listed = [[each["queue_id"] for each in report[kind]["latest"]] for kind in kinds]
    assert listed == [["AGREED", "MISSED"], ["MISSED"], ["WRONGED"]]
