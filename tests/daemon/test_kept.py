"""Kept mail: what the daemon keeps, and that a release delivers it once, whatever goes wrong."""

import json
import os
import re
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from spamodds.checks.kept import check_kept_mail
from spamodds.cli.main import main
from spamodds.decisions.kept import submission, tickets
from spamodds.decisions.kept.entry import Reason, Release
from spamodds.decisions.kept.release import deliver
from spamodds.decisions.kept.store import KeptFilter, KeptMail
from spamodds.errors import NoInputError, SpamoddsError
from spamodds.settings.load import load_settings
from spamodds.state import StateFolder
from testkit.basics import free_port, open_folder, wait_for
from testkit.front import smtp_front
from testkit.sample import HAM, SPAM, numbered, spam_headers
from testkit.sites import marked
from tests.daemon.harness import Daemon, patched

SETTINGS = """
overrides:
  hold.test: {quarantine: -1000, tag: -1000}
  refuse.test: {reject: -1000, tag: -1000}
policy:
  deny: [recipient: denied@example.test]
  outgoing_networks: [10.0.0.0/8]
"""
HOLD, REFUSE = ["u@hold.test"], ["u@refuse.test"]
FILLER = b"a line of filler that says nothing at all\n"


class Site:
    def __init__(self, daemon, front, capsys=None):
        self.daemon, self.front, self.capsys = daemon, front, capsys
        self.settings = load_settings(daemon.config, daemon.state)
        self.kept = KeptMail(self.settings)

    def keep(self, message=SPAM[0], recipients=HOLD, **options):
        message, mark = marked(message)
        reply = self.daemon.deliver(message, recipients=recipients, **options)
        newest = next(self.kept.messages())
        assert mark in b"".join(self.kept.original(newest.id))
        return SimpleNamespace(id=newest.id, message=message, mark=mark, reply=reply, kept=newest)

    def copies(self, mail):
        delivered = (path.read_bytes() for path in self.front.maildir.glob("new/*"))
        return [each for each in delivered if mail.mark in each]

    def run(self, *arguments, status=0):
        code = main([str(each) for each in (*self.daemon.common, *arguments)])
        out, errors = self.capsys.readouterr()
        assert code == status, errors
        return out + errors


@pytest.fixture(scope="module")
def running(trained):
    with open_folder() as folder:
        port, state = free_port(), shutil.copytree(trained, folder / "state")
        with (
            Daemon(folder, state, f"{SETTINGS}kept: {{smtp_port: {port}}}") as daemon,
            smtp_front(daemon.address, folder / "Maildir", port) as front,
        ):
            yield daemon, front


@pytest.fixture
def site(running, capsys):
    return Site(*running, capsys)


@pytest.mark.parametrize("lines", [0, 80_000], ids=["small", "larger than what is held in memory"])
def test_refused_mail_is_kept_whole_under_its_reference(site, lines):
    odd = b"X-Tight:no space\nX-Wide:   three\nX-Fold:\n\tnext line\nX-Bytes: caf\xe9\n"
    mail = site.keep(odd + SPAM[0] + FILLER * lines, REFUSE, queue_id=f"4Zq{lines}")
    reference = re.search(r"^550 .*reference (\w+)", mail.reply.refusal)[1]
    assert b"".join(site.kept.original(reference)) == mail.message
    assert mail.kept.reason is Reason.REFUSED
    assert re.search(rf"Kept as: +{mail.id}", site.run("explain", "--queue-id", reference))


def test_the_mail_server_drops_only_what_is_safely_kept(site):
    mail = site.keep()
    assert (mail.reply.discarded, mail.reply.quarantine, mail.kept.waiting) == (True, None, HOLD)


def test_accepted_and_outgoing_mail_is_not_kept(site):
    before = site.kept.files()
    assert site.daemon.deliver(SPAM[1]).added["X-Spam-Flag"] == "YES"
    assert not site.daemon.deliver(HAM[0] + FILLER * 30_000).refusal
    site.daemon.deliver(SPAM[1], recipients=REFUSE, client=("10.0.0.1", 25))
    assert site.kept.files() == before


def test_kept_mail_is_private(site):
    site.keep()
    folder = site.daemon.state / "kept"
    assert {path.stat().st_mode & 0o077 for path in (folder, *folder.iterdir())} == {0}


