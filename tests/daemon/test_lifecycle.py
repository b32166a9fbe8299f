import contextlib
import grp
import os
import resource
import shutil
import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from spamodds.daemon.milter.client import PROBE_SERVICE, STALLED_LOG_HEADER, MilterReply
from testkit.basics import connect, free_port, listening, wait_for
from testkit.sample import HAM, SPAM
from tests.daemon.harness import SPAMODDS, Daemon, is_running, patched

ACTIVATED = patched(
    "import os\nos.dup2(0, 3)\nos.environ.update(LISTEN_PID=str(os.getpid()), LISTEN_FDS='1')"
)


def all_delivered(results):
    return all(isinstance(result, MilterReply) and "X-Spam-Score" in result.added for result in results)


def test_by_default_there_is_a_worker_for_each_cpu_and_all_stays_in_the_state_folder(folder, state):
    with Daemon(folder, state, arguments=[]) as daemon:
        workers = daemon.children()[:-2]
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
        wait_for(lambda: len(daemon.children()) == 4, "the old workers to leave")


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
        "Scorer.score = lambda me, mail, _: time.sleep(99) if mail.header('x-hang') else score(me, mail)"
    )
    with Daemon(folder, state, "milter: {hung_seconds: 1}", command=command) as daemon:
        with pytest.raises(ConnectionError):
            daemon.deliver(b"X-Hang: yes\n" + HAM[0])
        assert all_delivered([daemon.deliver(HAM[0])])


def test_a_worker_is_not_killed_for_the_time_that_messages_wait_for_each_other(folder, state):
    command = patched(
        "import threading, time\nfrom spamodds.filter.scorer import Scorer\n"
        "score, cpu = Scorer.score, threading.Lock()\n"
        "def slow(self, mail, _):\n    with cpu:\n        time.sleep(0.04)\n    return score(self, mail)\n"
        "Scorer.score = slow"
    )
    with (
        Daemon(
            folder, state, "milter: {hung_seconds: 1}", command=command, arguments=["--workers=1"]
        ) as daemon,
        ThreadPoolExecutor(50) as senders,
    ):
        assert all_delivered(senders.map(daemon.deliver, [HAM[0]] * 50))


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


@pytest.mark.parametrize("kind", ["pipe", "socket"])
def test_a_stalled_log_delays_no_mail_is_reported_to_the_probe_and_catches_up(folder, state, kind):
    reader, writer = os.pipe() if kind == "pipe" else (end.detach() for end in socket.socketpair())
    daemon = Daemon(folder, state)
    daemon.address = str(state / "milter.sock")
    daemon.process = subprocess.Popen([*SPAMODDS, "--state", state, "serve", "--workers=1"], stderr=writer)
    os.close(writer)
    with contextlib.ExitStack() as stack, os.fdopen(reader, "rb") as log:
        stack.push(daemon)
        wait_for(lambda: listening(daemon.address), "the socket")
        with daemon.connect() as session:
            assert all_delivered(session.deliver(HAM[0], queue_id=f"Q{each:060}") for each in range(700))
        assert STALLED_LOG_HEADER in daemon.deliver(HAM[0], service=PROBE_SERVICE).added
        lines = (line for line in log if line.startswith(b"Q"))
        assert [int(next(lines)[1:61]) for _ in range(700)] == list(range(700))
        assert STALLED_LOG_HEADER not in daemon.deliver(HAM[0], service=PROBE_SERVICE).added


def test_connections_are_shared_evenly_even_if_one_worker_is_slow_to_accept(folder, state):
    with Daemon(folder, state) as daemon, contextlib.ExitStack() as stack:
        workers = daemon.children()[:2]
        os.sched_setaffinity(workers[1], os.sched_getaffinity(workers[0]))
        os.setpriority(os.PRIO_PROCESS, workers[1], 19)
        for _ in range(300):
            stack.enter_context(daemon.connect()).begin("a@example.org", ["b@example.test"])
        assert min(len(list(Path(f"/proc/{pid}/fd").iterdir())) for pid in workers) > 75


def test_new_mail_does_not_wait_for_a_frozen_worker_that_has_fewer_connections(folder, state):
    with Daemon(folder, state, "milter: {hung_seconds: 600}") as daemon, contextlib.ExitStack() as stack:
        os.kill(frozen := daemon.children()[0], signal.SIGSTOP)
        # Until every thread has stopped, it could still accept a connection.
        threads = list(Path(f"/proc/{frozen}/task").glob("*/stat"))
        wait_for(lambda: all(") T " in each.read_text() for each in threads), "the worker to stop")
        assert all_delivered(stack.enter_context(daemon.connect()).deliver(HAM[0]) for _ in range(100))


@pytest.mark.parametrize("settings", ["thresholds: {rejetc: 9}", "spamd: {socket: /absent/spamd.sock}"])
def test_a_daemon_that_cannot_start_disconnects_the_clients_at_systemd_s_socket(folder, state, settings):
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(folder / "held.sock"))
        listener.listen()
        command = [*ACTIVATED, *Daemon(folder, state, settings).common, "serve"]
        with connect(folder / "held.sock") as first, connect(folder / "held.sock") as second:
            assert subprocess.run(command, stdin=listener, capture_output=True).returncode
            assert first.recv(1) == second.recv(1) == b""


@pytest.mark.skipif(os.geteuid() != 0, reason="mounting needs root")
def test_mail_is_filtered_from_a_read_only_state_folder(folder, state):
    script = 'mount --no-mtab --bind -o ro "$0" "$0" && exec "$@"'
    command = ["unshare", "--mount", "sh", "-c", script, state, *SPAMODDS]
    settings = f"milter: {{socket: {folder}/milter.sock}}\nspamd: {{socket: {folder}/spamd.sock}}"
    with Daemon(folder, state, settings, command=command) as daemon, connect(folder / "spamd.sock") as spamc:
        assert daemon.deliver(SPAM[0]).added["X-Spam-Flag"] == "YES"
        large = SPAM[0] + b"filler\n" * 300_000
        spamc.sendall(b"PROCESS SPAMC/1.5\r\nContent-length: %d\r\n\r\n%b" % (len(large), large))
        assert spamc.makefile("rb").read().endswith(large)


def test_a_restart_on_an_inherited_socket_defers_nothing(folder, state):
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(folder / "held.sock"))
        listener.listen()
        with Daemon(folder, state, command=ACTIVATED, stdin=listener) as daemon:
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
