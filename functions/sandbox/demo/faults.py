"""The failures. Each function here sets up a namespace, and returns the way to break it."""

from collections.abc import Callable
from dataclasses import dataclass

from functions.sandbox import objects
from functions.sandbox.client import Object, address
from functions.sandbox.controllers.leader import WANTS_LOCK
from functions.sandbox.demo.stage import FULL_NODE, INFRA, DemoCluster, on_node
from functions.sandbox.loader import load
from functions.sandbox.waiting import wait_until

_SHUT_DOWN = objects.pod_status("Failed", "Terminated")


@dataclass(frozen=True)
class Fault:
    namespace: str
    rule: str
    stuck: str
    strike: Callable[[], object]
    writes: list[str]  # the whole repair, as "verb resource"
    ending: Callable[[], str | None]  # says how it ended, once it has
    look_alikes: dict[str, Object]  # by description, as they were before the strike


def dead_catalog_pod(stage: DemoCluster, namespace: str) -> Fault:
    pod = serving_catalog(stage, "community", namespace)
    healthy = serving_catalog(stage, "certified", namespace)
    (other,) = load(stage.client, [objects.pod("backup", namespace, "Failed", "Terminated")])

    def ending() -> str | None:
        new = _running_pod(stage, namespace, "community")
        return f"OLM created {name_of(new)}, which is Running" if new else None

    return Fault(
        namespace,
        "dead-catalog-pod",
        f"catalog pod {name_of(pod)} is Failed, so nothing can install",
        lambda: stage.client.patch_status(pod, _SHUT_DOWN),
        ["delete pods"],
        ending,
        {"a healthy catalog pod": healthy, "a Failed pod of no catalog": other},
    )


def stale_leader_lock(stage: DemoCluster, namespace: str) -> Fault:
    def replicas(name: str) -> list[Object]:
        metadata = {"labels": {WANTS_LOCK: f"{name}-lock"}}
        pods = [objects.replica(f"{name}-{n}", namespace, metadata=metadata) for n in (1, 2)]
        return [objects.lock(pods[0], f"{name}-lock"), *pods]

    lock, leader, _ = load(stage.client, replicas("db-operator"))
    live_lock, *_ = load(stage.client, replicas("mq-operator"))
    driver = objects.pod("spark-driver", namespace, "Succeeded")
    settings = objects.lock(driver, "spark-conf", data={"spark.executor.instances": "2"})
    settings, _ = load(stage.client, [settings, driver])

    def ending() -> str | None:
        current = stage.client.find(*address(lock))
        holder = current and current["metadata"]["ownerReferences"][0]["name"]
        return f"{holder} took the lock and leads" if holder and holder != name_of(leader) else None

    return Fault(
        namespace,
        "stale-leader-lock",
        f"{name_of(leader)} is dead but holds the lock; its peer waits",
        lambda: stage.client.patch_status(leader, _SHUT_DOWN),
        ["delete configmaps", "delete pods"],
        ending,
        {"a live leader's lock": live_lock, "a finished pod's ConfigMap": settings},
    )


def wedged_subscription(stage: DemoCluster, namespace: str) -> Fault:
    client = stage.client

    def installed(package: str) -> list[Object]:
        subscription = objects.subscription(package, namespace)
        plan = objects.install_plan(subscription, f"{package}.v1.0.0")
        status = objects.installed_status(plan)
        return [
            subscription | {"status": status},
            plan,
            objects.csv(f"{package}.v1.0.0", namespace),
        ]

    serving_catalog(stage, "catalog", namespace)
    with stage.olm.paused:
        old = load(client, installed("db"))
        subscription, _plan, csv = installed("mq")
        _, planless = load(client, [csv, subscription])

    def recreate() -> None:
        with stage.olm.paused:
            for obj in old:
                client.delete(obj)
            client.create(objects.subscription("db", namespace, status=old[0]["status"]))

    return Fault(
        namespace,
        "wedged-subscription",
        "Subscription db inherited a status whose plan and CSV are gone",
        recreate,
        ["patch subscriptions/status"],
        lambda: _installation(stage, namespace, "db"),
        {"a healthy Subscription whose old plan is gone": planless},
    )


