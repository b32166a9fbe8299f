import http.client
import os
import signal
from contextlib import closing

from prometheus_client.parser import text_string_to_metric_families

from testkit.basics import CHECKOUT, free_port
from testkit.sample import HAM, SPAM
from tests.daemon.harness import Daemon


def scrape(port):
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=30)) as link:
        link.request("GET", "/metrics")
        families = list(text_string_to_metric_families(link.getresponse().read().decode()))
    page = (CHECKOUT / "docs/monitoring.md").read_text()
    assert [family.name for family in families if family.name not in page] == []
    samples = [sample for family in families for sample in family.samples]
    return {
        " ".join([sample.name.removeprefix("spamodds_"), *sample.labels.values()]): sample.value
        for sample in samples
    }


def test_metrics_cover_all_workers_and_outlive_them(folder, state):
    port = free_port()
    with Daemon(folder, state, f"metrics: {{port: {port}}}") as daemon:
        assert f"metrics on inet:{port}@127.0.0.1" in daemon.log()
        scores = [float(daemon.deliver(message).added["X-Spam-Score"]) for message in HAM[:5]]
        os.kill(daemon.children()[0], signal.SIGKILL)
        daemon.await_log("is replaced")
        daemon.reload(daemon.config.read_text())
        scores += [float(daemon.deliver(message).added["X-Spam-Score"]) for message in SPAM[:3]]
        daemon.run("check")
        metrics = scrape(port)
    expected = {
        "messages_total accept": 5,
        "messages_total tag": 3,
        "decisions_total threshold": 8,
        "score_bucket 0.0": 5,
        "score_bucket +Inf": 8,
        "latency_seconds_count": 8,
        "errors_accepted_total": 0,
        "replaced_processes_total": 1,
        "learned_messages spam": len(SPAM),
        "corrections ham": 0,
        "trained": 1,
        "ledger_up": 1,
    }
    assert {name: metrics[name] for name in expected} == expected
    assert abs(metrics["score_sum"] - sum(scores)) < 0.1
    assert metrics["model_age_seconds"] > 0


def test_with_the_database_down_at_start_mail_is_filtered_and_everything_says_so(folder, state):
    port = free_port()
    settings = f"ledger: postgresql://u:hunter2@/spamodds?host={folder}\nmetrics: {{port: {port}}}"
    with Daemon(folder, state, settings) as daemon:
        assert daemon.deliver(SPAM[0]).added["X-Spam-Flag"] == "YES"
        daemon.await_log("the model cannot follow the ledger")
        assert scrape(port)["ledger_up"] == 0
        check = daemon.run("check")
    assert check.returncode == 1
    assert "bring the database back" in check.stdout
    assert "hunter2" not in daemon.log() + check.stdout
