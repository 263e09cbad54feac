"""`opmedic diagnose -f` on one namespace in which no operator's image can be pulled.

Each has a Subscription, a plan, a CSV, a Deployment, a ReplicaSet, a pod and ten Events.
"""

import json
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks import products
from benchmarks.diagnose import diagnose
from benchmarks.figures import Row, interleave, require, timed_row
from functions.sandbox import objects
from functions.sandbox.client import Object
from functions.sandbox.operator import deployment_status, installed_operator, operator_group

NOT_FOUND = (
    "Failed to pull image: rpc error: code = NotFound desc = example.invalid/main: not found"
)


def many_faults(quick: bool) -> Iterator[Row]:
    many = 10 if quick else 300

    def cpu_seconds(file: Path, faults: int) -> float:
        run = diagnose("-f", file)
        codes = [each["code"] for each in run.report["findings"]]
        require(codes == ["image-not-found"] * faults, f"diagnose found {codes[:3]} and so on")
        return run.cpu_seconds

    with tempfile.TemporaryDirectory(prefix="opmedic-bench-") as scratch:
        sizes = many, many // 10
        samplers = [partial(cpu_seconds, write_dump(Path(scratch), n), n) for n in sizes]
        times, tenth = interleave(samplers, 1 if quick else 3, warm_up=0)
    measure = f"diagnose -f, {many} image-pull faults in one namespace: CPU time"
    yield timed_row(measure, times, f"{many // 10} of them", tenth, most=10)


def write_dump(folder: Path, faults: int) -> Path:
    connected = {"connectionState": {"lastObservedState": "READY"}}
    catalog = objects.catalog_source(status=connected)
    shared = [objects.namespace(objects.NAMESPACE), objects.node(), operator_group(), catalog]
    broken = (obj for number in range(faults) for obj in _not_pulled(f"app{number}"))
    items = [*shared, objects.catalog_pod(catalog), *broken]
    file = folder / f"{faults}.json"
    file.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": items}))
    return file


def _not_pulled(package: str) -> list[Object]:
    status = objects.pod_status("Pending")
    status["containerStatuses"][0]["state"] = {"waiting": {"reason": "ImagePullBackOff"}}
    operator = installed_operator(
        package,
        csv={"status": {"phase": "Installing", "reason": "InstallWaiting"}},
        deployment={"status": deployment_status(available=0)},
        pod={"status": status},
    )
    usual = (products.event(operator.pod, n, "Normal", "Pulling", "Pulling") for n in range(9))
    return [*operator, *usual, products.event(operator.pod, 9, "Warning", "Failed", NOT_FOUND)]