def test_a_denied_recipients_copy_is_kept_and_can_be_released(site):
    mail = site.keep(HAM[0], ["Denied@example.test", "user@example.test"])
    assert mail.reply.removed_recipients == ["<Denied@example.test>"]
    assert (mail.kept.reason, mail.kept.waiting) == (Reason.DENIED, ["denied@example.test"])
    assert deliver(site.settings, mail.id, "me").sent == ["denied@example.test"]
    assert len(site.copies(mail)) == 1


def test_releasing_quarantined_mail_overrules_a_deny_entry_only_on_request(site):
    mail = site.keep(recipients=["denied@example.test", *HOLD])
    assert deliver(site.settings, mail.id, "me").sent == HOLD
    assert deliver(site.settings, mail.id, "me", ["denied@example.test"]).sent == ["denied@example.test"]


def test_a_release_delivers_once_as_ham_and_teaches_ham(site):
    mail = site.keep(b"X-Spam-Flag: YES\n" + numbered(SPAM[2], 1) + b".\n.dot\n")
    assert "learned as ham" in site.run("kept", "release", mail.id)
    assert "already released" in site.run("kept", "release", mail.id)
    [copy] = site.copies(mail)
    assert copy.endswith(mail.message.replace(b"X-Spam-Flag: YES\n", b""))
    assert [(name, value.partition(" filter")[0]) for name, value in spam_headers(copy)] == [
        ("X-Spam-Status", "No, rule=release")
    ]
    taught = [each for each in json.loads(site.run("history", "--json")) if mail.id in each["source"]]
    assert [each["ham"] for each in taught] == [1]
    assert mail.id not in site.run("kept", "list")
    assert re.search(rf"{mail.id} .* released", site.run("kept", "list", "--all"))


def test_each_chosen_recipient_gets_one_copy_and_no_stranger_any(site):
    mail = site.keep(recipients=["a@hold.test", "b@hold.test"])
    assert "not kept for c@hold.test" in site.run("kept", "release", mail.id, "--to=c@hold.test", status=64)
    assert deliver(site.settings, mail.id, "me", [" <A@Hold.test>"]).message.waiting == ["b@hold.test"]
    result = deliver(site.settings, mail.id, "me")
    assert (result.already, result.sent, len(site.copies(mail))) == (["a@hold.test"], ["b@hold.test"], 2)


def test_administrators_who_release_at_once_deliver_one_copy(site):
    mail = site.keep()
    with ThreadPoolExecutor(6) as pool:
        results = [*pool.map(lambda name: deliver(site.settings, mail.id, name), "abcdef")]
    assert sorted(len(result.sent) for result in results) == [0] * 5 + [1]
    assert len(site.copies(mail)) == 1


CRASH = """
import os
from spamodds.decisions.kept.submission import Submission
ask = Submission._ask
def crash(self, command):
    if command == {command!r}:
        {last_act}
        os._exit(9)
    return ask(self, command)
Submission._ask = crash
"""


@pytest.mark.parametrize(
    ("command", "last_act"),
    [(b".", "pass"), (b".", "self._server.send(b'.\\r\\n')"), (b".", "ask(self, command)")],
    ids=["before the end", "before the answer", "after the answer"],
)
def test_a_release_that_is_killed_and_repeated_delivers_one_copy(site, command, last_act):
    mail = site.keep()
    crashing = patched(CRASH.format(command=command, last_act=last_act))
    assert subprocess.run([*crashing, *site.daemon.common, "kept", "release", mail.id]).returncode == 9
    deliver(site.settings, mail.id, "me")
    wait_for(lambda: site.copies(mail), "the delivery")
    assert not deliver(site.settings, mail.id, "me").sent
    assert len(site.copies(mail)) == 1


def test_an_interrupted_release_that_arrives_late_is_refused(site):
    mail = site.keep()
    with StateFolder(site.daemon.state).subfolder("kept") as folder:
        _, secret = tickets.Ticket.issue(folder, mail.id, Release(time.time(), "me", HOLD))
    assert deliver(site.settings, mail.id, "me").sent == HOLD
    late = site.daemon.deliver(f"{tickets.HEADER}: {secret}\n".encode() + mail.message, recipients=HOLD)
    assert late.refusal.startswith("550")


def test_a_release_whose_answer_is_lost_stays_listed_and_is_repeated_only_on_request(site, monkeypatch):
    def lose_answer(self, command, ask=submission.Submission._ask):
        answer = ask(self, command)
        if command == b".":
            raise ConnectionResetError
        return answer

    mail = site.keep()
    with monkeypatch.context() as patch:
        patch.setattr(submission.Submission, "_ask", lose_answer)
        assert "--again" in site.run("kept", "release", "--no-learn", mail.id, status=75)
    assert re.search(rf"{mail.id} .* unconfirmed", site.run("kept", "list"))
    assert deliver(site.settings, mail.id, "me").unconfirmed == HOLD
    assert len(site.copies(mail)) == 1
    assert deliver(site.settings, mail.id, "me", again=True).message.is_released
    assert not deliver(site.settings, mail.id, "me", again=True).sent
    assert len(site.copies(mail)) == 2


