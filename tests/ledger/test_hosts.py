"""Several hosts on one PostgreSQL."""

import contextlib
import threading
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from spamodds.errors import DataError, UnavailableError
from spamodds.filter import trainer
from spamodds.filter.learning import claim_of
from spamodds.filter.maintenance import rebuild
from spamodds.label import Verdict
from spamodds.ledger import postgres, training
from spamodds.ledger.records import Batch, Kind, Outcome
from spamodds.mail.mime import parse
from testkit import sample
from testkit.basics import free_port, open_folder, wait_for
from testkit.ledger import HAM, SPAM, mail
from testkit.spamodds import Spamodds
from tests.ledger.cable import Cable

A, B, C = map(mail, range(3))


@pytest.fixture
def cable(server):
    with contextlib.closing(Cable(server.port)) as relay:
        yield relay


def test_hosts_that_start_at_once_create_the_tables_once(hosts, new_ledger):
    address, together = new_ledger(), threading.Barrier(4)
    four = [hosts(address) for _ in range(4)]

    def start(host):
        together.wait()
        host.trainer.catch_up()
        return host.model().stamp.ledger

    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(start, four))) == 1


def test_a_host_follows_every_kind_of_change_without_rebuilding(hosts, new_ledger):
    address = new_ledger()
    one, other = hosts(address), hosts(address)
    one.learn(SPAM, A, B, C)
    assert "rebuilt" in other.trainer.catch_up()
    one.learn(HAM, A, mail(4))
    one.forget(B)
    one.learn(HAM, C)
    one.undo()
    assert other.trainer.catch_up() is None
    assert other.holds(spam=[C], ham=[A, mail(4)])


def test_a_host_that_missed_a_forget_by_too_long_rebuilds(hosts, new_ledger, monkeypatch):
    monkeypatch.setattr(postgres.Postgres, "grace_seconds", 0)
    address = new_ledger()
    one, other = hosts(address), hosts(address)
    one.learn(SPAM, A, B)
    other.trainer.catch_up()
    one.forget(B)
    assert one.sql("SELECT COUNT(*) FROM remains") == [(0,)]
    assert "rebuilt" in other.trainer.catch_up()
    assert other.holds(spam=[A])


def test_a_commit_cannot_overtake_one_that_a_follower_has_not_seen(hosts, new_ledger):
    address = new_ledger()
    slow, quick, follower = (hosts(address) for _ in range(3))
    follower.trainer.catch_up()
    with ThreadPoolExecutor(1) as pool:
        with slow.trainer.ledger.writing() as writer:
            training.learn(writer, Batch(Kind.LEARN, "slow", "admin"), [claim_of(parse(A), SPAM)])
            later = pool.submit(quick.learn, SPAM, A, B)
            waiting = "SELECT 1 FROM pg_locks WHERE NOT granted"
            wait_for(lambda: writer.database.run(waiting), "the second writer to wait")
            follower.trainer.catch_up()
        assert later.result() == [Outcome.KNOWN, Outcome.LEARNED]
    follower.trainer.catch_up()
    assert follower.holds(spam=[A, B])


def test_reports_wait_out_a_silent_database_in_order(hosts, new_ledger, cable, monkeypatch):
    monkeypatch.setattr(postgres, "READ_PATIENCE_SECONDS", 1)
    monkeypatch.setattr(trainer, "RETRY_SECONDS", 0)
    host = hosts(new_ledger(cable.port) + "&connect_timeout=2", learning={"max_reports_per_day": 3})
    host.learn(SPAM, C)
    cable.cut()
    for raw, label in ((A, SPAM), (B, SPAM), (A, HAM)):
        assert host.trainer.report(raw, label, "alice") is Outcome.SPOOLED
    with pytest.raises(training.ReportLimitError):
        host.trainer.report(C, HAM, "alice")
    cable.mend()
    assert host.trainer.report(B, None, "bob") is Outcome.SPOOLED
    host.trainer.catch_up()
    assert host.holds(spam=[C], ham=[A])
    assert host.trainer.status().spooled == 0


def test_a_writer_that_is_cut_off_loses_its_turn(hosts, new_ledger, monkeypatch):
    monkeypatch.setattr(postgres, "BEGIN_WRITING", postgres.BEGIN_WRITING.replace("'15s'", "'1s'"))
    address = new_ledger()
    silent, other = hosts(address), hosts(address)
    other.learn(SPAM, A)
    with pytest.raises(UnavailableError), silent.trainer.ledger.writing():
        other.learn(SPAM, B)
    assert other.holds(spam=[A, B])


