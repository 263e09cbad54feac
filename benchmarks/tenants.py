"""A cluster of any size, made of namespaces that are all alike, and the ways to break one."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from benchmarks import products
from benchmarks.lab import Lab
from benchmarks.operators import add_operator_group, large_csv, large_plan, text
from benchmarks.workload import PLACED, SHUT_DOWN, add_catalog, add_node, fleshed_out
from functions.sandbox import objects
from functions.sandbox.client import AdminClient, Object, address
from functions.sandbox.loader import load
from functions.sandbox.operator import installed_operator

PODS = 20
_TENANTS_ON_A_NODE = 5
_CONFIG_MAPS = 4
_COPIED_CSVS = 2
_PLAN_KILOBYTES = 10


@dataclass(frozen=True)
class Bulk:
    pods: int = PODS
    csv_kilobytes: tuple[int, ...] = (500, *[60] * 10)  # in turn


USUAL, SMALL = Bulk(), Bulk(4, (20,))


@dataclass(frozen=True)
class Tenant:
    """One namespace, by the objects that can be broken."""

    catalog_pod: Object
    leader: Object
    lock: Object
    subscription: Object
    plan: Object
    csv: Object
    deployment: Object
    pod: Object


@dataclass(frozen=True)
class Fault:
    subject: Object

    def is_repaired(self, client: AdminClient) -> bool:
        now = client.find(*address(self.subject))
        if self.subject["kind"] != "Subscription":
            return now is None
        return now is not None and not now["status"].keys() & {"state", "currentCSV"}


def add_tenants(
    lab: Lab, numbers: range, half_from_helm: bool = False, bulk: Bulk = USUAL
) -> list[Tenant]:
    """Those of OLM."""
    client = lab.plane.client
    for number in numbers:
        if number < products.PRODUCTS:
            products.add_product(client, products.product_of(number))
        if number % _TENANTS_ON_A_NODE == 0:
            node = add_node(client, _node_of(number))
            client.patch_status(node, lab.kubelet.node_status)

    def add(number: int) -> Tenant | None:
        namespace = f"tenant-{number:04}"
        client.create(objects.namespace(namespace))
        if half_from_helm and number % 2 == 0:
            return _add_from_helm(client, number, namespace, bulk)
        return _add_from_olm(client, number, namespace, bulk)

    with ThreadPoolExecutor(4) as threads:
        return list(filter(None, threads.map(add, numbers)))


def kill_catalog_pod(client: AdminClient, tenant: Tenant) -> Fault:
    return Fault(client.patch_status(tenant.catalog_pod, SHUT_DOWN))


def kill_leader(client: AdminClient, tenant: Tenant) -> Fault:
    client.patch_status(tenant.leader, SHUT_DOWN)
    return Fault(tenant.lock)


def wedge_subscription(client: AdminClient, tenant: Tenant) -> Fault:
    for obj in (tenant.plan, tenant.csv, tenant.deployment):
        client.delete(obj)
    # As OLM leaves one that was recreated. Otherwise it would soon read as an uninstall.
    return Fault(client.patch_status(tenant.subscription, {"state": "UpgradePending"}))


def unresolved(subscription: Object) -> Object:
    """A status in which OLM blames that Subscription's channel."""
    name = subscription["metadata"]["name"]
    message = (
        f"constraints not satisfiable: no operators found in channel stable of package {name} in "
        f"the catalog referenced by subscription {name}, subscription {name} exists"
    )
    cause = {"reason": "ConstraintsNotSatisfiable", "message": message}
    return {"conditions": [objects.condition("ResolutionFailed", **cause)]}


def _add_from_olm(client: AdminClient, number: int, namespace: str, bulk: Bulk) -> Tenant:
    source = add_catalog(client, "catalog", namespace)
    catalog_pod = client.create(_scheduled(objects.catalog_pod(source, spec=PLACED), number))
    leader, lock = _add_application(client, number, namespace, bulk.pods - 2)
    add_operator_group(client, namespace)
    built = _operator(number, namespace, bulk)
    subscription, plan, csv, deployment, _, pod, *_ = _add_at_work(client, number, built)
    copied = {"labels": {"olm.copiedFrom": "global-operators"}}
    for n in range(_COPIED_CSVS):
        copy = objects.csv(f"global-{n}.v1.0.0", namespace, metadata=copied, status=None)
        client.create(objects.merge(copy, {"spec": {"description": text(2)}}))
    return Tenant(catalog_pod, leader, lock, subscription, plan, csv, deployment, pod)


def _add_from_helm(client: AdminClient, number: int, namespace: str, bulk: Bulk) -> None:
    _add_application(client, number, namespace, bulk.pods - 1)
    *_, deployment, replica_set, pod = _operator(number, namespace, bulk)
    product = products.product_of(number)
    deployment["metadata"] |= {
        "ownerReferences": [],
        "labels": {"app.kubernetes.io/managed-by": "Helm", "helm.sh/chart": f"{product}-1.0.0"},
        "annotations": {
            "meta.helm.sh/release-name": product,
            "meta.helm.sh/release-namespace": namespace,
        },
    }
    _add_at_work(client, number, [deployment, replica_set, pod])


def _operator(number: int, namespace: str, bulk: Bulk) -> list[Object]:
    """Its pod comes last."""
    product = products.product_of(number)
    name, kilobytes = f"{product}-operator", bulk.csv_kilobytes[number % len(bulk.csv_kilobytes)]
    *rest, pod = installed_operator(
        product,
        namespace,
        workload=name,
        plan=large_plan(product, _PLAN_KILOBYTES),
        csv=large_csv(products.apis_of(product), kilobytes),
        deployment={"spec": {"template": {"spec": {"serviceAccountName": name}}}},
    )
    return [*rest, _scheduled(pod, number)]


def _add_at_work(client: AdminClient, number: int, operator: list[Object]) -> list[Object]:
    return load(client, [*operator, *products.at_work(products.product_of(number), operator[-1])])


def _add_application(
    client: AdminClient, number: int, namespace: str, pods: int
) -> tuple[Object, Object]:
    """Returns its leader, and that one's lock."""
    replicas = (objects.replica(f"app-5d8f7c9b64-{n:05}", namespace) for n in range(pods))
    leader, *_ = [client.create(_scheduled(pod, number)) for pod in replicas]
    for n in range(_CONFIG_MAPS):
        client.create(objects.build("v1", "ConfigMap", f"app-{n}", namespace, data={"a": text(2)}))
    return leader, client.create(objects.lock(leader))


def _scheduled(pod: Object, number: int) -> Object:
    return objects.merge(fleshed_out(pod), {"spec": {"nodeName": _node_of(number)}})


def _node_of(number: int) -> str:
    return f"node-{number // _TENANTS_ON_A_NODE}"