def test_a_release_that_the_mail_server_defers_can_be_repeated(site, monkeypatch):
    mail, receive = site.keep(), site.front._receive

    def defer_after_the_filter(*arguments):
        receive(*arguments)
        return "451 4.3.0 queue file write error"

    with monkeypatch.context() as patch:
        patch.setattr(site.front, "_receive", defer_after_the_filter)
        assert "still kept: 451" in site.run("kept", "release", mail.id, status=75)
    assert deliver(site.settings, mail.id, "me").sent == HOLD


def test_no_ticket_can_be_forged_or_used_twice(site):
    mail = site.keep()
    with StateFolder(site.daemon.state).subfolder("kept") as folder:
        ticket, secret = tickets.Ticket.issue(folder, mail.id, Release(time.time(), "me", HOLD))
        stale, old_secret = tickets.Ticket.issue(folder, mail.id, Release(time.time(), "me", HOLD))
        os.utime(folder.path / (stale.stem + tickets.ISSUED), (0, time.time() - 2 * tickets.VALID_SECONDS))

    def passes(value):
        message = f"{tickets.HEADER}: {value}\n".encode() + mail.message
        reply = site.daemon.deliver(message, recipients=REFUSE, client=("127.0.0.1", 4000))
        assert reply.refusal or ("x-spamodds-release", 1) in reply.removed
        return not reply.refusal

    guesses = [mail.id, f"{mail.id}-{'0' * 32}", ticket.stem, ticket.stem.replace(".", "-"), "../clock", "é"]
    assert not any(map(passes, [*guesses, old_secret]))
    assert [passes(secret), passes(secret)] == [True, False]


def test_a_release_is_not_held_up_by_the_ledger(site, monkeypatch):
    def fail(*_):
        raise SpamoddsError("the ledger is down")

    mail = site.keep(numbered(SPAM[3], 2))
    with monkeypatch.context() as patch:
        patch.setattr("spamodds.filter.trainer.Trainer.learn_prepared", fail)
        assert "not learned yet" in site.run("kept", "release", mail.id, status=75)
    assert json.loads(site.run("kept", "release", "--json", mail.id))["learned"]
    assert len(site.copies(mail)) == 1


def test_mail_is_listed_and_shown_as_harmless_text(site):
    hostile = b"From: Eve <eve@odd.example>\nSubject: =?utf-8?q?=1B[2Jred=E2=80=AE?=\n\nbody\x1b[0m\x07\n"
    mail = site.keep(hostile, sender="bounce@other.example")
    for filters in (
        ["--from", "EVE@odd"],
        ["--from", "Eve <eve@odd.example>"],
        ["--from", "other.example", "--to", "hold.test", "--since=today"],
    ):
        assert [each["id"] for each in json.loads(site.run("kept", "list", "--json", *filters))] == [mail.id]
    assert site.run("kept", "list", "--from=eve", "--reason=refused") == "No kept message matches.\n"
    assert mail.id not in site.run("kept", "list", "--from=<>")
    assert "before it begins" in site.run("kept", "list", "--since=1h", "--until=2h", status=64)
    for command in (["list"], ["show", mail.id], ["show", "--json", mail.id], ["list", "--json"]):
        text = site.run("kept", *command)
        assert "red" in text
        assert text.replace("\n", "").isprintable()


def test_a_queue_id_that_was_used_twice_is_not_guessed_at(site):
    first, second = site.keep(queue_id="SAME1"), site.keep(queue_id="SAME1")
    assert f"{first.id}, {second.id}" in site.run("kept", "delete", "SAME1", status=64)
    assert "no kept message" in site.run("kept", "delete", "nothing", first.id, status=66)
    assert site.kept.get("same1:").id == second.id


def test_a_damaged_file_is_listed_but_never_released(site):
    mail = site.keep()
    os.truncate(site.daemon.state / "kept" / site.kept.find(mail.id).name, mail.kept.size - 1)
    assert "damaged" in site.run("kept", "list", "--limit=1")
    assert "damaged" in site.run("kept", "release", mail.id, status=65)
    site.run("kept", "delete", mail.id)


