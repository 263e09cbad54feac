"""Small builders of the objects that opmedic looks at.

Each takes overrides by top-level key, merged as a merge patch would be (None removes a key):
`pod("a", metadata={"labels": {"app": "a"}})`. Each has a made-up uid, so that built objects can
refer to each other; `loader.load` relinks those.
"""

import json
import uuid
from datetime import UTC, datetime
from typing import Any

from functions.sandbox.client import OLM, Object

NAMESPACE = "operators"
NODE = "worker-1"
LONG_AGO = "2024-03-01T09:00:00Z"


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def merge(base: Object, overrides: Object) -> Object:
    merged = dict(base)
    for key, value in overrides.items():
        if value is None:
            merged.pop(key, None)
        elif isinstance(value, dict):
            merged[key] = merge(merged.get(key) or {}, value)
        else:
            merged[key] = value
    return merged


def build(api_version: str, kind: str, name: str, namespace: str | None, **parts: Any) -> Object:
    metadata = {"name": name, "namespace": namespace, "uid": str(uuid.uuid4())}
    identity = {"apiVersion": api_version, "kind": kind, "metadata": merge({}, metadata)}
    return merge(identity, parts)


def reference(obj: Object) -> Object:
    identity = {key: obj["metadata"][key] for key in ("name", "uid")}
    return {"apiVersion": obj["apiVersion"], "kind": obj["kind"], **identity}


def owned_by(owner: Object, **flags: bool) -> Object:
    """Metadata that puts an object beside its owner."""
    references = [reference(owner) | flags]
    return {"namespace": owner["metadata"]["namespace"], "ownerReferences": references}


def condition(type_: str, status: str = "True", **fields: str) -> Object:
    return {"type": type_, "status": status, "lastTransitionTime": LONG_AGO, **fields}


def has_condition(obj: Object, type_: str) -> bool:
    conditions = obj.get("status", {}).get("conditions", [])
    return any((c["type"], c["status"]) == (type_, "True") for c in conditions)


def namespace(name: str, **overrides: Any) -> Object:
    return build("v1", "Namespace", name, None, **overrides)


def node(name: str = NODE, ready: bool = True, arch: str = "amd64", **overrides: Any) -> Object:
    labels = {"kubernetes.io/os": "linux", "kubernetes.io/arch": arch}
    status = {"conditions": [condition("Ready", "True" if ready else "Unknown")]}
    base = build("v1", "Node", name, None, metadata={"labels": labels}, status=status)
    return merge(base, overrides)


def pod_status(phase: str = "Running", reason: str | None = None) -> Object:
    """As a kubelet would report it. It also serves as a patch over any earlier status."""
    running = phase == "Running"
    state = {
        "Pending": {"waiting": {"reason": "ContainerCreating"}},
        "Running": {"running": {"startedAt": LONG_AGO}},
    }.get(phase, {"terminated": {"exitCode": 0 if phase == "Succeeded" else 137}})
    container = {"name": "main", "image": "example.invalid/main", "imageID": "", "restartCount": 0}
    return {
        "phase": phase,
        "reason": reason,
        "conditions": [condition("Ready", str(running))],
        "containerStatuses": [{**container, "ready": running, "state": state}],
    }


def pod(
    name: str = "db-operator-x7k2p",
    namespace: str = NAMESPACE,
    phase: str = "Running",
    reason: str | None = None,
    **overrides: Any,
) -> Object:
    spec = {"nodeName": NODE, "containers": [{"name": "main", "image": "example.invalid/main"}]}
    base = build("v1", "Pod", name, namespace, spec=spec, status=pod_status(phase, reason))
    return merge(base, overrides)


def replica(*args: Any, metadata: Object | None = None, **overrides: Any) -> Object:
    """A `pod` that a ReplicaSet owns."""
    owner = reference(build("apps/v1", "ReplicaSet", "replicas", None)) | {"controller": True}
    return pod(
        *args,
        metadata={"ownerReferences": [owner], **(metadata or {})},
        **overrides,
    )


def catalog_source(name: str = "catalog", namespace: str = NAMESPACE, **overrides: Any) -> Object:
    spec = {"sourceType": "grpc", "image": "example.invalid/catalog:latest"}
    return merge(build(OLM, "CatalogSource", name, namespace, spec=spec), overrides)


