"""Serve Prometheus metrics, summed over all the daemon's processes."""

import socket
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from http.server import ThreadingHTTPServer
from itertools import accumulate
from typing import Any

from prometheus_client import CollectorRegistry, Metric, MetricsHandler
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.registry import Collector

from spamodds.daemon import counters
from spamodds.decisions.bursts import Bursts
from spamodds.filter.trainer import Trainer
from spamodds.policy.decision import Action, Rule
from spamodds.settings.schema import Settings
from spamodds.state import StateFolder

CLIENT_SECONDS = 10.0
ERRORS_ACCEPTED = counters.DECIDED[Action.ACCEPT, Rule.ERROR]


def labelled(kind: type[Any], name: str, meaning: str, label: str, values: Mapping[Any, float]) -> Any:
    family = kind(f"spamodds_{name}", meaning, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family


class TrafficMetrics(Collector):
    def __init__(self, shared: counters.Counters, shadow: bool) -> None:
        self._total = shared.total
        self._shadow = shadow

    def collect(self) -> Iterator[Metric]:
        decided = {key: self._total(column) for key, column in counters.DECIDED.items()}
        by_action = {action: sum(decided[action, rule] for rule in Rule) for action in Action}
        by_rule = {rule: sum(decided[action, rule] for action in Action) for rule in Rule}
        yield labelled(CounterMetricFamily, "messages", "Messages, by the action taken.", "action", by_action)
        yield labelled(
            CounterMetricFamily, "decisions", "Messages, by the rule that decided.", "rule", by_rule
        )
        for name, meaning, column in (
            ("errors_accepted", "Messages accepted because scoring failed.", ERRORS_ACCEPTED),
            ("limited_messages", "Messages that exceeded a limit.", counters.LIMITED),
            ("unrecorded_decisions", "Decisions that could not be recorded.", counters.UNRECORDED),
            ("unkept_messages", "Messages that should have been kept, but were not.", counters.NOT_KEPT),
            ("replaced_processes", "Processes that died or hung.", counters.REPLACED),
            ("outgoing_spam", "Outgoing messages that counted as spam.", counters.OUTGOING_SPAM),
            ("outgoing_bursts", "Bursts of spam from one login.", counters.BURSTS),
        ):
            yield CounterMetricFamily(f"spamodds_{name}", meaning, self._total(column))
        yield self._histogram(
            "score", "Log-odds of spam.", counters.SCORE_BOUNDS, counters.SCORE_BUCKETS, counters.SCORE_SUM
        )
        yield self._histogram(
            "latency_seconds",
            "From the end of a message to the decision.",
            counters.SECONDS_BOUNDS,
            counters.SECONDS_BUCKETS,
            counters.SECONDS_SUM,
        )
        yield GaugeMetricFamily("spamodds_shadow_mode", "Whether actions are only recorded.", self._shadow)

    def _histogram(
        self, name: str, meaning: str, bounds: Sequence[float], columns: list[int], total: int
    ) -> Metric:
        counts = accumulate(map(self._total, columns))
        buckets = list(zip([*map(str, bounds), "+Inf"], counts, strict=True))
        histogram = HistogramMetricFamily(f"spamodds_{name}", meaning, buckets, self._total(total))
        if bounds[0] < 0:
            # prometheus_client leaves these out, since a sum of negative values is no counter.
            histogram.add_sample(f"{histogram.name}_count", {}, buckets[-1][1])
            histogram.add_sample(f"{histogram.name}_sum", {}, self._total(total))
        return histogram


class LearningMetrics(Collector):
    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def collect(self) -> Iterator[Metric]:
        with Trainer(self._settings) as trainer:
            status = trainer.status()
        learned = {"spam": status.spam, "ham": status.ham}
        corrected = {"spam": status.corrections_spam, "ham": status.corrections_ham}
        yield labelled(GaugeMetricFamily, "learned_messages", "Messages in the model.", "label", learned)
        yield labelled(
            GaugeMetricFamily, "corrections", "Verdicts corrected to this label.", "label", corrected
        )
        now, bursts = time.time(), Bursts(StateFolder(self._settings.state)).all()
        for name, meaning, value in (
            ("trained", "Whether enough mail is learned.", status.trained),
            ("model_tokens", "Distinct tokens in the model.", status.tokens),
            ("model_age_seconds", "Since the model changed.", status.model_time and now - status.model_time),
            (
                "learning_age_seconds",
                "Since mail was learned.",
                status.last_learned and now - status.last_learned,
            ),
            ("ledger_up", "Whether the ledger can be read.", status.ledger_problem is None),
            ("model_behind_changes", "Ledger changes that the model lacks.", status.behind),
            ("spooled_reports", "Reports that wait for the ledger.", status.spooled),
            ("logins_in_burst", "Logins whose burst of spam is not cleared.", len(bursts)),
        ):
            if value is not None:
                yield GaugeMetricFamily(f"spamodds_{name}", meaning, value)


def serve(
    listener: socket.socket, settings: Settings, shared: counters.Counters, stop: threading.Event
) -> None:
    registry = CollectorRegistry()
    registry.register(TrafficMetrics(shared, settings.policy.shadow))
    registry.register(LearningMetrics(settings))
    handler = MetricsHandler.factory(registry)
    socket.setdefaulttimeout(CLIENT_SECONDS)
    server = ThreadingHTTPServer(listener.getsockname(), handler, bind_and_activate=False)
    server.socket.close()
    server.socket = listener
    threading.Thread(target=server.serve_forever, daemon=True).start()
    stop.wait()
