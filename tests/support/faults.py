"""Faults staged on the real API server.

The first three return the object whose event tells of the fault. Each `staged_` one returns a
`Staged`, which also has the writes that the repair must make.
"""

from dataclasses import dataclass, field

from functions.sandbox import objects
from functions.sandbox.client import address
from functions.sandbox.events import object_event, ping
from functions.sandbox.loader import creatable
from tests.faults.fleet import CATALOG, LOCK, PLACEMENT, SUBSCRIPTION, UNPACK, wait_out_grace


def dead_catalog_pod(cluster, name="catalog", namespace=objects.NAMESPACE, pod_name=None):
    source = cluster.find("CatalogSource", name, namespace)
    source = source or cluster.load(objects.catalog_source(name, namespace))[0]
    return cluster.create(objects.catalog_pod(source, pod_name, "Failed", "Evicted"))


def dead_leader(cluster, name="db", namespace=objects.NAMESPACE, lock_name=None):
    holder = objects.replica(name, namespace, "Failed", "Terminated")
    return cluster.load(holder, objects.lock(holder, lock_name or f"{name}-lock"))[0]


def wedged_subscription(cluster, name="db", namespace=objects.NAMESPACE, **status):
    plan = objects.install_plan(objects.subscription(name, namespace), f"{name}.v1.0.0")
    status = objects.installed_status(plan) | {"state": "UpgradePending"} | status
    return cluster.load(objects.subscription(name, namespace, status=status))[0]


# A function's target -> the fault that it repairs at once.
AT_ONCE = {
    "replace_catalog_pod": dead_catalog_pod,
    "release_leader_lock": dead_leader,
    "reset_subscription_status": wedged_subscription,
}


@dataclass(frozen=True)
class Staged:
    function: str
    event: object
    written: dict  # the object of the first write
    writes: list
    related: dict | None = None  # what the decision rests on, whether it exists or not
    needs_grace: bool = False
    harmless_to_lose: int = 0  # how many of the last writes
    settings: dict = field(default_factory=dict)

    def ripen(self, process):
        """Bring it to where the next event repairs it."""
        if self.needs_grace:
            assert process.post(self.event).status == 204
            wait_out_grace()
        return self

    def clear(self, cluster):
        """No OLM runs here to end a failure, so later ticks would find it again."""
        for obj in filter(None, [self.written, self.related]):
            cluster.delete(obj)

    def is_repaired_by(self, writes):
        return writes in (self.writes, self.writes[: len(self.writes) - self.harmless_to_lose])


def staged_dead_catalog_pod(cluster, namespace=objects.NAMESPACE):
    pod = dead_catalog_pod(cluster, namespace=namespace, pod_name="dead")
    return Staged(CATALOG, object_event(pod), pod, ["delete pods dead"])


def staged_stuck_catalog_pod(cluster, namespace=objects.NAMESPACE):
    source, node = objects.catalog_source(namespace=namespace), objects.node(namespace, False)
    terminating = {"metadata": {"deletionTimestamp": "set"}, "spec": {"nodeName": namespace}}
    _, node, pod = cluster.load(source, node, objects.catalog_pod(source, "stuck", **terminating))
    return Staged(CATALOG, object_event(pod), pod, ["delete pods stuck"], node, needs_grace=True)


def staged_dead_leader(cluster, namespace=objects.NAMESPACE):
    holder = dead_leader(cluster, "leader", namespace, lock_name="lock")
    lock = cluster.get("ConfigMap", "lock", namespace)
    writes = ["delete configmaps lock", "delete pods leader"]
    return Staged(LOCK, object_event(holder), lock, writes, holder, harmless_to_lose=1)


def staged_vanished_leader(cluster, namespace=objects.NAMESPACE):
    holder = objects.pod("leader", namespace)
    (lock,) = cluster.load(objects.lock(holder, "lock"))
    event = object_event(holder, "delete")
    return Staged(LOCK, event, lock, ["delete configmaps lock"], holder, needs_grace=True)


def staged_inherited_status(cluster, namespace=objects.NAMESPACE, installed="db.v1.0.0"):
    subscription = wedged_subscription(cluster, namespace=namespace, installedCSV=installed)
    writes, csv = ["patch subscriptions/status db"], objects.csv(namespace=namespace)
    waits = installed != csv["metadata"]["name"]
    return Staged(SUBSCRIPTION, object_event(subscription), subscription, writes, csv, waits)