def catalog_pod(
    source: Object,
    name: str | None = None,
    phase: str = "Running",
    reason: str | None = None,
    **overrides: Any,
) -> Object:
    source_name = source["metadata"]["name"]
    name = name or f"{source_name}-{uuid.uuid4().hex[:5]}"
    metadata = {**owned_by(source, controller=False), "labels": {"olm.catalogSource": source_name}}
    return merge(pod(name, phase=phase, reason=reason, metadata=metadata), overrides)


def lock(holder: Object, name: str = "db-operator-lock", **overrides: Any) -> Object:
    return merge(build("v1", "ConfigMap", name, None, metadata=owned_by(holder)), overrides)


def subscription(
    name: str = "db", namespace: str = NAMESPACE, source: str = "catalog", **overrides: Any
) -> Object:
    spec = {"name": name, "channel": "stable", "source": source, "sourceNamespace": namespace}
    return merge(build(OLM, "Subscription", name, namespace, spec=spec), overrides)


def installed_status(plan: Object, since: str = LONG_AGO) -> Object:
    """A Subscription's status once the plan has run. Without plan and CSV, it is a wedge."""
    (csv_name,) = plan["spec"]["clusterServiceVersionNames"]
    return {
        "state": "AtLatestKnown",
        "currentCSV": csv_name,
        "installedCSV": csv_name,
        "installPlanRef": {**reference(plan), "namespace": plan["metadata"]["namespace"]},
        "conditions": [condition("CatalogSourcesUnhealthy", "False", lastTransitionTime=since)],
        "lastUpdated": since,
    }


def install_plan(
    owner: Object, csv_name: str = "db.v1.0.0", phase: str = "Complete", **overrides: Any
) -> Object:
    spec = {"approval": "Automatic", "approved": True, "clusterServiceVersionNames": [csv_name]}
    base = build(OLM, "InstallPlan", f"install-{uuid.uuid4().hex[:5]}", None, spec=spec)
    parts = {"metadata": owned_by(owner), "status": {"phase": phase, "catalogSources": []}}
    return merge(merge(base, parts), overrides)


def csv(
    name: str = "db.v1.0.0", namespace: str = NAMESPACE, phase: str = "Succeeded", **overrides: Any
) -> Object:
    package, _, version = name.partition(".v")
    properties = [{"type": "olm.package", "value": {"packageName": package, "version": version}}]
    annotations = {"operatorframework.io/properties": json.dumps({"properties": properties})}
    spec = {"displayName": package, "version": version, "install": {"strategy": "deployment"}}
    base = build(OLM, "ClusterServiceVersion", name, namespace, spec=spec, status={"phase": phase})
    return merge(merge(base, {"metadata": {"annotations": annotations}}), overrides)


def unpack_config_map(source: Object, name: str = "unpack-db", **overrides: Any) -> Object:
    metadata = {**owned_by(source, controller=False), "labels": {"olm.managed": "true"}}
    return merge(build("v1", "ConfigMap", name, None, metadata=metadata), overrides)


def job_status(failed: bool) -> Object:
    """Of a Job that has ended."""
    if failed:
        cause = {"reason": "DeadlineExceeded", "message": "Job was active longer than its deadline"}
        conditions = [condition("FailureTarget", **cause), condition("Failed", **cause)]
        return {"startTime": LONG_AGO, "conditions": conditions}
    conditions = [condition("SuccessCriteriaMet"), condition("Complete")]
    return {
        "startTime": LONG_AGO,
        "completionTime": now(),
        "succeeded": 1,
        "conditions": conditions,
    }


def unpack_job(config_map: Object, failed: bool = True, **overrides: Any) -> Object:
    container = {"name": "extract", "image": "example.invalid/opm"}
    spec = {"template": {"spec": {"restartPolicy": "Never", "containers": [container]}}}
    parts = {
        "metadata": owned_by(config_map, controller=False),
        "status": job_status(failed=True) if failed else None,
    }
    base = build("batch/v1", "Job", config_map["metadata"]["name"], None, spec=spec, **parts)
    return merge(base, overrides)


def unpack_failed_status() -> Object:
    """A Subscription's status, from OLM 0.25 on, once its unpack Job has failed."""
    message = "bundle unpacking failed. Reason: DeadlineExceeded"
    failure = {"type": "BundleUnpackFailed", "status": "True", "reason": "BundleUnpackFailed"}
    return {"conditions": [{**failure, "message": message}], "lastUpdated": now()}
