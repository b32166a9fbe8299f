import contextlib
import grp
import os
import resource
import shutil
import signal
import socket
import subprocess
from pathlib import Path

import pytest

from spamodds.daemon.milter.client import Outcome
from testkit.basics import free_port, listening, wait_for
from testkit.sample import HAM, SPAM
from tests.daemon.harness import SPAMODDS, Daemon, is_running, patched


def all_delivered(results):
    return all(isinstance(result, Outcome) and "X-Spam-Score" in result.added for result in results)


def test_by_default_there_is_a_worker_for_each_cpu_and_all_stays_in_the_state_folder(folder, state):
    with Daemon(folder, state, arguments=[]) as daemon:
        workers = daemon.children()[:-1]
        assert daemon.address == str(state / "milter.sock")
        assert sorted(cpu for pid in workers for cpu in os.sched_getaffinity(pid)) == sorted(
            os.sched_getaffinity(0)
        )
        daemon.process.terminate()
        assert daemon.process.wait() == 0
    assert not list(state.glob("*.sock"))


def test_the_socket_has_its_mode_and_group_and_is_not_taken_over(folder, state):
    group = grp.getgrgid(1 if os.geteuid() == 0 else os.getgid())
    settings = f"milter: {{socket: {folder}/m.sock, mode: 0620, group: {group.gr_name}}}"
    with Daemon(folder, state, settings) as daemon:
        found = (folder / "m.sock").stat()
        assert (found.st_mode & 0o777, found.st_gid) == (0o620, group.gr_gid)
        second = daemon.run("serve")
        assert second.returncode == os.EX_UNAVAILABLE
        assert "another process is listening" in second.stderr
        assert all_delivered([daemon.deliver(HAM[0])])


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("absent/m.sock", "its folder does not exist"),
        ("file", "not a socket"),
        ("x" * 120, "at most 107 bytes"),
    ],
    ids=["folder", "file", "length"],
)
def test_a_socket_that_cannot_be_opened_is_explained(folder, name, message):
    (folder / "file").write_text("precious")
    done = Daemon(folder, folder / "state").run("serve", f"--socket=unix:{folder / name}")
    assert message in done.stderr
    assert done.returncode
    assert (folder / "file").read_text() == "precious"


@pytest.mark.parametrize("name", ["inet:0@127.0.0.1", "inet6:0@::1"])
def test_tcp_is_served(folder, state, name):
    if name.startswith("inet6") and not Path("/proc/net/if_inet6").exists():
        pytest.skip("this machine has no IPv6")
    with Daemon(folder, state, arguments=[f"--socket={name}", "--workers=1"]) as daemon:
        assert all_delivered([daemon.deliver(HAM[0])])
        assert daemon.run("check").returncode == 0


def test_more_than_a_thousand_connections_are_held_by_one_worker(folder, state):
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    command = ["prlimit", f"--nofile=1024:{most}", *SPAMODDS]
    with (
        Daemon(folder, state, command=command, arguments=["--workers=1"]) as daemon,
        contextlib.ExitStack() as stack,
    ):
        sessions = [stack.enter_context(daemon.connect()) for _ in range(1100)]
        for session in sessions:
            session.begin("a@example.org", ["b@example.test"])
            session.send(HAM[0])
        assert all_delivered([session.finish() for session in sessions])


def test_a_reload_applies_new_settings_and_defers_nothing(folder, state):
    with Daemon(folder, state) as daemon, daemon.connect() as old_session:
        old_session.begin("a@example.org", ["b@example.test"])
        with daemon.under_load(HAM[0]) as results:
            for _ in range(3):
                daemon.reload("thresholds: {reject: 2.2}")
        assert all_delivered(results)
        assert daemon.deliver(SPAM[0]).refusal
        old_session.send(SPAM[0])
        assert all_delivered([old_session.finish(), old_session.deliver(HAM[0])])
        old_session.close()
        wait_for(lambda: len(daemon.children()) == 3, "the old workers to leave")


def test_a_bad_reload_keeps_the_old_settings(folder, state):
    with Daemon(folder, state, "thresholds: {reject: 2.2}") as daemon:
        daemon.config.write_text("thresholds: {rejetc: 9}")
        daemon.process.send_signal(signal.SIGHUP)
        daemon.await_log("did you mean reject?")
        assert daemon.deliver(SPAM[0]).refusal


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_stop_finishes_the_message_in_flight_even_if_the_whole_group_is_signalled(folder, state, number):
    with Daemon(folder, state) as daemon:
        with daemon.connect() as session:
            session.begin("a@example.org", ["b@example.test"])
            os.killpg(daemon.process.pid, number)
            wait_for(lambda: len(daemon.children()) == 1, "the idle processes to leave")
            session.send(SPAM[0])
            assert all_delivered([session.finish()])
        assert daemon.process.wait() == 0


