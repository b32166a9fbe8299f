"""One search over several hosts, and erasure on all of them."""

import json

import psycopg

from spamodds.decisions.index import erasure
from spamodds.decisions.index.host import HostIndexes
from spamodds.decisions.kept.store import KeptMail
from spamodds.mail.gtube import GTUBE
from testkit.basics import free_port, open_folder, wait_for
from testkit.decisions import record, write
from tests.daemon.harness import Daemon

REFUSING = {"policy": {"reject_gtube": True}}


def queue_ids(ran):
    return [json.loads(line)["queue_id"] for line in ran.out.splitlines()]


def has_on_disk(host, text):
    return any(text in path.read_bytes() for path in host.state.rglob("*") if path.is_file())


def is_in_database(address, text):
    with psycopg.connect(address) as link:
        tables = ("decisions", "decision_records", "decision_erasures", "decision_totals")
        return any(text in repr(link.execute(f"SELECT * FROM {name}").fetchall()) for name in tables)


def refused_from(daemon, author, queue_id):
    assert daemon.deliver(b"From: %s\nSubject: okapi\n\n%s\n" % (author, GTUBE), queue_id=queue_id).refusal


def test_an_outage_loses_nothing_and_leaves_each_host_its_own_search(hosts, new_ledger, capsys):
    address = new_ledger()
    one, two = hosts(address), hosts(address)
    cut_off = hosts(new_ledger(free_port()), two.folder)
    write(one.settings, record("ONE"))
    write(two.settings, record("TWO"))
    meanwhile = cut_off.run(capsys, "search", "--json")
    assert (queue_ids(meanwhile), "Only this host" in meanwhile.err) == (["TWO"], True)
    assert cut_off.run(capsys, "explain", "--queue-id", "TWO").status == 0
    assert cut_off.run(capsys, "report", "--json").json()["incoming"] == 1
    with HostIndexes(two.settings) as indexes:
        assert indexes.fill_shared()
    assert queue_ids(one.run(capsys, "search", "--json")) == ["TWO", "ONE"]
    assert one.run(capsys, "report", "--json").json()["incoming"] == 2


def test_another_hosts_daemon_shares_its_decisions_and_erases_on_request(
    hosts, new_ledger, capsys, monkeypatch
):
    monkeypatch.setattr(erasure, "WAIT_SECONDS", 60)
    address = new_ledger()
    asking, other = hosts(address), hosts(address)
    settings = json.dumps(REFUSING | {"ledger": address, "decisions": {"subjects": True}})
    with open_folder() as folder, Daemon(folder, other.state, settings, arguments=["--workers=1"]) as daemon:
        refused_from(daemon, b"Zed <zedekiah@far.example>", "ZED")
        refused_from(daemon, b"bob@far.example", "BOB")
        wait_for(
            lambda: queue_ids(asking.run(capsys, "search", "--subject=okapi", "--json")) == ["BOB", "ZED"],
            "both",
        )
        assert "ZED" in asking.run(capsys, "search", "--from", "zedekiah@far.example").out
        assert is_in_database(address, "zedekiah")
        erased = asking.spawn("forget", "--mentioning", "zedekiah@far.example", "--json").json()
        wait_for(lambda: not is_in_database(address, "zedekiah"), "the request to go", log=daemon.log)
    assert erased["records_erased"] == 1
    assert erased["waiting_hosts"] == []
    assert not has_on_disk(other, b"zedekiah")
    assert [each.queue_id for each in KeptMail(other.settings).messages()] == ["BOB"]
    assert queue_ids(asking.run(capsys, "search", "--json")) == ["BOB"]


def test_a_host_that_was_away_erases_later_but_keeps_newer_mail(hosts, new_ledger, capsys, monkeypatch):
    monkeypatch.setattr(erasure, "WAIT_SECONDS", 0)
    address = new_ledger()
    asking, away = hosts(address), hosts(address)
    write(away.settings, record("SHARED", author="zedekiah@far.example"))
    away.run(capsys, "search")
    write(away.settings, record("UNSENT", recipients=["zedekiah@far.example"]), record("BOB"))
    erased = erasure.erase_everywhere(asking.settings, ["zedekiah@far.example"])
    assert (erased.count, len(erased.waiting_hosts)) == (1, 1)
    assert queue_ids(asking.run(capsys, "search", "--json")) == []
    with (
        open_folder() as folder,
        Daemon(folder, away.state, json.dumps(REFUSING), arguments=["--workers=1"]) as daemon,
    ):
        refused_from(daemon, b"zedekiah@far.example", "NEWER")
    assert queue_ids(away.run(capsys, "search", "--json")) == ["BOB"]
    assert not is_in_database(address, "zedekiah")
    assert [each.queue_id for each in KeptMail(away.settings).messages()] == ["NEWER"]


def test_forgetting_leaves_no_trace_in_a_single_hosts_index(local, capsys):
    people = [f"{name}{number}@far.example" for number in range(300) for name in ("bob", "kim")]
    for name in ("author", "sender", "login", "subject"):
        write(
            local.settings,
            record(**{name: "zedekiah@far.example"}),
            *(record(author=each) for each in people),
        )
    local.run(capsys, "search")
    assert b"zedekiah" in (local.state / "decisions.sqlite").read_bytes()
    assert "4 decision records erased" in local.spawn("forget", "--mentioning", "zedekiah@far.example").out
    assert not has_on_disk(local, b"zedekiah")
    assert len(queue_ids(local.run(capsys, "search", "kim7@far.example", "--json"))) == 4
    assert local.run(capsys, "report", "--json").json()["incoming"] == 2404