def evicted_forever(stage: DemoCluster, namespace: str) -> Fault:
    stage.client.ensure_namespace(namespace)

    def ending() -> str | None:
        held = [o for o in stage.outcomes(namespace) if o["outcome"] == "budget-exhausted"]
        if held and stage.client.find("Pod", held[-1]["name"], namespace):
            return f"{held[-1]['name']} stays: {held[-1]['reason']}"
        return None

    return Fault(
        namespace,
        "dead-catalog-pod",
        "a catalog is pinned to a full node, which evicts every new pod",
        lambda: stage.client.create(_catalog("pinned", namespace, FULL_NODE)),
        ["delete pods"] * 3,
        ending,
        {},
    )


def misplaced_catalog(stage: DemoCluster, namespace: str) -> Fault:
    serving_catalog(stage, "pinned", namespace)
    pinned = stage.client.get("CatalogSource", "pinned", namespace)

    def ending() -> str | None:
        pod = _running_pod(stage, namespace, "community")
        if not pod or not INFRA.items() <= pod["spec"]["nodeSelector"].items():
            return None
        return f"OLM created {name_of(pod)}, which runs on {pod['spec']['nodeName']}"

    return Fault(
        namespace,
        "catalog-placement",
        "the policy asks for infra nodes; a new catalog names none",
        lambda: stage.client.create(objects.catalog_source("community", namespace)),
        ["patch catalogsources"] * 2,  # the second gives up opmedic's claim to the fields
        ending,
        {"a catalog whose owner chose its node": pinned},
    )


def failed_unpack(stage: DemoCluster, namespace: str) -> Fault:
    serving_catalog(stage, "catalog", namespace)
    report = objects.build("v1", "ConfigMap", "nightly-report", namespace)
    with stage.kubelet.paused:  # or it would complete the Job before that has failed
        _, other_job = load(stage.client, [report, objects.unpack_job(report)])

    def subscribe() -> None:
        stage.kubelet.next_job_fails.add(namespace)
        stage.client.create(objects.subscription("db", namespace))

    return Fault(
        namespace,
        "failed-bundle-unpack",
        "the Job that unpacks db timed out, and OLM never tries again",
        subscribe,
        ["delete jobs", "patch subscriptions"],
        lambda: _installation(stage, namespace, "db"),
        {"a Failed Job that is not OLM's": other_job},
    )


def name_of(obj: Object) -> str:
    return str(obj["metadata"]["name"])


def _catalog(name: str, namespace: str, node: str = objects.NODE) -> Object:
    """With a nodeSelector of its own, which leaves the placement policy nothing to fill in."""
    placement = {"nodeSelector": on_node(node)}
    return objects.catalog_source(name, namespace, spec={"grpcPodConfig": placement})


def _running_pod(stage: DemoCluster, namespace: str, catalog: str) -> Object | None:
    pods = stage.client.list("Pod", namespace, f"olm.catalogSource={catalog}")
    return pods[0] if [pod["status"]["phase"] for pod in pods] == ["Running"] else None


def serving_catalog(stage: DemoCluster, name: str, namespace: str) -> Object:
    """Create the CatalogSource, and return its pod."""
    load(stage.client, [_catalog(name, namespace)])
    return wait_until(lambda: _running_pod(stage, namespace, name), "a catalog pod")


def _installation(stage: DemoCluster, namespace: str, package: str) -> str | None:
    status = stage.client.get("Subscription", package, namespace).get("status", {})
    plan, csv = status.get("installPlanRef", {}).get("name"), status.get("currentCSV")
    done = (
        csv
        and stage.client.find("InstallPlan", plan, namespace)
        and stage.client.find("ClusterServiceVersion", csv, namespace)
    )
    return f"OLM ran plan {plan} and installed {csv}" if done else None
