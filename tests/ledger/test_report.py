"""Totals, the report and the plain sentences."""

import re
import time
from datetime import date, timedelta

import pytest

from spamodds.clock import DAY, HOUR
from spamodds.decisions import sentences
from spamodds.decisions.corrections import save_corrections
from spamodds.decisions.index.host import HostIndexes
from spamodds.decisions.index.reader import DecisionIndex
from spamodds.decisions.report import build_report, percent
from spamodds.decisions.totals import Volume, by_day, by_hour, midnight, what_if
from spamodds.errors import ConfigError
from spamodds.field import FIELD_NAMES
from spamodds.policy.decision import Action, Rule
from spamodds.settings.policy import Thresholds
from testkit import sample
from testkit.decisions import THRESHOLDS, invented, record, write
from testkit.ledger import HAM, SPAM, mail


def test_a_report_counts_its_period_its_domain_and_the_corrections(host, capsys):
    write(
        host.settings,
        record("OLD", time.time() - 40 * DAY, recipients=["jo@a.test"]),
        record(action=Action.ACCEPT, recipients=["jo@a.test", "kim@a.test", "al@b.test"]),
        record(action=Action.REJECT, recipients=["al@b.test"]),
        record(action=Action.ACCEPT, rule=Rule.OUTGOING, sender="jo@a.test", recipients=["x@far.example"]),
        record(action=Action.ACCEPT, rule=Rule.RELEASE, recipients=["al@b.test"]),
    )
    host.move("jo@a.test", SPAM, mail(1), mail(2), mail(3))
    host.move("jo@a.test", HAM, mail(3))
    host.move("al@b.test", HAM, mail(4))
    host.move("vandal@a.test", SPAM, mail(5))
    host.undo()
    report = host.run(capsys, "report", "--json").json()
    assert Volume(**report["volume"]) == Volume(delivered=1, refused=1, outgoing=1, released=1)
    assert report["corrections"] == {"missed_spam": 2, "false_positives": 1}
    assert ([*report["domains"]], report["previous"]["volume"]["tagged"]) == (["b.test", "a.test"], 1)
    report = host.run(capsys, "report", "--json", "--domain", "@A.test", "--since", "1 year").json()
    assert Volume(**report["volume"]) == Volume(delivered=1, tagged=1, outgoing=1)
    assert report["corrections"] == {"missed_spam": 2, "false_positives": 0}
    assert "2 messages came in, and the filter judged 1 (50%)" in host.run(capsys, "report").out


def test_corrections_outlive_their_lessons(local, capsys):
    local.move("jo@a.test", SPAM, mail(1))
    local.sql("UPDATE lessons SET learned = learned - ?", 10 * DAY)
    with HostIndexes(local.settings) as indexes:
        save_corrections(indexes)
        save_corrections(indexes)
    assert local.run(capsys, "report", "--json").json()["corrections"]["missed_spam"] == 1
    local.sql("DELETE FROM lessons")
    assert local.run(capsys, "report", "--json").json()["corrections"]["missed_spam"] == 1


def test_the_page_loads_nothing_and_shows_names_as_text(local, capsys):
    assert "No incoming mail" in local.run(capsys, "report", "--html", "-").out
    write(local.settings, *invented(30, 400), record(recipients=["jo@<script>.test"]))
    for since in ("today", "2 months", "1990"):
        page = local.folder / "report.html"
        assert local.run(capsys, "report", "--since", since, "--html", page).status == 0
        assert "<rect" in page.read_text()
        assert not re.search(r"<script|<link|src=|href=|url\(", page.read_text())
    assert "&lt;script&gt;.test" in page.read_text()


