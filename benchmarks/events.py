"""One event at a time, beside the bare function.

A sample lasts from the request's first byte to the answer's last; a cold start, from the process's
start. Events are timed as installed, on a kept-alive socket, and then with an admin's account and a
new connection for each.

Each repaired pod has a CatalogSource of its own, so each repair
creates a budget. The cluster has no Subscription, so that list costs little. An audit log would
slow every call, so calls are read from the API server's flow-control counter.
"""

import contextlib
import itertools
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from urllib3.exceptions import NewConnectionError

from benchmarks.figures import Row, interleave, require, timed_row
from benchmarks.lab import CATALOG, LOCK, Lab
from benchmarks.wire import Wire
from benchmarks.workload import fleshed_out, new_catalog_pod, require_gone
from functions.sandbox import objects
from functions.sandbox.client import address
from functions.sandbox.events import object_event
from functions.sandbox.function_process import FunctionProcess

_OTHERWISE = ", as admin on a new connection"


def healthy_event(lab: Lab, quick: bool) -> Iterator[Row]:
    client, rounds = lab.plane.client, 50 if quick else 2000
    client.ensure_namespace("healthy")
    cases = [
        ("a healthy pod", LOCK, client.create(fleshed_out(objects.pod("app", "healthy")))),
        ("a healthy catalog pod", CATALOG, new_catalog_pod(client, "healthy")),
    ]
    before = lab.calls_by_accounts()
    for setting, (what, target, pod) in itertools.product(_settings(lab), cases):
        event = object_event(pod)
        with (
            _connected(setting.function(target), setting) as ours,
            _connected(setting.bare_function(), setting) as bare,
        ):
            samplers = [partial(ours.post, event, 204), partial(bare.post, event, 200)]
            times, bare_times = interleave(samplers, rounds, warm_up=rounds // 10)
        measure = f"the event of {what}{_OTHERWISE * setting.as_admin}"
        yield timed_row(measure, times, "bare", bare_times, most=1.15)
    calls = lab.calls_by_accounts() - before
    require(all(client.find(*address(pod)) for *_, pod in cases), "a healthy pod was deleted")

    # Zero means something only if the counter can move.
    lab.plane.kubectl("get", "--raw", "/api/v1/pods?limit=1", kubeconfig=lab.peer_kubeconfig)
    require(lab.calls_by_accounts() > before + calls, "the API server does not count calls")
    yield Row("API calls for all those events", str(calls), target="0", met=calls == 0)


def repair(lab: Lab, quick: bool) -> Iterator[Row]:
    for setting in _settings(lab):
        yield from _repair(setting, *((5, 1) if quick else (200, 20)))


def _repair(lab: Lab, rounds: int, warm_up: int) -> Iterator[Row]:
    client, namespace = lab.plane.client, "repair-as-admin" if lab.as_admin else "repair"
    client.ensure_namespace(namespace)
    each_side = rounds + warm_up + (not lab.as_admin)
    # Staged beforehand, so that the server has finished with them when the clock runs.
    pods = [new_catalog_pod(client, namespace, "Failed") for _ in range(3 * each_side)]

    def sample(wire: Wire) -> float:
        pod = pods.pop()
        seconds = wire.post(object_event(pod), 200)
        require_gone(client, pod)
        return seconds

    def calls_of_one(wire: Wire) -> int:
        before = lab.calls_by_accounts()
        sample(wire)
        return lab.calls_by_accounts() - before

    def in_the_history() -> int:
        return len(client.list("Lease", "opmedic", "opmedic/type=repair"))

    earlier = in_the_history()
    with contextlib.ExitStack() as stack:
        sides = lab.function(CATALOG), lab.floor_function(), lab.bare_function()
        wires = [stack.enter_context(_connected(each, lab)) for each in sides]
        samplers = [partial(sample, wire) for wire in wires]
        times, floor_times, bare_times = interleave(samplers, rounds, warm_up)
        counts = [] if lab.as_admin else list(map(calls_of_one, wires))
    recorded = sum(event.get("reason") == "Repaired" for event in client.list("Event", namespace))
    require(recorded == each_side, f"only {recorded} repairs left an Event")
    require(in_the_history() == earlier + each_side, "a repair is not in the history")
    how = _OTHERWISE * lab.as_admin
    yield timed_row(f"one repair{how}", times, "bare", bare_times, most=2.2)
    yield timed_row("the floor: its calls alone", floor_times, "bare", bare_times, most=None)
    if counts:
        calls, floor_calls, bare_calls = counts
        require(floor_calls == calls, f"the floor makes {floor_calls} calls, and opmedic {calls}")
        yield Row("API calls for one repair", str(calls), f"bare: {bare_calls}", calls / bare_calls)


def cold_start(lab: Lab, quick: bool) -> Iterator[Row]:
    client = lab.plane.client
    client.ensure_namespace("cold-start")

    def sample(process: FunctionProcess) -> float:
        pod = new_catalog_pod(client, "cold-start", "Failed")
        event = object_event(pod)
        start = time.perf_counter()
        process.spawn()
        with contextlib.closing(process), contextlib.closing(Wire(process.url)) as wire:
            while not _accepts(wire):
                require(process.running, f"{process.target} exited:\n{process.log}")
                time.sleep(0.002)
            wire.post(event, 200)
            seconds = time.perf_counter() - start
        require_gone(client, pod)
        return seconds

    samplers = [partial(sample, lab.function(CATALOG)), partial(sample, lab.bare_function())]
    times, bare_times = interleave(samplers, *((1, 0) if quick else (11, 1)))
    yield timed_row("cold start to the first repair done", times, "bare", bare_times, most=0.6)


@contextlib.contextmanager
def _connected(process: FunctionProcess, lab: Lab) -> Iterator[Wire]:
    with process, contextlib.closing(Wire(process.url, is_kept=not lab.as_admin)) as wire:
        yield wire


def _settings(lab: Lab) -> tuple[Lab, Lab]:
    return lab, replace(lab, as_admin=True)


def _accepts(wire: Wire) -> bool:
    try:
        wire.connect()
    except NewConnectionError:
        return False
    return True
