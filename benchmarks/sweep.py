"""Sweeps of a healthy cluster that grows, each beside those of one that stays small.

Calls are read from the audit log. Only the further pages of lists may grow with the cluster.
"""

import contextlib
import json
import statistics
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

from benchmarks import resident, tenants
from benchmarks.figures import Row, duration, interleave, memory_row, require, timed_row
from benchmarks.lab import CATALOG, LOCK, Lab
from functions.sandbox.audit import Request
from functions.sandbox.events import ping
from functions.sandbox.function_process import FunctionProcess

EXPLAINER = "explain_operator"


@dataclass
class Sweeps:
    """What a tick costs at one size. The time and the calls are of the functions that repair."""

    pods: int
    seconds: list[float] = field(default_factory=list)  # one function after another
    explaining: list[float] = field(default_factory=list)  # the seconds of explain_operator
    calls: list[Request] = field(default_factory=list)  # of the last tick
    peaks: dict[str, float] = field(default_factory=dict)  # by function
    out_of_time: set[str] = field(default_factory=set)  # the functions that did not get round

    @property
    def is_whole(self) -> bool:
        return self.out_of_time <= {EXPLAINER}

    @property
    def median_seconds(self) -> float:
        return statistics.median(self.seconds)

    @property
    def further_pages(self) -> int:
        return sum("continue" in call.query for call in self.calls)

    @property
    def other_calls(self) -> int:
        return len(self.calls) - self.further_pages


Pair = tuple[Sweeps, Sweeps]  # the grown cluster's, and the small one's beside them


def measure(large: Lab, size: int, small: Lab, small_size: int, rounds: int) -> Pair:
    pair = Sweeps(size), Sweeps(small_size)
    with _ticking(large, pair[0]) as tick, _ticking(small, pair[1]) as small_tick:
        pair[0].seconds, pair[1].seconds = interleave([tick, small_tick], rounds, warm_up=0)
    return pair


def rows(large: Sweeps, small: Sweeps) -> Iterator[Row]:
    what, peer = f"sweep of {large.pods:,} pods", f"{small.pods:,} pods"
    late = ", ".join(sorted(large.out_of_time | small.out_of_time))
    yield Row(f"{what}: out of time", late or "none", target="none", met=not late)
    yield timed_row(f"{what}: {EXPLAINER}", large.explaining, peer, small.explaining, most=None)
    if not (large.is_whole and small.is_whole):  # the other figures would be those of a part
        return
    yield timed_row(f"{what}: time", large.seconds, peer, small.seconds, most=12)

    largest = max(large.peaks, key=large.peaks.__getitem__)
    row = memory_row(f"{what}: the largest worker", large.peaks[largest], 128, largest)
    least = small.peaks[largest]
    yield replace(row, peer=f"{peer}: {least:.1f} MiB", ratio=large.peaks[largest] / least)
    yield Row(
        f"{what}: API calls",
        f"{large.other_calls} + {large.further_pages} further pages",
        f"{peer}: {small.other_calls} + {small.further_pages}",
        len(large.calls) / len(small.calls),
        "only pages grow",
        large.other_calls <= small.other_calls,
    )


@contextlib.contextmanager
def _ticking(lab: Lab, sweeps: Sweeps) -> Iterator[Callable[[], float]]:
    """With new processes, since a peak never falls."""

    def tick() -> float:
        before = len(lab.plane.requests())
        seconds = sum(
            _sweep_healthy(f, sweeps) for f in functions.values() if f.target != EXPLAINER
        )
        sweeps.calls = lab.plane.requests()[before:]
        require(sweeps.calls, "the audit log shows no sweep")
        sweeps.explaining.append(_sweep_healthy(functions[EXPLAINER], sweeps))
        writes = {call.resource for call in lab.plane.requests()[before:] if call.is_write}
        allowed = {"leases"} if sweeps.out_of_time else set()  # for the cursor
        require(writes <= allowed, "a healthy cluster was written to")
        return seconds

    with lab.all_functions() as functions:
        yield tick
        for target, function in functions.items():
            sweeps.peaks[target] = resident.peak(resident.worker_of(function))


def _sweep_healthy(function: FunctionProcess, sweeps: Sweeps) -> float:
    function.clear_log()
    start = time.perf_counter()
    status = function.post(ping()).status
    seconds = time.perf_counter() - start
    lines = [json.loads(line) for line in function.log.splitlines() if line.startswith("{")]
    if any("out of time" in each for line in lines for each in line.get("skipped", ())):
        sweeps.out_of_time.add(function.target)
        return seconds
    is_whole = any(line.get("complete") and not line["errors"] for line in lines)
    require(status == 204 and is_whole, f"{function.target} did not sweep it all: {function.log}")
    return seconds


def with_logs(lab: Lab, pods: int) -> Row:
    """With an admin's account, since the usual install has no right to read them."""
    reading = {"OPMEDIC_READ_LOGS": "true", "OPMEDIC_READ_GROUPS": "*"}
    sweeps, before = Sweeps(pods), len(lab.plane.requests())
    with replace(lab, env=lab.env | reading, as_admin=True).function(EXPLAINER) as function:
        seconds = _sweep_healthy(function, sweeps)
        peak = resident.peak(resident.worker_of(function))
    logs = sum(call.subresource == "log" for call in lab.plane.requests()[before:])
    is_whole = logs == pods // tenants.PODS and not sweeps.out_of_time
    figure = f"{duration(seconds)}, {peak:.0f} MiB, {logs:,} logs"
    measure = f"sweep of {pods:,} pods: {EXPLAINER}, with logs and resources"
    return Row(measure, figure, target="one tick", met=is_whole)


def require_sight_of(lab: Lab, last: tenants.Tenant) -> None:
    """A sweep that stopped short would be fast too. This one must find the end of each list."""
    client = lab.plane.client
    breaks = tenants.kill_catalog_pod, tenants.kill_leader, tenants.wedge_subscription
    faults = [strike(client, last) for strike in breaks]
    with lab.all_functions() as functions:
        for target in (CATALOG, LOCK, "reset_subscription_status"):
            functions[target].post(ping())
    require(all(each.is_repaired(client) for each in faults), "a sweep missed the last namespace")
