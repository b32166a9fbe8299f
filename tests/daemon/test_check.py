import json
import os
import shutil
import subprocess
import time

import pytest

from spamodds.checks import state as state_checks
from spamodds.checks.sendmail import check_sendmail
from spamodds.daemon.process.follower import ledger_problem
from spamodds.filter.trainer import Trainer
from spamodds.settings.schema import Settings
from testkit.basics import wait_for
from testkit.host import mail_host
from testkit.postfix import MILTER_SOCKET, Postfix
from testkit.postgres import postgres
from testkit.sample import SPAM
from tests.daemon.harness import SPAMODDS, Daemon, patched


def test_a_healthy_filter_is_ok_and_the_probe_leaves_no_trace(daemon):
    done = daemon.run("check")
    assert (done.returncode, done.stdout.splitlines()[0]) == (0, "SPAMODDS OK - all is well")
    assert "answered a probe" in done.stdout
    assert "probe" not in daemon.log()
    assert daemon.run("explain", "--queue-id", "probe").returncode == os.EX_NOINPUT


def test_bad_settings_are_critical_and_good_ones_need_no_daemon(folder):
    assert Daemon(folder, folder / "state").run("check", "--settings-only").returncode == 0
    done = Daemon(folder, folder / "state", "thresholds: {tagg: 1}").run("check", "--json")
    assert done.returncode == 2
    assert "did you mean tag?" in json.loads(done.stdout)["findings"][0]["text"]


def test_a_stopped_daemon_is_critical_and_an_untrained_model_a_warning(folder):
    daemon = Daemon(folder, folder / "state")
    done = daemon.run("check")
    assert (done.returncode, "nothing listens on" in done.stdout) == (2, True)
    with daemon:
        done = daemon.run("check")
    assert (done.returncode, "spamodds learn" in done.stdout) == (1, True)


def test_a_daemon_on_another_model_is_noticed(folder, state):
    with Daemon(folder, folder / "empty") as other:
        done = Daemon(folder, state).run("check", "--socket", other.address)
    assert (done.returncode, "does not use the trained model" in done.stdout) == (2, True)


def test_a_damaged_model_is_critical(folder, state):
    for path in state.glob("model*"):
        os.truncate(path, 10)
    findings = json.loads(Daemon(folder, state).run("check", "--json").stdout)["findings"]
    assert [each["level"] for each in findings if each["topic"] == "model"] == ["CRITICAL"]


def test_weeks_without_learning_are_a_warning(state, monkeypatch):
    status, now = Trainer(Settings(state=str(state))).status(), time.time()
    for days, level in [(20, "OK"), (22, "WARNING")]:
        monkeypatch.setattr(time, "time", lambda days=days: now + days * 86400)
        assert [finding.level for finding in state_checks.check_last_learned(status)] == [level]


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
def test_root_serves_for_the_folders_owner_and_stray_files_are_found(folder, state):
    for path in (state, *state.iterdir()):
        shutil.chown(path, "nobody")
    with Daemon(folder, state) as daemon:
        daemon.deliver(SPAM[0])
        assert daemon.run("check").returncode == 0
        assert {path.owner() for path in state.iterdir() if path.is_file()} == {"nobody"}
        shutil.chown(next(state.glob("model*")), "root")
        done = daemon.run("check")
    assert (done.returncode, "chown -R nobody:" in done.stdout) == (2, True)


def test_sendmails_milter_and_quarantine_are_checked(tmp_path):
    config = tmp_path / "sendmail.cf"
    config.write_text(f"O QueueDirectory={tmp_path}\nO InputMailFilters=ours\nXours, S=unix:/run/m.sock\n")
    assert [finding.level for finding in check_sendmail(config, "/run/m.sock")] == ["OK"]
    (tmp_path / "hf502H1").touch()
    assert [finding.level for finding in check_sendmail(config, "/run/m")] == ["CRITICAL", "WARNING"]