def staged_wedged_upgrade(cluster, namespace=objects.NAMESPACE):
    return staged_inherited_status(cluster, namespace, installed="db.v0.9.0")


def staged_failed_unpack(cluster, namespace=objects.NAMESPACE):
    subscription = objects.subscription(namespace=namespace, status=objects.unpack_failed_status())
    return _unpack(cluster, namespace, "patch subscriptions db", subscription)


def staged_failed_unpack_plan(cluster, namespace=objects.NAMESPACE):
    """As OLM before 0.25 leaves it."""
    cause = {"reason": "InstallCheckFailed", "message": "Bundle unpacking failed"}
    subscription = objects.subscription(namespace=namespace)
    plan = objects.install_plan(
        subscription,
        phase="Failed",
        metadata={"name": "plan"},
        status={"conditions": [objects.condition("Installed", "False", **cause)]},
    )
    failure = {"conditions": [objects.condition("InstallPlanFailed", **cause)]}
    subscription["status"] = objects.installed_status(plan) | failure
    return _unpack(cluster, namespace, "delete installplans plan", subscription, plan)


def _unpack(cluster, namespace, second_write, subscription, *more):
    source = objects.catalog_source(namespace=namespace)
    config_map = objects.unpack_config_map(source, "unpack")
    job = objects.unpack_job(config_map)
    job, subscription, *_ = cluster.load(job, subscription, source, config_map, *more)
    writes = ["delete jobs unpack", second_write]
    return Staged(UNPACK, object_event(subscription), job, writes, subscription)


def staged_unplaced_catalog(cluster, namespace=objects.NAMESPACE):
    """The second patch hands the fields over. A sweep makes it if it is overdue."""
    (source,) = cluster.load(objects.catalog_source("unplaced", namespace))
    writes = ["patch catalogsources unplaced"] * 2
    return Staged(PLACEMENT, object_event(source), source, writes, harmless_to_lose=1)


def staged_restored_lock(cluster):
    holder = objects.pod("leader")
    restored = {"ownerReferences": None, "labels": {"velero.io/restore-name": "restore"}}
    (lock,) = cluster.load(objects.lock(holder, "db-lock", metadata=restored))
    return _switched_on("ownerless-leader-lock", LOCK, lock, "delete configmaps db-lock")


def staged_orphan_csv(cluster):
    unresolved = {
        "conditions": [objects.condition("ResolutionFailed")],
        "lastUpdated": objects.now(),
    }
    subscription, _ = cluster.load(objects.subscription(status=unresolved), objects.csv())
    return _switched_on("orphan-csv", SUBSCRIPTION, subscription, "patch subscriptions/status db")


def staged_missing_csv(cluster):
    subscription = objects.subscription()
    plan = objects.install_plan(subscription)
    subscription, _ = cluster.load(subscription | {"status": objects.installed_status(plan)}, plan)
    return _switched_on("missing-csv", SUBSCRIPTION, subscription, "patch subscriptions/status db")


def _switched_on(rule, function, written, write):
    settings = {"OPMEDIC_RULES": f"{rule}=repair"}
    return Staged(function, ping(), written, [write], needs_grace=True, settings=settings)


def recreate(cluster, obj, **overrides):
    """Put a new object under the same name."""
    cluster.delete(obj)
    twin = objects.merge(creatable(obj) | {"status": obj.get("status")}, overrides)
    return cluster.create(twin)


def is_untouched(cluster, obj):
    now = cluster.find(*address(obj))
    return bool(now) and now["metadata"]["resourceVersion"] == obj["metadata"]["resourceVersion"]


ONE_FOR_EACH_FUNCTION = [
    staged_dead_catalog_pod,
    staged_dead_leader,
    staged_inherited_status,
    staged_failed_unpack,
    staged_unplaced_catalog,
]
MULTI_WRITE = [
    staged_dead_leader,
    staged_failed_unpack,
    staged_failed_unpack_plan,
    staged_unplaced_catalog,
]
EVERY_REPAIR = [
    *ONE_FOR_EACH_FUNCTION,
    *(
        staged_stuck_catalog_pod,
        staged_vanished_leader,
        staged_wedged_upgrade,
        staged_failed_unpack_plan,
    ),
    *(staged_restored_lock, staged_orphan_csv, staged_missing_csv),
]
