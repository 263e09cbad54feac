"""One function's log and metrics. Only the capped gauges have labels from a cluster."""

import contextlib
import functools
import math
import threading
import time
from collections.abc import Callable, Collection, Iterable

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from functions.core.model.errors import OpmedicError
from functions.core.model.objects import AnyRef
from functions.core.model.operators import OperatorState, State
from functions.core.model.results import Outcome, Result
from functions.core.records.outbox import Open
from functions.core.reporting.log import JsonLog

_BUCKETS = (0.001, 0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 20, 30)
MAX_SERIES = 200  # of each gauge, for each function
MAX_OPERATORS = 500
_REREAD_SECONDS = 1
_STALE_SECONDS = 900  # on Knative, another replica may be getting the ticks


class _OpenGauges(Collector):
    """Read when they are scraped. If that fails, the last answer stands."""

    def __init__(self) -> None:
        self.sources: dict[str, Callable[[], Open]] = {}
        self.read_at = -math.inf
        # By function: each operator's state, and when a sweep saw it.
        self.states: dict[str, dict[AnyRef, tuple[State, float]]] = {}
        self._last: dict[str, Open] = {}
        self._lock = threading.Lock()

    def collect(self) -> Iterable[GaugeMetricFamily]:
        labels = ["rule", "kind", "namespace", "name"]
        findings = GaugeMetricFamily(
            "opmedic_open_findings", "1 for each finding that is open.", labels=labels
        )
        unrecovered = GaugeMetricFamily(
            "opmedic_unrecovered_repairs", "1 for each repair that has not helped.", labels=labels
        )
        omitted = GaugeMetricFamily(
            "opmedic_omitted_series",
            "How many series were left out because a gauge reached its limit.",
            labels=["function", "gauge"],
        )
        for function, now in self._read().items():
            for gauge, keys in ((findings, now.findings), (unrecovered, now.unrecovered)):
                for key in sorted(keys)[:MAX_SERIES]:
                    gauge.add_metric(key, 1)
                omitted.add_metric([function, gauge.name], max(0, len(keys) - MAX_SERIES))
        return findings, unrecovered, self._states(omitted), omitted

    def _states(self, omitted: GaugeMetricFamily) -> GaugeMetricFamily:
        gauge = GaugeMetricFamily(
            "opmedic_operator_state",
            "1 for each operator, with its state at the last sweep.",
            labels=["kind", "namespace", "name", "state"],
        )
        for function, seen in list(self.states.items()):
            rows = [(ref, state) for ref, (state, at) in seen.items() if _is_fresh(at)]
            rows.sort(key=lambda row: (list(State).index(row[1]), str(row[0])))
            for ref, state in rows[:MAX_OPERATORS]:
                gauge.add_metric([ref.kind.name, ref.namespace, ref.name, state], 1)
            omitted.add_metric([function, gauge.name], max(0, len(rows) - MAX_OPERATORS))
        return gauge

    def _read(self) -> dict[str, Open]:
        with self._lock:
            if time.monotonic() >= self.read_at + _REREAD_SECONDS:
                self.read_at = time.monotonic()
                with contextlib.suppress(OpmedicError):
                    for function, read in self.sources.items():
                        self._last[function] = read()
            return dict(self._last)


def _is_fresh(seen_at: float) -> bool:
    return time.monotonic() < seen_at + _STALE_SECONDS


class _Families:
    """A registry takes each family once. The functions that share it differ in their labels."""

    def __init__(self, registry: CollectorRegistry) -> None:
        self.requests = Counter(
            "opmedic_requests",
            "Requests, by HTTP status.",
            ["function", "trigger", "code"],
            registry=registry,
        )
        self.seconds = Histogram(
            "opmedic_request_seconds",
            "The time to answer a request.",
            ["function", "trigger"],
            buckets=_BUCKETS,
            registry=registry,
        )
        self.findings = Counter(
            "opmedic_findings", "Findings, by outcome.", ["rule", "outcome"], registry=registry
        )
        self.last_sweep = Gauge(
            "opmedic_last_sweep_timestamp_seconds",
            "When this process last finished a sweep; 0 if it has not.",
            ["function"],
            registry=registry,
        )
        self.skipped = Gauge(
            "opmedic_last_sweep_skipped",
            "How many lists and objects this process's last sweep left out; 0 if it was complete.",
            ["function"],
            registry=registry,
        )
        self.open = _OpenGauges()
        registry.register(self.open)


_families_of = functools.cache(_Families)


class Telemetry:
    def __init__(
        self,
        function: str,
        rules: Iterable[str],
        registry: CollectorRegistry | None = None,
        sweeps: bool = True,
    ) -> None:
        self.log = JsonLog(function)
        self._function = function
        self._registry = registry or CollectorRegistry()
        self._families = _families_of(self._registry)
        self._requests: dict[tuple[str, int], tuple[Counter, Histogram]] = {}  # `labels` is slow
        if sweeps:
            self._families.last_sweep.labels(function)
            self._families.skipped.labels(function)
        # From 0, or increase() would miss the first of each.
        for rule in rules:
            for outcome in Outcome:
                self._families.findings.labels(rule, outcome)

    def metrics(self) -> bytes:
        return generate_latest(self._registry)

    def show_open(self, read: Callable[[], Open]) -> None:
        self._families.open.sources[self._function] = read

    def show_states(
        self, states: Iterable[OperatorState], stuck: Collection[AnyRef], is_all: bool
    ) -> None:
        """A finding on another object can make an operator `stuck`."""
        shown, now = self._families.open.states, time.monotonic()
        before = {} if is_all else shown.get(self._function, {})
        seen = {e.ref: (State.STUCK if e.ref in stuck else e.state, now) for e in states}
        shown[self._function] = {r: e for r, e in before.items() if _is_fresh(e[1])} | seen

    def records_changed(self) -> None:
        self._families.open.read_at = -math.inf

    def request(self, trigger: str, code: int, seconds: float) -> None:
        if not (series := self._requests.get((trigger, code))):
            series = self._requests[trigger, code] = (
                self._families.requests.labels(self._function, trigger, code),
                self._families.seconds.labels(self._function, trigger),
            )
        series[0].inc()
        series[1].observe(seconds)

    def swept(self) -> None:
        self._families.last_sweep.labels(self._function).set_to_current_time()

    def skipped(self, count: int) -> None:
        self._families.skipped.labels(self._function).set(count)

    def result(self, result: Result) -> None:
        self._families.findings.labels(result.finding.rule, result.outcome).inc()
        self.log.result(result)
