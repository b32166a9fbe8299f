"""The commands, as an administrator types them."""

import fcntl
import os
import pty
import struct
import subprocess
import termios
import time

import pytest

from spamodds.clock import DAY
from spamodds.mail.gtube import GTUBE
from spamodds.strength import Strength
from testkit import sample
from testkit.ledger import HAM, SPAM, mail, write_mbox
from testkit.spamodds import PROGRAM

A, B, C = map(mail, range(3))


@pytest.fixture
def run(local, capsys):
    return lambda *arguments: local.run(capsys, *arguments)


@pytest.fixture
def box(tmp_path):
    return lambda *messages, name="mail.mbox": write_mbox(tmp_path / name, messages)


def test_learn_totals_every_message_with_the_reason(local, run, box):
    local.learn(SPAM, A)
    local.learn(HAM, B)
    ran = run("learn", "--spam", box(A, B, C, mail(4, GTUBE.decode())), local.folder / "absent")
    assert ran.status == os.EX_NOINPUT
    assert "1 learned (1 spam, 0 ham), 1 already known, 1 relabelled, 2 skipped" in ran.out
    assert "1 skipped: the GTUBE" in ran.out
    assert "untrained: learn 47 more spam and 50 more ham" in ran.out
    assert "absent" in ran.err
    assert "mail.mbox:4" in ran.err
    totals = run("learn", "--ham", box(A, mail(5)), "--json").json()
    assert (totals["learned"], totals["relabelled"], totals["batch"]) == (1, 1, 4)


def test_a_long_run_shows_progress_on_a_terminal(local, box):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
    command = [*PROGRAM, *local.options, "learn", "--spam", box(*map(mail, range(700)))]
    subprocess.run(command, stdout=subprocess.DEVNULL, stderr=theirs, check=True)
    assert b"learning" in os.read(ours, 4096)
    assert local.holds(spam=[*map(mail, range(700))])
    os.close(ours)
    os.close(theirs)


def test_a_mailbox_is_planned_learned_and_learned_again(local, run, tmp_path):
    maildir, old = tmp_path / "Maildir", time.time() - 30 * DAY
    for folder in ("", ".Junk"):
        for part in ("cur", "new", "tmp"):
            (maildir / folder / part).mkdir(parents=True)
    for name, raw in (("cur/1.a:2,S", A), ("cur/2.a:2,S", B), (".Junk/cur/3.a:2,S", C)):
        (maildir / name).write_bytes(raw)
        os.utime(maildir / name, (old, old))
    assert "1 spam and 2 ham" in run("learn", "--mailbox", maildir, "--dry-run").out
    assert not local.state.exists()
    assert run("learn", "--mailbox", maildir, "--json").json()["learned"] == 3
    (maildir / "cur/2.a:2,S").rename(maildir / ".Junk/cur/2.a:2,S")
    again = run("learn", "--mailbox", maildir).out
    assert "1 relabelled" in again
    assert "2 not read again" in again
    run("undo", "--last")
    for progress in local.state.glob("*.progress"):
        progress.unlink()
    assert "1 skipped: overridden by a correction, an undo" in run("learn", "--mailbox", maildir).out
    assert local.holds(spam=[C], ham=[A, B])


def test_forget_says_what_it_found(local, run, box):
    local.learn(SPAM, A, B)
    assert "1 message would be forgotten, 1 not in the ledger" in run("forget", "--dry-run", box(A, C)).out
    assert local.holds(spam=[A, B])
    assert run("forget", box(A, C), "--json").json()["forgotten"] == 1
    assert local.holds(spam=[B])
    undone = run("undo", "--last")
    assert undone.status == os.EX_DATAERR
    assert "1 message cannot be restored" in undone.err


def test_undo_reverts_what_one_reporter_taught_since_a_date(host, capsys, monkeypatch):
    host.sweep("alice", Strength.UNCHALLENGED, HAM, A)
    with monkeypatch.context() as patch:
        last_week = time.time() - 7 * DAY
        patch.setattr(time, "time", lambda: last_week)
        host.trainer.report(B, SPAM, "mallory")
    host.trainer.report(A, SPAM, "mallory")
    host.trainer.report(B, HAM, "mallory")
    host.trainer.report(C, SPAM, "alice")
    command = ["undo", "--reporter", "mallory", "--since", "yesterday"]
    before = host.history()
    assert "Would undo 2 batches" in host.run(capsys, *command, "--dry-run").out
    assert host.history() == before
    assert host.run(capsys, *command, "--json").json()["relabelled"] == 2
    assert host.holds(spam=[B, C], ham=[A])
    assert "nothing to undo" in host.run(capsys, *command).err
    assert len(host.run(capsys, "history", "--reporter", "mallory", "--since", "2d", "--json").json()) == 2


def test_history_lists_source_reporter_time_and_counts_as_text(run, box):
    run("learn", "--spam", box(A, B, name="odd\x1b[2J\nname"), "--reporter", "alice")
    run("undo", "1")
    header, undo, learned = run("history").out.splitlines()
    assert "REPORTER" in header
    assert "2 removed" in undo
    for piece in (time.strftime("%Y-"), "alice", "2 spam (undone by 2)", r"odd\x1b[2J\nname"):
        assert piece in learned
    assert "older batches" in run("history", "--limit", "1").out


def test_status_shows_readiness_balance_and_sizes(local, run):
    assert "untrained: learn 50 more spam" in run("status").out
    local.learn(HAM, *sample.HAM)
    assert "learn more spam" in run("status").out
    local.learn(SPAM, *sample.SPAM)
    assert "ready" in run("status").out
    status = run("status", "--json").json()
    assert (status["trained"], status["spam"], status["behind"]) == (True, len(sample.SPAM), 0)
    assert min(status["ledger_bytes"], status["model_bytes"], status["last_learned"]) > 0
    assert "recent" in status


def test_looking_at_an_empty_state_creates_nothing(local, run, box):
    for command in (["status"], ["history"], ["forget", box(A)], ["score", box(A)]):
        assert run(*command).status == 0
    assert run("undo", "--last").status == os.EX_DATAERR
    assert not local.state.exists()


@pytest.mark.parametrize(
    "command",
    [
        "learn",
        "learn --spam x --dry-run",
        "learn --spam x --mailbox y",
        "forget",
        "forget x --mentioning ann@example.org",
        "forget --mentioning a",
        "undo",
        "undo --last 3",
        "undo --last --since today",
        "undo --reporter a --since 01/02/2020",
        "history --limit -1",
        "backup -",
    ],
)
def test_a_wrong_command_line_is_explained(run, command):
    ran = run(*command.split())
    assert ran.status == os.EX_USAGE
    assert "spamodds" in ran.err
