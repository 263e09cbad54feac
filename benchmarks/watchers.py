"""opmedic behind the stand-in for Knative, beside kopf. Each watches a namespace of its own."""

import contextlib
import json
import queue
import sys
import time
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from benchmarks import resident
from benchmarks.figures import NotDone, Row, interleave, require, timed_row
from benchmarks.lab import PEERS, Lab
from benchmarks.workload import SHUT_DOWN, new_catalog_pod, require_gone
from functions.sandbox.child import Child, clean_environment
from functions.sandbox.client import AdminClient, Object
from functions.sandbox.events import ping
from functions.sandbox.function_process import FunctionProcess
from functions.sandbox.watching import watching

# Time for what follows a repair, such as its delete event, so that it delays no other sample.
_SETTLE_SECONDS = 0.05
_PATIENCE_SECONDS = 60


@dataclass(frozen=True)
class Contest:
    functions: dict[str, FunctionProcess]
    kopf: Child
    samplers: list[Callable[[], float]]  # opmedic's, then kopf's


def failed_to_gone(lab: Lab, quick: bool) -> Iterator[Row]:
    with _contest(lab) as contest:
        times, kopf_times = interleave(contest.samplers, *((3, 0) if quick else (150, 10)))
    yield timed_row("pod marked Failed to pod gone", times, "kopf", kopf_times, most=2)


def memory(lab: Lab, quick: bool) -> Iterator[Row]:
    with _contest(lab) as contest:
        interleave(contest.samplers, 1 if quick else 50, warm_up=0)
        workers, wholes = {}, {}
        for target, function in contest.functions.items():
            status = function.post(ping()).status
            require(status in (200, 204), f"{target} answered a tick with {status}")
            worker = resident.worker_of(function)
            workers[target] = resident.peak(worker)
            wholes[target] = resident.proportional(worker) + resident.proportional(function.pid)
        kopf, kopf_whole = resident.peak(contest.kopf.pid), resident.proportional(contest.kopf.pid)

    largest = max(workers, key=workers.__getitem__)
    worker_size, whole = workers[largest], sum(wholes.values())
    yield Row(
        "resident memory of the largest worker",
        f"{worker_size:.1f} MiB ({largest})",
        f"kopf: {kopf:.1f} MiB",
        worker_size / kopf,
        f"≤ {resident.MOST_MIB} MiB, < 1x",
        worker_size <= resident.MOST_MIB and worker_size < kopf,
    )
    measure = "all five functions, with gunicorn's masters (PSS)"
    yield Row(measure, f"{whole:.1f} MiB", f"kopf: {kopf_whole:.1f} MiB", whole / kopf_whole)


@contextlib.contextmanager
def _contest(lab: Lab) -> Iterator[Contest]:
    client = lab.plane.client
    ours, theirs = (f"{side}-{uuid.uuid4().hex[:5]}" for side in ("opmedic", "kopf"))
    with contextlib.ExitStack() as stack:
        functions = stack.enter_context(lab.all_functions())
        stack.callback(_start_stand_in(lab, ours, functions).kill)
        kopf = _start_kopf(lab, theirs)
        stack.callback(kopf.kill)
        samplers = [stack.enter_context(_stopwatch(client, each)) for each in (ours, theirs)]
        for sample in samplers:  # kopf says nothing once it is ready, but it lists what it missed
            sample()
        yield Contest(functions, kopf, samplers)


def _start_stand_in(lab: Lab, namespace: str, functions: dict[str, FunctionProcess]) -> Child:
    plane = lab.plane
    settings, log = plane.folder / f"{namespace}.json", plane.folder / f"{namespace}.log"
    server = {"server": plane.url, "certificate": str(plane.certificate_file)}
    urls = {target: function.url for target, function in functions.items()}
    where = {"token": plane.admin_token, "namespace": namespace, "urls": urls}
    settings.write_text(json.dumps(server | where))
    env = clean_environment(plane.folder) | {"PYTHONPATH": str(PEERS.parents[1])}
    child = Child([sys.executable, "-m", "benchmarks.stand_in", settings], env, log)
    child.wait_ready(lambda: "listening" in log.read_text())
    return child


def _start_kopf(lab: Lab, namespace: str) -> Child:
    command = [sys.executable, "-m", "kopf", "run", str(PEERS / "kopf_operator.py")]
    command += ["--standalone", "--quiet", "--namespace", namespace]
    env = clean_environment(lab.plane.folder) | {"KUBECONFIG": str(lab.peer_kubeconfig)}
    return Child(command, env, lab.plane.folder / f"{namespace}.log")


@contextlib.contextmanager
def _stopwatch(client: AdminClient, namespace: str) -> Iterator[Callable[[], float]]:
    """Both ends are read from one watch, so the write that fails the pod is not on the clock."""
    failed_at: dict[str, float] = {}
    spans: queue.Queue[float] = queue.Queue()

    def note(change: str, pod: Object) -> None:
        now, name = time.perf_counter(), pod["metadata"]["name"]
        if pod["status"]["phase"] == "Failed":
            failed_at.setdefault(name, now)
            if change == "DELETED":
                spans.put(now - failed_at[name])

    client.ensure_namespace(namespace)
    with watching(client, "Pod", note, namespace):
        yield partial(_fail_a_pod, client, namespace, spans)


def _fail_a_pod(client: AdminClient, namespace: str, spans: queue.Queue[float]) -> float:
    pod = new_catalog_pod(client, namespace)
    time.sleep(_SETTLE_SECONDS)
    client.patch_status(pod, SHUT_DOWN)
    try:
        seconds = spans.get(timeout=_PATIENCE_SECONDS)
    except queue.Empty:
        raise NotDone(f"nothing deleted the Failed pod in namespace {namespace}") from None
    time.sleep(_SETTLE_SECONDS)
    require_gone(client, pod)
    return seconds