def test_a_host_that_starts_with_the_database_down_keeps_filtering_and_says_so(hosts, new_ledger, capsys):
    host = hosts(new_ledger())
    host.learn(HAM, *sample.HAM)
    host.learn(SPAM, *sample.SPAM)
    down = hosts(new_ledger(free_port()), host.folder)
    down.trainer.scorer()
    assert down.scorer.score(parse(sample.SPAM[0])).verdict is Verdict.SPAM
    with pytest.raises(UnavailableError):
        down.trainer.catch_up()
    status = down.run(capsys, "status")
    assert status.status == 0
    assert "ready" in status.out
    assert "cannot reach" in status.out


@pytest.mark.parametrize(
    "address",
    [
        "postgresql://spamodds:s3cret@127.0.0.1:{port}/postgres",
        "postgresql://spamodds:s3cret@127.0.0.1:{closed}/postgres",
        "postgresql://127.0.0.1:{port}/postgres?user=spamodds&password=s3cret",
        "postgresql://spamodds:a@s3cret@127.0.0.1:{port}/postgres",
        "postgresql://spamodds:s3cret/s3cret@127.0.0.1:{port}/postgres",
        "postgresql://spamodds:s3cret%zz@127.0.0.1:{port}/postgres",
        "postgresql://spamodds:s3cret@[127.0.0.1/postgres",
        "postgresql://spamodds:s3cret@127.0.0.1:{port}/postgres?s3cret",
        "postgresql://127.0.0.1:s3cret/postgres",
    ],
)
def test_no_command_shows_the_password(hosts, server, capsys, address):
    host = hosts(address.format(port=server.port, closed=free_port()))
    for command in (
        ["status"],
        ["status", "--json"],
        ["history"],
        ["learn", "--spam", sample.FOLDER / "spam"],
    ):
        ran = host.run(capsys, *command)
        assert "postgresql://" in ran.out + ran.err
        assert "s3cret" not in ran.out + ran.err


def test_someone_elses_tables_are_left_alone(hosts, new_ledger, capsys):
    address = new_ledger()
    with psycopg.connect(address, autocommit=True) as link:
        link.execute("CREATE TABLE messages (body TEXT)")
    assert "a database of its own" in hosts(address).run(capsys, "history").err


def test_three_daemons_agree_after_a_crash_of_the_database_and_a_cut_cable(hosts, server, new_ledger, cable):
    address = new_ledger()
    addresses = [address, address, address.replace(str(server.port), str(cable.port), 1)]
    with open_folder() as folder, contextlib.ExitStack() as running:
        three = [hosts(one, folder / f"mx{number}") for number, one in enumerate(addresses)]
        daemons = [Spamodds(host.folder, {"ledger": host.settings.ledger}) for host in three]
        for daemon in daemons:
            running.enter_context(daemon.serving("--socket", f"unix:{daemon.folder}/milter"))

        def reach(some, spam):
            logs = "".join(daemon.log() for daemon in daemons)
            wait_for(lambda: all(host.scorer.estimator.spam == spam for host in some), f"{spam} spam\n{logs}")

        three[0].learn(SPAM, A)
        reach(three, 1)
        server.stop(crash=True)
        try:
            assert three[1].trainer.report(B, SPAM, "alice") is Outcome.SPOOLED
            wait_for(lambda: "cannot reach" in daemons[0].log(), "the outage in the log")
        finally:
            server.start()
        reach(three, 2)
        cable.cut()
        three[1].learn(SPAM, C)
        reach(three[:2], 3)
        assert three[2].scorer.estimator.spam == 2
        cable.mend()
        reach(three, 3)
        assert all(host.holds(spam=[A, B, C]) for host in three)
        assert not any(server.password in daemon.log() for daemon in daemons)


def test_a_host_keeps_its_model_when_another_begins_a_lost_ledger_again(hosts, new_ledger):
    old = hosts(new_ledger())
    old.learn(SPAM, *map(mail, range(10, 15)))
    address = new_ledger()
    hosts(address).learn(HAM, A)
    host = hosts(address, old.folder)
    assert host.trainer.report(B, HAM, "ann") == "spooled"
    with pytest.raises(DataError, match="is not the ledger that this host's model came from"):
        host.trainer.catch_up()
    assert host.scorer.estimator.spam == 5
    rebuild(host.trainer)
    assert host.holds(ham=[A, B])