def test_a_stalled_peer_delays_a_stop_only_so_long(folder, state):
    with Daemon(folder, state, "milter: {stop_seconds: 0.2}") as daemon, daemon.connect() as session:
        session.begin("a@example.org", ["b@example.test"])
        daemon.process.terminate()
        assert daemon.process.wait() == 0


@pytest.mark.parametrize(("number", "logged"), [(signal.SIGKILL, "signal 9"), (signal.SIGSTOP, "hangs")])
def test_a_dead_or_frozen_worker_is_replaced_and_new_mail_waits_for_it(folder, state, number, logged):
    with Daemon(folder, state, "milter: {hung_seconds: 1}", arguments=["--workers=1"]) as daemon:
        worker = daemon.children()[0]
        os.kill(worker, number)
        daemon.await_log(logged)
        assert all_delivered([daemon.deliver(HAM[0])])
        assert not is_running(worker)


def test_a_worker_that_is_stuck_on_one_message_is_replaced(folder, state):
    command = patched(
        "import time\nfrom spamodds.filter.scorer import Scorer\nscore = Scorer.score\n"
        "Scorer.score = lambda self, mail: time.sleep(99) if mail.header('x-hang') else score(self, mail)"
    )
    with Daemon(folder, state, "milter: {hung_seconds: 1}", command=command) as daemon:
        with pytest.raises(ConnectionError):
            daemon.deliver(b"X-Hang: yes\n" + HAM[0])
        assert all_delivered([daemon.deliver(HAM[0])])


def test_killing_the_master_leaves_no_orphan_and_a_new_one_starts(folder, state):
    with Daemon(folder, state, f"metrics: {{port: {free_port()}}}") as daemon:
        children = daemon.children()
        os.kill(children[0], signal.SIGSTOP)
        daemon.process.kill()
        daemon.process.wait()
        wait_for(lambda: not any(map(is_running, children)), "the children to die")
        wait_for(lambda: not listening(daemon.address), "the socket to close")
        daemon.start()
        assert all_delivered([daemon.deliver(HAM[0])])


def test_mail_is_filtered_when_the_log_cannot_be_written(folder, state):
    with open("/dev/full", "wb") as full:  # noqa: PTH123
        process = subprocess.Popen([*SPAMODDS, "--state", state, "serve", "--workers=1"], stderr=full)
    try:
        daemon = Daemon(folder, state)
        daemon.address = str(state / "milter.sock")
        wait_for(lambda: listening(daemon.address), "the socket")
        assert all_delivered([daemon.deliver(HAM[0])])
    finally:
        process.kill()
        process.wait()


def test_a_restart_on_an_inherited_socket_defers_nothing(folder, state):
    activate = patched(
        "import os\nos.dup2(0, 3)\nos.environ.update(LISTEN_PID=str(os.getpid()), LISTEN_FDS='1')"
    )
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(folder / "held.sock"))
        listener.listen()
        with Daemon(folder, state, command=activate, stdin=listener) as daemon:
            with daemon.under_load(HAM[0]) as results:
                for _ in range(2):
                    daemon.process.terminate()
                    assert daemon.process.wait() == 0
                    daemon.start()
            assert all_delivered(results)


@pytest.mark.skipif(not shutil.which("systemd-socket-activate"), reason="systemd is not installed")
def test_systemd_activates_the_daemon_and_hears_from_it(folder, state):
    daemon = Daemon(folder, state)
    daemon.address = str(folder / "milter.sock")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(str(folder / "notify"))
        manager.settimeout(30)

        def hear(word):
            wait_for(lambda: word in manager.recv(999).split(b"\n"), word)

        activate = [
            "systemd-socket-activate",
            "--fdname=spamd:milter",
            f"--setenv=NOTIFY_SOCKET={folder}/notify",
        ]
        sockets = [f"--listen={folder}/spamd.sock", f"--listen={daemon.address}"]
        daemon.process = subprocess.Popen([*activate, *sockets, *SPAMODDS, *daemon.common, "serve"])
        try:
            wait_for(Path(daemon.address).exists, "the socket")
            wait_for(lambda: listening(daemon.address), "the socket")
            hear(b"READY=1")
            hear(b"WATCHDOG=1")
            assert all_delivered([daemon.deliver(HAM[0])])
            with socket.socket(socket.AF_UNIX) as spamc:
                spamc.connect(f"{folder}/spamd.sock")
                spamc.sendall(b"PING SPAMC/1.5\r\n\r\n")
                assert b"PONG" in spamc.recv(99)
            daemon.process.send_signal(signal.SIGHUP)
            hear(b"RELOADING=1")
            hear(b"READY=1")
            daemon.process.terminate()
            hear(b"STOPPING=1")
            assert daemon.process.wait() == 0
            assert Path(daemon.address).is_socket()
        finally:
            daemon.__exit__()
