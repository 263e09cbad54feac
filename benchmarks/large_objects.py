"""Memory and calls on one cluster that has three sorts of very large objects at once.

They are ConfigMaps with long annotations, large plans, and failing Subscriptions with large CSVs.
Memory is read after their events and a sweep.
"""

import json
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from benchmarks import resident, tenants
from benchmarks.diagnose import diagnose
from benchmarks.figures import Row, memory_row, require
from benchmarks.lab import LOCK, Lab, installed
from benchmarks.operators import Operator, add_operator, add_operator_group, text
from benchmarks.workload import add_catalog
from functions.sandbox import objects
from functions.sandbox.client import AdminClient, Object
from functions.sandbox.events import object_event, ping
from functions.sandbox.function_process import FunctionProcess

_MOST_MIB = 128
_MOST_KB_FOR_A_POD = 100
_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
_HEARS_OF_SUBSCRIPTIONS = ("reset_subscription_status", "retry_bundle_unpack", "explain_operator")
Functions = dict[str, FunctionProcess]


def large_objects(quick: bool) -> Iterator[Row]:
    config_maps, plans, unresolved = (5, 2, 3) if quick else (500, 200, 30)
    with installed(audit=True) as lab:
        client = lab.plane.client
        finished_pod = _add_config_maps(client, config_maps)
        healthy = _add_plans(client, plans)
        failing = _add_unresolved(client, unresolved, "unresolved")
        fewer = _add_unresolved(client, unresolved // 3, "unresolved-too")

        with lab.all_functions() as functions:
            yield _calls_for(healthy.subscription, lab, functions)
            yield _bytes_for(finished_pod, functions[LOCK])
            yield _bytes_for_bursts(failing, fewer, functions)
            yield _repeated_lists(lab, functions)
            _post(functions["reset_subscription_status"], healthy.plan)
            for obj in (healthy.plan, failing[0].csv):
                _post(functions["explain_operator"], obj)
            peaks = {name: resident.peak(resident.worker_of(f)) for name, f in functions.items()}
        largest = max(peaks, key=peaks.__getitem__)
        yield memory_row("large objects: the largest worker", peaks[largest], _MOST_MIB, largest)

        with lab.run_process() as run:
            run.wait_settled()
            _touch(client, [obj for each in failing for obj in (each.subscription, each.csv)])
            _touch(client, [healthy.plan] * plans)
            if not quick:
                run.wait_for_sweeps()
            yield memory_row("large objects: `opmedic run`", resident.peak(run.pid), _MOST_MIB)
            yield _late_sweeps(run)

        diagnosed = diagnose("--kubeconfig", lab.plane.kubeconfig)
        stuck = sum(each["state"] == "stuck" for each in diagnosed.report["operators"])
        require(stuck == len(failing + fewer), f"diagnose calls {stuck} operators stuck")
        yield memory_row("large objects: `opmedic diagnose`", diagnosed.peak, _MOST_MIB)


def _post(function: FunctionProcess, obj: Object) -> None:
    status = function.post(object_event(obj)).status
    require(status == 204, f"{function.target} answered an event with {status}")


def _calls_for(subscription: Object, lab: Lab, functions: Functions) -> Row:
    for _ in range(2):  # outside a pod, the first also finds opmedic's namespace
        before = len(lab.plane.requests())
        for target in _HEARS_OF_SUBSCRIPTIONS:
            _post(functions[target], subscription)
    calls = len(lab.plane.requests()) - before
    return Row(
        "API calls for a healthy Subscription's event", str(calls), "", None, "≤ 2", calls <= 2
    )


def _bytes_for(pod: Object, function: FunctionProcess) -> Row:
    worker = resident.worker_of(function)
    _post(function, pod)  # the first also reads code
    before = resident.bytes_read(worker)
    _post(function, pod)
    kilobytes = (resident.bytes_read(worker) - before) / 1000
    require(kilobytes, "the worker's reads are not counted")
    measure, most = "large objects: read for a finished pod's event", _MOST_KB_FOR_A_POD
    return Row(measure, f"{kilobytes:.0f} kB", target=f"≤ {most} kB", met=kilobytes <= most)


def _bytes_for_bursts(many: list[Operator], few: list[Operator], functions: Functions) -> Row:
    """OLM marks all of a namespace's Subscriptions at once. Linear allows a fifth more."""
    hearing = [functions[target] for target in _HEARS_OF_SUBSCRIPTIONS]
    workers = [resident.worker_of(each) for each in hearing]

    def megabytes_for(operators: list[Operator]) -> float:
        before = sum(map(resident.bytes_read, workers))
        for operator in operators:
            for function in hearing:
                _post(function, operator.subscription)
        return (sum(map(resident.bytes_read, workers)) - before) / 1e6

    read, less = megabytes_for(many), megabytes_for(few)
    measure = f"large objects: read for {len(many)} failing Subscriptions' events"
    figures = f"{read:.0f} MB", f"{len(few)} of them: {less:.0f} MB", read / less
    return Row(measure, *figures, "linear", read / less <= 1.2 * len(many) / len(few))


def _touch(client: AdminClient, large: list[Object]) -> None:
    for number, obj in enumerate(large):
        client.patch(obj, {"metadata": {"annotations": {"touched": str(number)}}})


def _sweeps_of(process: FunctionProcess) -> list[Object]:
    lines = (json.loads(line) for line in process.log.splitlines() if line.startswith("{"))
    sweeps = [each for each in lines if each["message"] == "swept"]
    require(sweeps and not any(each["errors"] for each in sweeps), f"a sweep failed: {sweeps}")
    return sweeps


def _late_sweeps(run: FunctionProcess) -> Row:
    """All functions sweep at once there, and share one interpreter."""
    sweeps = _sweeps_of(run)
    late = [each["function"] for each in sweeps if not each["complete"]]
    who = f" ({', '.join(sorted(set(late)))})" if late else ""
    return Row("large objects: its sweeps out of time", f"{len(late)} of {len(sweeps)}{who}")


def _repeated_lists(lab: Lab, functions: Functions) -> Row:
    before = len(lab.plane.requests())
    for target, function in functions.items():
        require(function.post(ping()).status == 204, f"{target}'s sweep failed: {function.log}")
        require(all(each["complete"] for each in _sweeps_of(function)), f"{target} fell short")
    calls = [call for call in lab.plane.requests()[before:] if call.namespace == "unresolved"]
    lists = Counter((c.user, c.path, str(c.query)) for c in calls if c.verb == "list")
    require(lists, "no sweep looked closer at the Subscriptions")
    most = max(lists.values())
    measure = "large objects: a sweep's lists for its suspects"
    return Row(measure, f"each {most} time{'s' * (most > 1)}", target="once", met=most == 1)


def _add_config_maps(client: AdminClient, count: int) -> Object:
    """Returns a finished pod beside them."""
    client.ensure_namespace("settings")
    parts = {"metadata": {"annotations": {_LAST_APPLIED: text(200)}}, "data": {"a": "b"}}
    maps = (objects.build("v1", "ConfigMap", f"c{n}", "settings", **parts) for n in range(count))
    with ThreadPoolExecutor(3) as threads:
        require(all(threads.map(client.create, maps)), "a ConfigMap was not made")
    return client.create(objects.pod("job", "settings", "Succeeded"))


def _add_plans(client: AdminClient, count: int) -> Operator:
    """Each of a healthy operator. Returns one of those."""
    _add_namespace(client, "planned")

    def add(number: int) -> Operator:
        return add_operator(client, f"app-{number}", "planned", 20, 550)

    with ThreadPoolExecutor(3) as threads:
        return list(threads.map(add, range(count)))[-1]


def _add_unresolved(client: AdminClient, count: int, namespace: str) -> list[Operator]:
    _add_namespace(client, namespace)
    operators = [add_operator(client, f"app-{n}", namespace, 500, 10) for n in range(count)]
    status = tenants.unresolved(operators[0].subscription)
    return [
        replace(each, subscription=client.patch_status(each.subscription, status))
        for each in operators
    ]


def _add_namespace(client: AdminClient, name: str) -> None:
    client.ensure_namespace(name)
    add_operator_group(client, name)
    add_catalog(client, "catalog", name)