def test_forgetting_a_person_erases_their_kept_mail(site):
    theirs = [
        site.keep(recipients=["ann@hold.test"]),
        site.keep(b"Delivered-To: ann@hold.test\n" + SPAM[0]),
        site.keep(b"Content-Transfer-Encoding: base64\n\nd3JpdGUgdG8gYW5uQGhvbGQudGVzdAo=\n"),
    ]
    other = site.keep(recipients=["joann@hold.test"])
    deliver(site.settings, theirs[0].id, "me")
    assert "3 kept messages would be" in site.run("forget", "--mentioning=ann@hold.test", "--dry-run")
    assert "3 kept messages deleted" in site.run("forget", "--mentioning=ann@hold.test")
    left = b"".join(path.read_bytes() for path in (site.daemon.state / "kept").iterdir())
    assert other.mark in left
    assert not re.search(rb"\bann@hold|%b|%b" % (theirs[0].mark, theirs[2].mark), left)


def test_the_size_bound_drops_refused_mail_but_nothing_that_was_answered_with_250(folder, state):
    large = SPAM[0] + FILLER * 5000
    with Daemon(folder, state, SETTINGS + "kept: {max_megabytes: 1}") as daemon:
        site = Site(daemon, None)
        first, refused = site.keep(large), [site.keep(large, REFUSE).id for _ in range(5)]
        assert [file.id for file in site.kept.files()] == [first.id, *refused[-3:]]
        assert daemon.deliver(large * 6, recipients=REFUSE).refusal
        assert len(site.kept.files()) == 4

        with ThreadPoolExecutor(6) as pool:
            replies = [*pool.map(lambda _: daemon.deliver(large, recipients=HOLD), range(6))]
        assert sorted((each.discarded, bool(each.quarantine)) for each in replies) == [
            *[(False, True)] * 3,
            *[(True, False)] * 3,
        ]
        assert [file.reason for file in site.kept.files()] == [Reason.QUARANTINED] * 4
        assert sum(path.stat().st_size for path in (state / "kept").iterdir()) < 1_000_000
        both = ["denied@example.test", "user@example.test"]
        assert daemon.deliver(large, recipients=both).removed_recipients == []
        site.keep(SPAM[0] + FILLER * 1000)
        assert [finding.topic for finding in check_kept_mail(site.settings)] == ["kept"]
        site.kept.delete(first.id)
        site.keep(large)


@pytest.mark.skipif(os.geteuid() != 0, reason="a small disk needs root")
def test_a_full_disk_sends_quarantined_mail_to_the_hold_queue(folder, state):
    (state / "kept").mkdir()
    small_disk = ["unshare", "--mount", "sh", "-ec", 'mount -t tmpfs -o size=64k tmpfs "$0"; exec "$@"']
    with Daemon(folder, state, SETTINGS, command=[*small_disk, state / "kept", *patched("")]) as daemon:
        replies = [daemon.deliver(SPAM[0] + FILLER * 400, recipients=HOLD, queue_id="H1") for _ in range(5)]
        assert [each.discarded for each in replies] == [True, True, False, False, False]
        assert "H1" in replies[-1].quarantine
        assert replies[-1].added["X-Spam-Flag"] == "YES"
        assert daemon.deliver(SPAM[0] + FILLER * 400, recipients=REFUSE).refusal.startswith("550")
        assert "H1: cannot keep the message" in daemon.log()


def test_a_worker_that_dies_while_keeping_a_message_has_not_answered(folder, state):
    dying = patched(
        "import os\nfrom spamodds.decisions.kept.space import KeptSpace\n"
        "KeptSpace._admit = lambda *_: os._exit(9)"
    )
    with Daemon(folder, state, SETTINGS, command=dying) as daemon:
        with pytest.raises(ConnectionError):
            daemon.deliver(SPAM[0], recipients=HOLD)
        assert not [*Site(daemon, None).kept.messages(KeptFilter())]


@pytest.mark.parametrize("settings", ["kept: {enabled: false}", "  shadow: true"])
def test_nothing_is_kept_when_it_is_turned_off_or_in_shadow_mode(folder, state, settings):
    with Daemon(folder, state, SETTINGS + settings, arguments=["--workers=1"]) as daemon:
        reply = daemon.deliver(SPAM[0], recipients=HOLD)
        assert (reply.discarded, bool(reply.quarantine)) == (False, "kept" in settings)
        assert not (state / "kept").exists()
        with pytest.raises(NoInputError):
            Site(daemon, None).kept.get("anything")
