"""Search and the index, in both databases."""

import json
import os
import shutil
import time
from datetime import date, datetime, timedelta
from pathlib import Path

import msgspec
import pytest

from spamodds.cli.dates import period_end
from spamodds.clock import DAY, HOUR, read_clock
from spamodds.decisions import search as searching
from spamodds.decisions.index import writer
from spamodds.decisions.index.host import HostIndexes
from spamodds.decisions.index.reader import INCOMPLETE, DecisionIndex
from spamodds.decisions.index.tables import transaction
from spamodds.decisions.recent import recent_verdicts
from spamodds.decisions.records import Records, file_name
from spamodds.decisions.search import Query, all_matching, get_decision, search
from spamodds.decisions.totals import Volume, by_day
from spamodds.errors import NoInputError, StorageError
from spamodds.policy.decision import Action
from testkit.decisions import invented, record, write
from testkit.ledger import set_clock

# Written by the daemon of release 0.1.0. It must never be made again.
RELEASED = Path(__file__).with_name("decisions-0.1.0.jsonl")


def found(host, **wanted):
    with DecisionIndex(host.settings) as index:
        ids = [each.record.queue_id for each in all_matching(index, Query(**wanted), 7)]
    assert not index.warnings
    return ids


def total(host, days=60):
    with DecisionIndex(host.settings) as index:
        return sum(
            (day.volume for day in by_day(index, date.today() - timedelta(days), date.today())), Volume()
        )


def expire(host):
    Records(host.settings).expire()
    with HostIndexes(host.settings) as indexes:
        for each in filter(None, (indexes.own, indexes.shared)):
            assert each.expire()
        with transaction(database := (indexes.shared or indexes.own).database):
            return [
                database.run(f"SELECT COUNT(*) FROM {name}")[0][0] for name in ("decisions", "decision_keys")
            ]


@pytest.fixture
def index(host):
    with DecisionIndex(host.settings) as opened:
        yield opened
    assert not opened.warnings


@pytest.mark.parametrize("common", [1, 1000])
def test_mail_is_found_by_whatever_the_help_desk_was_told(host, index, monkeypatch, common):
    monkeypatch.setattr(searching, "COMMON", common)
    now = time.time()
    denied = record(
        "D", now - 1, Action.ACCEPT, None, sender="<>", recipients=["kim@example.test", "x@b.test"]
    )
    denied.decision.removed_recipients = ["x@b.test"]
    write(
        host.settings,
        record(
            "A",
            now - 3 * DAY,
            Action.REJECT,
            8.0,
            author="ann.lee@partner.example",
            sender="b-1@relay.example",
            recipients=["jo+shop@example.test"],
            message_id="Id1@partner.example",
            subject="Größe 100% sure",
        ),
        record(
            "B", now - DAY, sender="ann@notpartner.example", recipients=["bjo@example.test"], kept_id="k7k7"
        ),
        record(
            "C",
            now - HOUR,
            Action.ACCEPT,
            -5.0,
            author="a_b@xn--bcher-kva.example",
            login="jo",
            sender="x@mail.partner.example",
            recipients=[f"u{n}@lab.test" for n in range(200)],
        ),
        denied,
    )
    for wanted, expected in [
        ({}, "DCBA"),
        ({"sender": "ann.lee@partner.example"}, "A"),
        ({"sender": ' "Lee, Ann" <Ann.Lee@Partner.Example> '}, "A"),
        ({"sender": "mailto:b-1@relay.example"}, "A"),
        ({"sender": "lee@partner.example"}, ""),
        ({"sender": "partner.example"}, "CA"),
        ({"sender": "*@partner.example"}, "CA"),
        ({"sender": "ann.lee"}, "A"),
        ({"sender": "ann"}, "BA"),
        ({"sender": "partner.ex*"}, "CBA"),
        ({"sender": "a_b@bücher.example"}, "C"),
        ({"sender": "a_n"}, ""),
        ({"sender": "%"}, ""),
        ({"sender": "'; --\0\udcff"}, ""),
        ({"sender": "<>"}, "D"),
        ({"sender": "example.test"}, ""),
        ({"recipient": "jo@example.test"}, "A"),
        ({"recipient": "jo+shop@example.test"}, "A"),
        ({"recipient": "u199@lab.test"}, "C"),
        ({"domain": "example.test"}, "DBA"),
        ({"domain": "@Partner.example", "recipient": "lab.test"}, "C"),
        ({"login": "JO"}, "C"),
        ({"login": "j"}, ""),
        ({"subject": "GRÖSSE 100%"}, "A"),
        ({"text": "sure"}, "A"),
        ({"text": "<id1@partner.example>"}, "A"),
        ({"text": "K7K7"}, "B"),
        ({"text": "kim@example.test"}, "D"),
        ({"actions": (Action.REJECT,)}, "DA"),
        ({"actions": (Action.TAG, Action.QUARANTINE), "domain": "example.test"}, "B"),
        ({"min_score": 3.0}, "BA"),
        ({"max_score": 3.0, "since": now - 2 * HOUR}, "C"),
        ({"since": now - 2 * DAY, "until": now - HOUR}, "B"),
    ]:
        assert "".join(each.record.queue_id for each in search(index, Query(**wanted)).found) == expected, (
            wanted
        )


