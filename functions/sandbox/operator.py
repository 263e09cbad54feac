"""The one builder of a healthy operator, for the tests, the benchmarks and the demo."""

from typing import Any, NamedTuple

from functions.sandbox import objects
from functions.sandbox.client import Object


class OperatorObjects(NamedTuple):
    subscription: Object
    plan: Object
    csv: Object
    deployment: Object
    replica_set: Object
    pod: Object


def operator_group(namespace: str = objects.NAMESPACE) -> Object:
    status = {"namespaces": [""], "lastUpdated": objects.LONG_AGO}
    version = "operators.coreos.com/v1"
    return objects.build(version, "OperatorGroup", "all", namespace, status=status)


def deployment_status(available: int = 1, since: str = objects.LONG_AGO) -> Object:
    counts = {"readyReplicas": available, "availableReplicas": available}
    condition = objects.condition("Available", str(bool(available)), lastTransitionTime=since)
    rollout = {"observedGeneration": 1, "replicas": 1, "updatedReplicas": 1}
    return {**rollout, **counts, "conditions": [condition]}


def installed_operator(
    package: str = "db",
    namespace: str = objects.NAMESPACE,
    version: str = "1.0.0",
    workload: str = "",
    since: str = objects.LONG_AGO,
    **overrides: Any,
) -> OperatorObjects:
    """Its namespace also needs an OperatorGroup and a catalog.

    An override has a part's name, and is merged before the parts that refer to it are made.
    """
    name, labels = workload or package, {"app": workload or package}
    container = {"name": "main", "image": "example.invalid/main"}
    pod_spec = {"containers": [container | {"resources": {"limits": {"memory": "128Mi"}}}]}
    template = {"metadata": {"labels": labels}, "spec": pod_spec}
    spec = {"replicas": 1, "selector": {"matchLabels": labels}, "template": template}
    csv_name = f"{package}.v{version}"

    def part(key: str, obj: Object) -> Object:
        return objects.merge(obj, overrides.get(key, {}))

    def of_apps(kind: str, name: str, metadata: Object, **rest: Object) -> Object:
        return objects.build("apps/v1", kind, name, None, metadata=metadata, spec=spec, **rest)

    subscription = part("subscription", objects.subscription(package, namespace))
    plan = part("plan", objects.install_plan(subscription, csv_name))
    subscription["status"] = objects.installed_status(plan, since)
    install = {
        "install": {"spec": {"deployments": [{"name": name, "spec": spec}]}},
        "installModes": [{"type": "AllNamespaces", "supported": True}],
    }
    csv = part("csv", objects.csv(csv_name, namespace, spec=install))
    marks = {"olm.owner": csv_name, "olm.owner.namespace": namespace}
    of_csv, status = objects.owned_by(csv) | {"labels": marks}, deployment_status(since=since)
    deployment = part("deployment", of_apps("Deployment", name, of_csv, status=status))
    of_deployment = objects.owned_by(deployment, controller=True)
    replica_set = part("replica_set", of_apps("ReplicaSet", f"{name}-1", of_deployment))
    of_set = objects.owned_by(replica_set, controller=True) | {"labels": labels}
    pod = part("pod", objects.pod(f"{name}-1-a", metadata=of_set, spec=pod_spec))
    return OperatorObjects(subscription, plan, csv, deployment, replica_set, pod)
