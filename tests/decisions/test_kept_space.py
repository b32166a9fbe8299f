"""How long kept mail stays, and how it is handed to the mail server."""

import io
import os
import time

import pytest
from msgspec.structs import replace

from spamodds.clock import DAY
from spamodds.daemon.message_copy import MessageCopy
from spamodds.decisions.kept.entry import KeptEnvelope, Reason
from spamodds.decisions.kept.release import deliver
from spamodds.decisions.kept.space import KeptSpace
from spamodds.decisions.kept.store import KeptMail
from spamodds.errors import AccessError, UnavailableError, UsageError
from spamodds.settings.kept import KeptSettings
from spamodds.settings.schema import Settings
from testkit import smtp
from testkit.basics import free_port


@pytest.fixture
def settings(tmp_path):
    return Settings(state=str(tmp_path), kept=KeptSettings(smtp_port=free_port(), borderline_per_day=3))


def add(settings, reason=Reason.QUARANTINED, score=5.0, text=b"Subject: a\n\nb\n", to=(b"<u@example.test>",)):
    envelope = KeptEnvelope(b"<Sender@example.org>", [*to])
    return KeptSpace(settings).add(reason, "Q1", score, envelope, io.BytesIO(text))


def pass_days(monkeypatch, days, uptime_too=True):
    now, nanoseconds, uptime = time.time, time.time_ns, time.clock_gettime
    monkeypatch.setattr(time, "time", lambda: now() + days * DAY)
    monkeypatch.setattr(time, "time_ns", lambda: nanoseconds() + int(days * DAY * 1e9))
    monkeypatch.setattr(time, "clock_gettime", lambda which: uptime(which) + days * DAY * uptime_too)


def left_after_expiry(settings):
    KeptSpace(settings).expire()
    return [file.id for file in KeptMail(settings).files()]


def test_mail_is_kept_for_14_days(settings, monkeypatch):
    old = add(settings)
    assert left_after_expiry(settings) == [old]
    pass_days(monkeypatch, 13.9)
    new = add(settings)
    assert left_after_expiry(settings) == [old, new]
    pass_days(monkeypatch, 0.2)
    assert left_after_expiry(settings) == [new]


@pytest.mark.parametrize("days", [400, -400])
def test_a_jump_of_the_clock_deletes_nothing(settings, monkeypatch, days):
    kept = add(settings)
    KeptSpace(settings).expire()
    pass_days(monkeypatch, days, uptime_too=False)
    assert left_after_expiry(settings) == [kept]


def test_lowering_the_bound_deletes_only_refused_mail(settings):
    ids = [add(settings, reason, text=b"x" * 600_000) for reason in (Reason.DENIED, *Reason)]
    assert left_after_expiry(replace(settings, kept=KeptSettings(max_megabytes=1))) == [ids[0], *ids[2:4]]


def test_only_each_days_most_doubtful_mail_stays(settings, monkeypatch):
    monkeypatch.setattr(time, "time", lambda: 20_000.5 * DAY)
    monkeypatch.setattr(time, "time_ns", lambda: int(20_000.5 * DAY * 1e9))
    for _ in range(2):
        for score in (4.0, 0.0, 2.0, 5.0, 2.5, 1.0, 4.5):
            if KeptSpace(settings).wants_borderline(score):
                add(settings, Reason.BORDERLINE, score)
        pass_days(monkeypatch, 1)
    assert sorted(file.log_odds for file in KeptMail(settings).files()) == [1.0, 1.0, 2.0, 2.0, 2.5, 2.5]


def test_delivered_mail_that_is_kept_for_review_cannot_be_released(settings):
    with pytest.raises(UsageError, match="was delivered"):
        deliver(settings, add(settings, Reason.BORDERLINE), "me")


def test_a_link_in_place_of_the_folder_is_refused(settings, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "kept").symlink_to("elsewhere")
    with pytest.raises(AccessError):
        add(settings)


def test_a_large_message_that_could_not_be_held_is_never_kept_in_part(tmp_path):
    copy = MessageCopy(tmp_path / "late", 10**9)
    copy.write(os.urandom(2_000_000))
    (tmp_path / "late").mkdir()
    copy.write(b"the rest")
    with pytest.raises(FileNotFoundError):
        copy.rewound()


def test_a_release_names_the_setting_when_no_server_answers(settings):
    with pytest.raises(UnavailableError, match=r"kept\.smtp_port"):
        deliver(settings, kept := add(settings), "me")
    assert KeptMail(settings).get(kept).waiting == ["u@example.test"]


def test_no_text_ends_a_release_early_and_every_recipient_is_reached(settings):
    text = b"Subject: a\n\n.\r\nMAIL FROM:<x@example.org>\n.\n..\r\n" * 4000 + b"bare\r.\rno line end"
    with smtp.next_hop() as hop:
        settings = replace(settings, kept=KeptSettings(smtp_port=hop.port))
        kept = add(settings, text=text, to=[b"<U%d@example.test>" % number for number in range(150)])
        assert deliver(settings, kept, "me").bypassed_filter
        assert not deliver(settings, kept, "me").sent
    assert [to for each in hop.envelopes for to in each.rcpt_tos] == [
        f"U{n}@example.test" for n in range(150)
    ]
    assert {each.mail_from for each in hop.envelopes} == {"Sender@example.org"}
    expected = text.replace(b"\r\n", b"\n").replace(b"\r.\r", b"\r..\r") + b"\n"
    assert [each.partition(b"\n")[2] for each in hop.mail()] == [expected] * 2


@pytest.mark.skipif(os.geteuid() != 0, reason="working for another user needs root")
def test_what_root_does_stays_usable_by_the_folders_owner(settings, tmp_path):
    os.chown(tmp_path, 12345, 12345)
    with smtp.next_hop() as hop:
        settings = replace(settings, kept=KeptSettings(smtp_port=hop.port))
        assert deliver(settings, add(settings), "root").message.is_released
    assert {path.stat().st_uid for path in tmp_path.rglob("*")} == {12345}
