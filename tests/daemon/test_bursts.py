"""A login that sends a burst of spam."""

import json
import os
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.request import ProxyHandler, build_opener

from spamodds.clock import DAY, HOUR
from spamodds.decisions import bursts as bursts_module
from spamodds.decisions.bursts import Bursts
from spamodds.state import StateFolder
from testkit.basics import free_port
from testkit.sample import HAM, SPAM
from tests.daemon.harness import GTUBE_MAIL, Daemon, patched


def test_by_default_a_burst_is_logged_counted_and_found_by_check_and_its_mail_passes(folder, state):
    port = free_port()
    with Daemon(folder, state, f"metrics: {{port: {port}}}") as daemon:
        for number in range(50):
            outcome = daemon.deliver(SPAM[number], f"{number}@example.test", login=("joe", "JOE")[number % 2])
            assert (outcome.refusal, outcome.added) == ("", {})
            daemon.deliver(HAM[number], login="ann")
        daemon.deliver(SPAM[0], login="ann", queue_id="ONE")
        assert daemon.log().count("may be stolen") == daemon.log().count("the login joe may be stolen") == 1
        metrics = build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{port}/metrics").read().decode()
        assert "spamodds_outgoing_bursts_total 1.0" in metrics
        assert "spamodds_logins_in_burst 1.0" in metrics
        assert "spamodds_score_count 0.0" in metrics
        check = daemon.run("check")
        assert check.returncode == 1
        assert "`spamodds bursts --clear=joe`" in check.stdout
        [burst] = json.loads(daemon.run("bursts", "--json").stdout)
        assert (burst["login"], burst["messages"] > 40) == ("joe", True)
        [record] = json.loads(daemon.run("explain", "--queue-id=ONE", "--json").stdout)
        assert (record["login"], record["log_odds"] > 3.5) == ("ann", True)
        daemon.run("forget", "--mentioning=joe")
        assert daemon.run("bursts").stdout.startswith("No login")


def test_without_a_login_the_sender_counts_and_shadow_mode_defers_nothing(folder, state):
    settings = "outgoing: {burst_messages: 1, on_burst: defer}\n"
    with Daemon(folder, state, settings) as daemon:

        def refusal(sender, message=HAM[0]):
            return daemon.deliver(message, sender, service="ORIGINATING").refusal[:3]

        assert refusal("jo@example.test", GTUBE_MAIL) == refusal("", GTUBE_MAIL) == ""
        assert [refusal("jo@example.test"), refusal("ann@example.test"), refusal("")] == ["451", "", ""]
        assert daemon.deliver(HAM[0], "jo@example.test").refusal == ""
    with Daemon(folder, state, settings + "policy: {shadow: true}") as daemon:
        assert refusal("jo@example.test") == ""


def test_only_spam_within_an_hour_makes_a_burst(tmp_path, monkeypatch):
    bursts, start = Bursts(StateFolder(tmp_path)), time.time()
    for minutes, is_burst in [(0, False), (40, False), (80, False), (99, True)]:
        monkeypatch.setattr(bursts_module.time, "time", lambda minutes=minutes: start + 60 * minutes)
        assert bool(bursts.count_spam("jo", "Q", 3)) == bursts.has("jo") == is_burst


def test_workers_that_count_at_once_lose_no_spam_and_find_one_burst(tmp_path):
    bursts = Bursts(StateFolder(tmp_path))
    with ThreadPoolExecutor(8) as pool:
        found = list(pool.map(lambda _: bursts.count_spam("../jo", "Q", 200), range(200)))
    assert sum(map(bool, found)) == 1
    assert [(burst.login, burst.messages) for burst in bursts.all()] == [("../jo", 200)]


def test_a_burst_expires_after_a_quiet_week_unless_mail_is_deferred(tmp_path):
    bursts = Bursts(StateFolder(tmp_path))
    bursts.count_spam("jo", "Q", 1)
    bursts.count_spam("ann", "Q", 2)
    for age, keep_bursts, files in [
        (0, False, 3),
        (2 * HOUR, False, 2),
        (8 * DAY, True, 2),
        (8 * DAY, False, 0),
    ]:
        for path in tmp_path.glob("login-*"):
            os.utime(path, (time.time() - age,) * 2)
        bursts.expire(keep_bursts=keep_bursts)
        assert len(list(tmp_path.glob("login-*"))) == files


def test_made_up_senders_do_not_fill_the_state_folder_or_hide_a_login(folder, state):
    command = patched("from spamodds.daemon import outgoing\noutgoing.MAX_SENDERS_COUNTED = 3")
    with Daemon(folder, state, "outgoing: {burst_messages: 2}", command=command) as daemon:
        for number in range(10):
            daemon.deliver(GTUBE_MAIL, f"{number}@example.test", service="ORIGINATING")
        assert len(list(state.glob("login-*"))) == 3
        for _ in range(2):
            daemon.deliver(GTUBE_MAIL, login="jo")
        assert "the login jo may be stolen" in daemon.log()
