"""`opmedic diagnose` over 80 ms and 20 Mbit/s, beside one `kubectl get` of OLM's usual kinds.

Five operators are broken, each in another way. kubectl has its discovery cached.
"""

from collections.abc import Iterator
from functools import partial
from urllib.parse import urlsplit

from benchmarks import products, tenants
from benchmarks.diagnose import diagnose, kubectl_get
from benchmarks.figures import Row, interleave, require, timed_row
from benchmarks.lab import Lab, installed
from benchmarks.link import Link
from benchmarks.many_faults import NOT_FOUND
from functions.sandbox import objects
from functions.sandbox.child import LOOPBACK
from functions.sandbox.client import Object
from functions.sandbox.operator import deployment_status

ROUND_TRIP, MEGABITS = 0.08, 20
KINDS = (
    "subscriptions.operators.coreos.com,installplans,clusterserviceversions,catalogsources,"
    "operatorgroups,deployments,pods,events"
)
CAUSES = [
    "dead-catalog-pod",
    "failing-operator-pod",
    "failing-operator-pod",
    "missing-permission",
    "unresolvable-subscription",
]


def far_diagnose(quick: bool) -> Iterator[Row]:
    yield from _measure(tenants.USUAL, quick)
    if not quick:  # here kubectl has little to read, and waits mostly for round trips
        yield from _measure(tenants.SMALL, quick)


def _measure(bulk: tenants.Bulk, quick: bool) -> Iterator[Row]:
    size = 6 if quick else 40
    with (
        installed(audit=False) as lab,
        Link(ROUND_TRIP, MEGABITS).to(urlsplit(lab.plane.url).port or 0) as link,
    ):
        break_five(lab, tenants.add_tenants(lab, range(size), bulk=bulk))
        kubeconfig = lab.plane.write_kubeconfig(server=f"https://{LOOPBACK}:{link.port}")
        megabytes: dict[str, float] = {}

        def ours() -> float:
            run = diagnose("--kubeconfig", kubeconfig)
            causes = sorted(each["rule"] for each in run.report["findings"])
            states = [each["state"] for each in run.report["operators"]]
            require(causes == CAUSES, f"diagnose found {causes}")
            require(states.count("healthy") == size - 5, f"diagnose says {states}")
            require(not run.report["unchecked"], f"not checked: {run.report['unchecked']}")
            return run.seconds

        def counted(who: str) -> float:
            before = link.bytes_down
            seconds = ours() if who == "opmedic" else kubectl_get(lab.plane, kubeconfig, KINDS)
            megabytes[who] = (link.bytes_down - before) / 1e6
            return seconds

        samplers = [partial(counted, "opmedic"), partial(counted, "kubectl")]
        times, theirs = interleave(samplers, *((1, 0) if quick else (9, 1)))

    what = f"diagnose {size} operators, 5 broken, {size * bulk.pods} pods, over a far link"
    yield timed_row(f"{what}: time", times, "kubectl get", theirs, most=1)
    read, they_read = megabytes["opmedic"], megabytes["kubectl"]
    yield Row(
        f"{what}: read", f"{read:.1f} MB", f"kubectl get: {they_read:.1f} MB", read / they_read
    )


def break_five(lab: Lab, all_of_them: list[tenants.Tenant]) -> None:
    client, step = lab.plane.client, len(all_of_them) // 5
    catalog, pulling, crashing, refused, unresolved = all_of_them[::step][:5]

    tenants.kill_catalog_pod(client, catalog)

    _take_down(lab, pulling, {"state": {"waiting": {"reason": "ImagePullBackOff"}}})
    client.create(products.event(pulling.pod, 100, "Warning", "Failed", NOT_FOUND))

    ended = {"exitCode": 1, "startedAt": objects.now(), "finishedAt": objects.now()}
    looping = {"state": {"waiting": {"reason": "CrashLoopBackOff"}}, "restartCount": 12}
    _take_down(lab, crashing, looping | {"lastState": {"terminated": ended}})
    lab.kubelet.errors[_home(crashing)] = "WATCH_NAMESPACE must be set"

    user = f"system:serviceaccount:{_home(refused)}:{refused.deployment['metadata']['name']}"
    lab.kubelet.errors[_home(refused)] = (
        f'secrets is forbidden: User "{user}" cannot list resource "secrets" in API group "" at '
        "the cluster scope"
    )

    client.patch_status(unresolved.subscription, tenants.unresolved(unresolved.subscription))


def _take_down(lab: Lab, tenant: tenants.Tenant, container: Object) -> None:
    client, status = lab.plane.client, objects.pod_status("Pending")
    status["containerStatuses"][0] |= container
    client.patch_status(tenant.pod, status | {"phase": "Running"})
    client.patch_status(tenant.deployment, deployment_status(available=0))
    client.patch_status(tenant.csv, {"phase": "Installing", "reason": "InstallWaiting"})


def _home(tenant: tenants.Tenant) -> str:
    return str(tenant.pod["metadata"]["namespace"])