def test_the_report_names_the_trend_and_what_to_do(local):
    first = date.today() - timedelta(1)
    before, then = midnight(first) - 6 * HOUR, midnight(first) + 6 * HOUR
    write(local.settings, *(record("A", before + n, Action.ACCEPT) for n in range(200)))
    write(local.settings, *(record("B", then + n) for n in range(300)))
    write(local.settings, record("C", then, Action.ACCEPT, None, Rule.ERROR))
    with DecisionIndex(local.settings) as index:
        report = build_report(index, first, first)
    assert "rose by 50%, and the share of spam went from 0% to >99%" in report.summary[-1]
    assert [text[:22] for text in report.advice] == ["1 message could not be", "No corrections reached"]
    assert [percent(*pair) for pair in [(1, 10**6), (1, 300), (5, 5), (0, 0)]] == [
        "<0.01%",
        "0.33%",
        "100%",
        "-",
    ]


def test_days_and_hours_are_local_even_half_an_hour_from_utc(local, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "IST-5:30")
        time.tzset()
        try:
            today = date.today()
            write(local.settings, record("A", midnight(today) - 60), record("B", midnight(today)))
            with DecisionIndex(local.settings) as index:
                assert [day.volume.tagged for day in by_day(index, today - timedelta(1), today)] == [1, 1]
                starts = [hour.start for hour in by_hour(index, 48) if hour.volume.tagged]
            assert starts == [midnight(today) - HOUR, midnight(today)]
        finally:
            patch.undo()
            time.tzset()


def test_the_what_if_agrees_with_deciding_each_message_again(host):
    week = [*invented(300, 5), record(score=4.6), record(score=4.599)]
    write(
        host.settings,
        record("OLD", time.time() - 9 * DAY),
        *week,
        record(action=Action.ACCEPT, rule=Rule.ALLOW),
    )
    scores = [each.decision.log_odds for each in week]
    with DecisionIndex(host.settings) as index:
        same, other = what_if(index, THRESHOLDS), what_if(index, Thresholds(1.0, 4.6))
        with pytest.raises(ConfigError, match="below"):
            what_if(index, Thresholds(5, None, 4))
    assert (same.proposed, same.harsher, same.milder, same.unaffected) == (same.actual, 0, 0, 1)
    assert other.proposed == Volume(
        delivered=1 + sum(score < 1 for score in scores),
        tagged=sum(1 <= score < 4.6 for score in scores),
        quarantined=sum(score >= 4.6 for score in scores),
    )
    assert other.milder == same.actual.refused
    assert sum(count for _, count in other.histogram) == len(week)


def test_every_rule_action_and_field_has_its_words():
    assert {*Rule} - {*sentences.REASONS} == {Rule.THRESHOLD}
    assert {*FIELD_NAMES} <= {*sentences.EVIDENCE}
    for rule in Rule:
        for action in Action:
            for score in (None, 0.0, -1e9):
                account = sentences.explain_decision(record(action=action, rule=rule, score=score))
                assert all(
                    re.fullmatch(r"[A-Z].*\.", text) and "None" not in text for text in account.sentences
                )


def test_the_starting_point_is_not_shown_as_evidence_but_keeps_its_key(local, capsys):
    local.learn(HAM, *sample.HAM[:55])
    local.learn(SPAM, *sample.SPAM[:55])
    (path := local.folder / "message").write_bytes(sample.SPAM[56])
    fields = local.run(capsys, "explain", path, "--json").json()["fields"]
    evidence, _, rest = local.run(capsys, "explain", path).out.partition("Not from the message:")
    assert f"{fields['prior']:+.2f}  starting point" in rest
    assert not re.search(r"\d  (prior|starting)", evidence)
    assert {*fields} <= {*sentences.EVIDENCE, *sentences.ADJUSTMENTS}
    account = sentences.explain_score(4.6, {"prior": 4.02, "word": 1.58, "link": -1.0})
    assert account.sentences[:3] == [
        "It scored 4.60, which means odds of about 99 to 1 that it is spam.",
        "The main signs of spam are its words.",
        "The main signs of good mail are its links.",
    ]
    assert "starting point of +4.02 says nothing about this message" in account.sentences[3]