@pytest.mark.parametrize(
    ("lines", "level"),
    [
        ("F=T\nO InputMailFilters=dkim, ours", "OK"),
        ("F=T\nO DaemonPortOptions=Name=MTA, InputMailFilters=dkim;ours", "OK"),
        ("F=R\nO InputMailFilters=ours", "WARNING"),
        ("F=T\n#O InputMailFilters=ours", "CRITICAL"),
        ("F=T\nO DaemonPortOptions=Port=587, InputMailFilters=ours", "CRITICAL"),
        ("F=T\nO InputMailFilters=ours\nO DaemonPortOptions=Port=smtp, I=dkim", "CRITICAL"),
    ],
)
def test_sendmail_must_use_the_milter_that_it_defines(tmp_path, lines, level):
    (tmp_path / "sendmail.cf").write_text(f"Xours, S=unix:/run/m.sock, {lines}\n")
    assert [finding.level for finding in check_sendmail(tmp_path / "sendmail.cf", "/run/m.sock")] == [level]


def test_a_log_that_is_not_read_is_a_warning(folder, state):
    stalled = patched("from spamodds.daemon.milter import session\nsession.is_log_stalled = lambda: True")
    with Daemon(folder, state, command=stalled) as daemon:
        done = daemon.run("check")
    assert (done.returncode, "nothing reads the daemon's log" in done.stdout) == (1, True)


def test_json_keeps_its_keys(folder):
    finding = json.loads(Daemon(folder, folder / "state").run("check", "--json").stdout)["findings"][1]
    assert list(finding) == ["level", "topic", "text", "mend"]


def test_the_daemons_own_way_to_postgresql_decides(folder):
    with postgres() as server:
        settings = f"ledger: {server.new_database().replace(f':{server.password}', '')}"
        daemon = Daemon(folder, folder / "state", settings, env=os.environ | {"PGPASSWORD": "wrong"})

        def ledger_findings(password):
            findings = json.loads(daemon.run("check", "--json", env={"PGPASSWORD": password}).stdout)[
                "findings"
            ]
            return [(each["level"], each["text"]) for each in findings if each["topic"] == "ledger"]

        def problem():
            return ledger_problem(Settings(state=str(daemon.state)))

        with daemon:
            wait_for(problem, "the daemon to fail", log=daemon.log)
            [(level, text)] = ledger_findings(server.password)
            assert (level, text.startswith("the daemon cannot use it")) == ("WARNING", True)
        with Daemon(folder, daemon.state, settings, env=os.environ | {"PGPASSWORD": server.password}):
            wait_for(lambda: problem() == "", "the daemon to connect", log=daemon.log)
            assert [level for level, _ in ledger_findings("wrong")] == ["OK"]


def test_what_goes_wrong_with_postfix_is_found_and_the_fix_works(folder, state):
    with mail_host("postfix") as host:
        postfix = Postfix(host, {"non_smtpd_milters": "$smtpd_milters"})
        settings = f"thresholds: {{quarantine: 2.2}}\nmilter: {{socket: {MILTER_SOCKET}, group: postfix}}"
        settings += "\nkept: {enabled: false}"
        with Daemon(folder, state, settings, command=[*host.enter, *SPAMODDS]) as daemon:

            def check(status):
                command = [*host.enter, *SPAMODDS, *daemon.common, "check"]
                done = subprocess.run(command, capture_output=True, text=True)
                assert done.returncode == status, done.stdout + done.stderr
                return done.stdout

            def edit(command):
                # Postfix's tools wait for a freshly changed main.cf to settle.
                host.run("sh", "-ec", f"{command}; touch -d '1 minute ago' /etc/postfix/main.cf")

            assert "postfix: uses the milter" in check(0)
            for milters, complaint in [
                ("", "smtpd_milters is unset"),
                (f"unix:{MILTER_SOCKET}", "in a chroot"),
            ]:
                edit(f"postconf -e smtpd_milters={milters}")
                text = check(2)
                assert complaint in text
                edit(text.split("Fix: run `")[1].split("`")[0])
                assert host.run("postconf", "-h", "smtpd_milters").stdout == b"unix:spamodds/milter.sock\n"
            host.run("chgrp", "root", MILTER_SOCKET)
            assert "give it the group postfix" in check(2)
            host.run("chgrp", "postfix", MILTER_SOCKET)
            host.run("chmod", "700", "/var/spool/postfix/spamodds")
            assert "cannot enter" in check(2)
            host.run("chmod", "755", "/var/spool/postfix/spamodds")
            postfix.sendmail(SPAM[0], "user@example.test")
            wait_for(postfix.held, "the quarantine", log=postfix.log)
            assert "wait in the hold queue: 1" in check(1)
