"""A cluster of any size, made of namespaces that are all alike, and the ways to break one."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

from benchmarks.operators import add_operator, add_operator_group, text
from benchmarks.workload import PLACED, SHUT_DOWN, add_catalog, add_node, fleshed_out
from functions.sandbox import objects
from functions.sandbox.client import AdminClient, Object, address

PODS = 20
_TENANTS_ON_A_NODE = 5
_CONFIG_MAPS = 4
_COPIED_CSVS = 2
_TEXT = text(2)
_CSV_KILOBYTES = (500, *[60] * 9)  # in turn
_PLAN_KILOBYTES = 10


@dataclass(frozen=True)
class Tenant:
    """One namespace, by the objects that can be broken."""

    catalog_pod: Object
    leader: Object
    lock: Object
    subscription: Object
    installation: list[Object]


@dataclass(frozen=True)
class Fault:
    subject: Object

    def is_repaired(self, client: AdminClient) -> bool:
        now = client.find(*address(self.subject))
        if self.subject["kind"] != "Subscription":
            return now is None
        return now is not None and not now["status"].keys() & {"state", "currentCSV"}


def add_tenants(client: AdminClient, numbers: range) -> list[Tenant]:
    with ThreadPoolExecutor(4) as threads:
        return list(threads.map(partial(_add_tenant, client), numbers))


def kill_catalog_pod(client: AdminClient, tenant: Tenant) -> Fault:
    return Fault(client.patch_status(tenant.catalog_pod, SHUT_DOWN))


def kill_leader(client: AdminClient, tenant: Tenant) -> Fault:
    client.patch_status(tenant.leader, SHUT_DOWN)
    return Fault(tenant.lock)


def wedge_subscription(client: AdminClient, tenant: Tenant) -> Fault:
    for obj in tenant.installation:
        client.delete(obj)
    return Fault(tenant.subscription)


def _add_tenant(client: AdminClient, number: int) -> Tenant:
    namespace, node = f"tenant-{number:04}", f"node-{number // _TENANTS_ON_A_NODE}"
    if number % _TENANTS_ON_A_NODE == 0:
        add_node(client, node)
    client.create(objects.namespace(namespace))

    source = add_catalog(client, "catalog", namespace)
    pods = [objects.catalog_pod(source, spec=PLACED)]
    pods += [objects.replica(f"app-5d8f7c9b64-{n:05}", namespace) for n in range(PODS - 1)]
    catalog_pod, leader, *_ = [
        client.create(objects.merge(fleshed_out(pod), {"spec": {"nodeName": node}})) for pod in pods
    ]
    for n in range(_CONFIG_MAPS):
        client.create(objects.build("v1", "ConfigMap", f"app-{n}", namespace, data={"a": _TEXT}))
    lock = client.create(objects.lock(leader))

    add_operator_group(client, namespace)
    csv_kilobytes = _CSV_KILOBYTES[number % len(_CSV_KILOBYTES)]
    operator = add_operator(client, "db", namespace, csv_kilobytes, _PLAN_KILOBYTES)
    copied = {"labels": {"olm.copiedFrom": "global-operators"}}
    for n in range(_COPIED_CSVS):
        copy = objects.csv(f"global-{n}.v1.0.0", namespace, metadata=copied, status=None)
        client.create(objects.merge(copy, {"spec": {"description": _TEXT}}))
    installation = [operator.plan, operator.csv, operator.deployment]
    return Tenant(catalog_pod, leader, lock, operator.subscription, installation)