def test_paging_returns_each_decision_once_even_if_they_share_a_microsecond(host, monkeypatch):
    monkeypatch.setattr(writer, "BLOCK_BYTES", 2000)
    now = time.time()
    write(host.settings, *invented(20), *(record(f"SAME{n}", now) for n in range(30)))
    assert len(set(ids := found(host))) == len(ids) == total(host).incoming == 50
    with DecisionIndex(host.settings) as index:
        (first,) = search(index, Query(), 1).found
        assert get_decision(index, first.id) == first
        for missing in (first.id + 1000, -1, 1 << 70):
            with pytest.raises(NoInputError):
                get_decision(index, missing)


def test_a_line_that_is_half_written_is_found_once_it_is_whole(host):
    write(host.settings, record("FIRST", now := time.time()))
    line = b"\n" + msgspec.json.encode(record("SECOND", now + 0.001))
    with (host.state / file_name(now)).open("ab", buffering=0) as file:
        file.write(b'\n{"torn\n' + b"\0" * (writer.BLOCK_BYTES + 10) + line[:30])
        assert found(host) == ["FIRST"]
        file.write(line[30:])
    assert found(host) == ["SECOND", "FIRST"]


def test_files_that_were_restored_or_a_renamed_host_count_nothing_twice(host, monkeypatch):
    write(host.settings, *invented(5))
    before = found(host)
    for path in host.state.glob("decisions-*"):
        shutil.copy(path, host.folder / "copy")
        (host.folder / "copy").replace(path)
    monkeypatch.setattr("socket.gethostname", lambda: "renamed")
    assert (found(host), total(host).incoming) == (before, 5)


def test_totals_outlive_the_records_and_the_index_goes_with_them(host, monkeypatch):
    write(host.settings, *invented(10))
    before = total(host)
    assert expire(host)[0] == 10
    set_clock(monkeypatch, 15 * DAY)
    assert found(host) == []
    assert expire(host) == [0, 0]
    assert (total(host), before.incoming) == (before, 10)


def test_a_wrong_date_deletes_nothing_from_the_index(host, monkeypatch):
    write(host.settings, *invented(5))
    read_clock(host.trainer.folder)
    before = found(host)
    with monkeypatch.context() as patch:
        set_clock(patch, 400 * DAY, with_uptime=False)
        assert expire(host)[0] == 5
    assert found(host) == before


