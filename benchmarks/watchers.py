"""`opmedic run`, and the functions behind the stand-in for Knative, beside kopf.

A sample lasts from the pod turning Failed to its deletion, as one outside watch sees them. Each
side has an API server of its own, with all pods staged beforehand.
"""

import contextlib
import json
import queue
import sys
import time
from collections.abc import Callable, Iterator

from benchmarks import resident
from benchmarks.figures import NotDone, Row, interleave, require, timed_row
from benchmarks.lab import PEERS, Lab, installed
from benchmarks.workload import SHUT_DOWN, new_catalog_pod, require_gone
from functions.sandbox.child import Child, clean_environment
from functions.sandbox.client import AdminClient, Object
from functions.sandbox.events import ping
from functions.sandbox.function_process import FunctionProcess
from functions.sandbox.run_process import RunProcess
from functions.sandbox.watching import watching

# Time for what follows a repair, such as its delete event, so that it delays no other sample.
_SETTLE_SECONDS = 0.05
_PATIENCE_SECONDS = 60
_NAMESPACE = "contest"
_SIDES = ("opmedic run", "the functions", "kopf", "the floor")


def failed_to_gone(quick: bool) -> Iterator[Row]:
    """Each side has an API server of its own, since `opmedic run` watches every namespace."""
    with contextlib.ExitStack() as stack:
        labs = [stack.enter_context(installed(audit=False)) for _ in _SIDES]
        run = stack.enter_context(labs[0].run_process())
        functions = stack.enter_context(labs[1].all_functions())
        stack.callback(_start_stand_in(labs[1], functions).kill)
        kopf = _start_kopf(labs[2])
        stack.callback(kopf.kill)
        stack.callback(_start_floor(labs[3]).kill)
        run.wait_settled()
        # kopf says nothing once it is ready, but it lists what it missed: hence a warm-up.
        rounds = (2, 1) if quick else (100, 10)
        samplers = [
            stack.enter_context(_stopwatch(side, lab.plane.client, sum(rounds)))
            for side, lab in zip(_SIDES, labs, strict=True)
        ]
        of_run, of_functions, of_kopf, of_floor = interleave(samplers, *rounds)

        what = "pod Failed to gone"
        yield timed_row(f"{what}, `opmedic run`", of_run, "kopf", of_kopf, most=1.5)
        yield timed_row(f"{what}, behind the stand-in", of_functions, "kopf", of_kopf, most=1.8)
        yield timed_row("the floor: its calls alone", of_floor, "kopf", of_kopf, most=None)
        if not quick:
            run.wait_for_sweeps()
        yield from _memory(run, functions, kopf)


def _memory(run: RunProcess, functions: dict[str, FunctionProcess], kopf: Child) -> Iterator[Row]:
    ours, theirs = resident.peak(run.pid), resident.peak(kopf.pid)
    yield Row(
        "memory of all functions, `opmedic run`",
        f"{ours:.1f} MiB",
        f"kopf: {theirs:.1f} MiB",
        ours / theirs,
        "≤ 90 MiB, ≤ 1.2x",
        ours <= min(90, 1.2 * theirs),
    )
    for target, function in functions.items():
        status = function.post(ping()).status
        require(status in (200, 204), f"{target} answered a tick with {status}")
    pids = [pid for each in functions.values() for pid in (each.pid, resident.worker_of(each))]
    whole, theirs = sum(map(resident.proportional, pids)), resident.proportional(kopf.pid)
    measure = f"the same as {len(functions)} function processes (PSS)"
    yield Row(measure, f"{whole:.1f} MiB", f"kopf: {theirs:.1f} MiB", whole / theirs)


def _start_stand_in(lab: Lab, functions: dict[str, FunctionProcess]) -> Child:
    plane = lab.plane
    settings, log = plane.folder / "stand-in.json", plane.folder / "stand-in.log"
    server = {"server": plane.url, "certificate": str(plane.certificate_file)}
    urls = {target: function.url for target, function in functions.items()}
    where = {"token": plane.admin_token, "urls": urls}
    settings.write_text(json.dumps(server | where))
    env = clean_environment(plane.folder) | {"PYTHONPATH": str(PEERS.parents[1])}
    child = Child([sys.executable, "-m", "benchmarks.stand_in", settings], env, log)
    child.wait_ready(lambda: "listening" in log.read_text())
    return child


def _start_kopf(lab: Lab) -> Child:
    command = [sys.executable, "-m", "kopf", "run", str(PEERS / "kopf_operator.py")]
    command += ["--standalone", "--quiet", "--all-namespaces"]
    env = clean_environment(lab.plane.folder) | {"KUBECONFIG": str(lab.peer_kubeconfig)}
    return Child(command, env, lab.plane.folder / "kopf.log")


def _start_floor(lab: Lab) -> Child:
    env = clean_environment(lab.plane.folder) | {"KUBECONFIG": str(lab.add_standalone_account())}
    return Child([sys.executable, PEERS / "floor.py"], env, lab.plane.folder / "floor.log")


@contextlib.contextmanager
def _stopwatch(side: str, client: AdminClient, samples: int) -> Iterator[Callable[[], float]]:
    """Both ends are read from one watch, so the write that fails the pod is not on the clock."""
    failed_at: dict[str, float] = {}
    spans: queue.Queue[float] = queue.Queue()

    def note(change: str, pod: Object) -> None:
        now, name = time.perf_counter(), pod["metadata"]["name"]
        if pod["status"]["phase"] == "Failed":
            failed_at.setdefault(name, now)
            if change == "DELETED":
                spans.put(now - failed_at[name])

    client.ensure_namespace(_NAMESPACE)
    # Staged beforehand, so that the events of a new catalog are over when the clock runs.
    pods = [new_catalog_pod(client, _NAMESPACE) for _ in range(samples)]
    with watching(client, "Pod", note, _NAMESPACE):
        yield lambda: _fail(side, pods.pop(), client, spans)


def _fail(side: str, pod: Object, client: AdminClient, spans: queue.Queue[float]) -> float:
    time.sleep(_SETTLE_SECONDS)
    client.patch_status(pod, SHUT_DOWN)
    try:
        seconds = spans.get(timeout=_PATIENCE_SECONDS)
    except queue.Empty:
        raise NotDone(f"{side} did not delete the Failed pod") from None
    time.sleep(_SETTLE_SECONDS)
    require_gone(client, pod)
    return seconds
