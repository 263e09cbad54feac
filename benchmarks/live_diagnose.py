"""`opmedic diagnose` of a large healthy cluster, beside kubectl and beside a tenth of it.

Half of its operators are from Helm. Each one's log and resources are read. kubectl gets the kinds
that opmedic lists, but for the operators' own. No audit log taxes either.
"""

from collections.abc import Iterator
from functools import partial

from benchmarks import tenants
from benchmarks.diagnose import diagnose, kubectl_get
from benchmarks.figures import Row, interleave, memory_row, require, timed_row
from benchmarks.lab import Lab


def rows(large: Lab, small: Lab, pods: int, quick: bool) -> Iterator[Row]:
    operators, peaks = pods // tenants.PODS, list[float]()

    def timed(lab: Lab, expected: int, *flags: str) -> float:
        run = diagnose("--kubeconfig", lab.plane.unaudited_kubeconfig, *flags)
        states = [operator["state"] for operator in run.report["operators"]]
        require(states == ["healthy"] * expected, f"{states.count('healthy')} are healthy")
        unchecked = [each for each in run.report["unchecked"] if each["cause"] != "off"]
        require(not unchecked, f"not checked: {unchecked[:3]}")
        peaks.append(run.peak)
        return run.seconds

    before = len(small.plane.requests())
    diagnose("--kubeconfig", small.plane.kubeconfig)
    kinds = _listed_kinds(small, before)
    samplers = [
        partial(timed, large, operators),
        partial(timed, large, operators, "--no-logs"),
        partial(timed, small, operators // 10),
        partial(kubectl_get, large.plane, large.plane.unaudited_kubeconfig, kinds),
    ]
    ours, no_logs, tenth, kubectl = interleave(samplers, 1 if quick else 3, warm_up=0)

    what = f"diagnose {operators:,} operators, {pods:,} pods"
    yield timed_row(f"{what}: time", ours, "kubectl get", kubectl, most=0.3)
    yield timed_row(f"{what}: with --no-logs", no_logs, "kubectl get", kubectl, most=None)
    yield timed_row(f"{what}: growth", ours, "a tenth", tenth, most=12)
    yield memory_row(f"{what}: memory", max(peaks), most=200)


def _listed_kinds(lab: Lab, since: int) -> str:
    """As kubectl spells them."""
    lists = [call for call in lab.plane.requests()[since:] if call.verb == "list"]
    kinds = {
        f"{call.resource}.{call.path.split('/')[2]}" if "/apis/" in call.path else call.resource
        for call in lists
        if call.code == 200 and ".example.invalid/" not in call.path
    }
    return ",".join(sorted(kinds))