def test_the_records_of_the_first_release_are_searched_explained_and_counted(hosts, capsys):
    host = hosts(decisions={"keep_days": 3650})
    host.state.mkdir(exist_ok=True)
    written = json.loads(RELEASED.read_text().split("\n")[1])["time"]
    shutil.copy(RELEASED, host.state / file_name(written))
    assert found(host, sender="shop.example") == ["OLDSHADOW", "OLDREJECT", "OLDTAG"]
    assert "refused: it is on the deny list" in host.run(capsys, "explain", "--queue-id", "OLDDENY").out
    (old,) = host.run(capsys, "explain", "--queue-id", "OLDREJECT", "--json").json()
    assert sum(old["evidence"].values()) == pytest.approx(old["log_odds"], abs=0.01)
    with DecisionIndex(host.settings) as index:
        (day,) = by_day(index, date.fromtimestamp(written), date.fromtimestamp(written))
    assert day.volume == Volume(delivered=1, tagged=2, quarantined=1, refused=2, outgoing=1, shadow=1)


def test_a_damaged_index_is_made_again(local):
    write(local.settings, *invented(5))
    before = found(local)
    (local.state / "decisions.sqlite").write_bytes(b"junk" * 5000)
    assert (found(local), total(local).incoming) == (before, 5)


def test_a_full_disk_hides_no_decision_from_explain_or_status(local, monkeypatch, capsys):
    def fail(*_):
        raise StorageError("the disk is full")

    write(local.settings, record("LATE"))
    monkeypatch.setattr(writer.IndexWriter, "_insert", fail)
    assert "tagged as spam" in local.run(capsys, "explain", "--queue-id", "late").out
    assert recent_verdicts(local.settings).messages == 1
    assert "may be missing: the disk is full" in local.run(capsys, "search").err


def test_an_impatient_search_gets_the_newest_and_says_that_more_is_to_come(local):
    write(local.settings, record("OLD", time.time() - DAY), record("NEW"))
    with DecisionIndex(local.settings, patience=0) as index:
        assert [each.record.queue_id for each in search(index, Query()).found] == ["NEW"]
    assert index.warnings == [INCOMPLETE]


def test_status_counts_a_whole_day_however_busy(local):
    now = time.time()
    write(local.settings, *(record("Q", now - DAY - 600 + 8 * n + 4) for n in range(10_800)))
    assert recent_verdicts(local.settings).messages in range(10_715, 10_726)


def test_the_command_prints_text_from_mail_as_text_and_explains_slips(local, capsys):
    assert "No decision" in local.run(capsys, "search").out
    assert not local.state.exists()
    start, fields = time.time() - 60, {"sender": "\x1b[2J\u202e@a.example", "recipients": ["jo@b.test"]}
    write(local.settings, *(record(f"Q{n}", start + n, **fields) for n in range(51)))
    table = local.run(capsys, "search", "--since", "yesterday", "--until", "today", "--action", "Tagged")
    assert (len(table.out.splitlines()), "older matches" in table.err) == (51, True)
    lines = local.run(capsys, "search", "--to", "jo@b.test", "--json").out.splitlines()
    assert len(lines) == 51
    assert all(map(str.isprintable, lines + table.out.splitlines()))
    assert (
        json.loads(lines[0]).items()
        >= {"queue_id": "Q50", "action": "tag", "recipients": ["jo@b.test"]}.items()
    )
    assert "decisions.subjects is off" in local.run(capsys, "search", "--subject", "x").out
    for slip in (["--action", "eaten"], ["--min-score", "nan"], ["--since", "today", "--until", "yesterday"]):
        assert local.run(capsys, "search", *slip).status == os.EX_USAGE
    assert {path.stat().st_mode & 0o777 for path in local.state.iterdir()} == {0o600}


@pytest.mark.parametrize(
    ("text", "end"),
    [
        ("2026-03-01", "2026-03-02"),
        ("2026-02", "2026-03-01"),
        ("2025", "2026-01-01"),
        ("today", "2026-03-15"),
        ("2026-12-31", "2027-01-01"),
        ("2026-03-01 00:00", "2026-03-01"),
        ("2h", "2026-03-14 07:30"),
    ],
)
def test_a_period_includes_the_day_month_or_year_that_ends_it(text, end):
    assert period_end(text, datetime(2026, 3, 14, 9, 30)) == datetime.fromisoformat(end).timestamp()
