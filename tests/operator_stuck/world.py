"""One healthy operator of each OLM, and the means to break them."""

from datetime import timedelta

from functions.core.model.face import timestamp
from functions.sandbox.operator import installed_operator
from tests.support.table import ALL_RULES, KINDS, NOW, table_test


def ago(minutes):
    return timestamp(NOW - timedelta(minutes=minutes))


OLD, NEW = ago(120), ago(0.3)


def merged(base, patch):
    """As a JSON merge patch."""
    if not isinstance(patch, dict) or not isinstance(base, dict):
        return patch
    both = base | {key: merged(base.get(key), value) for key, value in patch.items()}
    return {key: value for key, value in both.items() if value is not None}


def obj(kind, name, namespace="shop", owner=None, labels=None, created=OLD, **rest):
    metadata = {"name": name, "uid": f"uid-{name}", "creationTimestamp": created}
    metadata["labels"] = labels or {}
    if KINDS[kind].namespaced:
        metadata["namespace"] = namespace
    if owner:
        reference = {"apiVersion": KINDS[owner[0]].api_version, "kind": owner[0], "name": owner[1]}
        metadata["ownerReferences"] = [reference | {"uid": f"uid-{owner[1]}"}]
    return merged({"apiVersion": KINDS[kind].api_version, "kind": kind, "metadata": metadata}, rest)


def condition(type_, reason="", message="", status="True", since=OLD):
    words = {"reason": reason, "message": message}
    return {"type": type_, "status": status, "lastTransitionTime": since, **words}


def shows(*conditions, **status):
    return {"status": {"conditions": list(conditions), **status}}


def born(time):
    return {"metadata": {"creationTimestamp": time}}


def warning(kind, name, reason, message, namespace="shop"):
    about = {"kind": kind, "name": name}
    return obj(
        "Event", f"{name}.1", namespace, involvedObject=about, reason=reason, message=message
    )


def built(part, name, namespace, owner=None, labels=None, package="db"):
    """A part of the healthy operator under another name, with the uid and age that rows expect."""
    source = {"spec": {"source": "main", "sourceNamespace": "olm"}}
    parts = installed_operator(package, namespace, "1", since=OLD, subscription=source)
    whole = getattr(parts, part)
    metadata = obj(whole["kind"], name, namespace, owner, labels)["metadata"]
    return whole | {
        "metadata": metadata | {"annotations": whole["metadata"].get("annotations", {})}
    }


def subscription(name="db", namespace="shop", **rest):
    status = shows(condition("CatalogSourcesUnhealthy", status="False"))
    return merged(built("subscription", name, namespace, package=name) | status, rest)


def csv(name="db.v1", namespace="shop", **rest):
    spec = {
        "version": "1.0.0",
        "installModes": [{"type": "OwnNamespace", "supported": True}],
        "customresourcedefinitions": {
            "owned": [{"name": "dbs.x.io", "kind": "Db", "version": "v1"}]
        },
    }
    return merged(merged(built("csv", name, namespace), {"spec": spec}), rest)


def pod(name="db-1-a", namespace="shop", owner=("ReplicaSet", "db-1"), labels=None, **rest):
    whole = built("pod", name, namespace, owner, labels or {"app": "db"})
    return merged(merged(whole, {"spec": {"nodeName": "node"}} | shows(condition("Ready"))), rest)


def catalog_pod(name="main-a", label="main", **rest):
    return pod(name, "olm", ("CatalogSource", "main"), {"olm.catalogSource": label}, **rest)


def deployment(name="db", namespace="shop", labels=None, **rest):
    return merged(built("deployment", name, namespace, None, labels, package=name), rest)


def unready(state, restarts=0, last=None, since=OLD, phase="Running"):
    container = {"name": "main", "state": state, "restartCount": restarts, "lastState": last or {}}
    status = shows(condition("Ready", status="False", since=since), phase=phase)
    return merged(status, {"status": {"containerStatuses": [container]}}) | born(since)


def waiting(reason, message="", **rest):
    return unready({"waiting": {"reason": reason, "message": message}}, **rest)


def phase(name, reason="", message="", **status):
    return {"status": {"phase": name, "reason": reason, "message": message, **status}}


def installed(name="db.v1"):
    names = {"installedCSV": name, "currentCSV": name, "installPlanRef": {"name": "plan"}}
    return {"state": "AtLatestKnown", **names}


def classic(namespace="shop"):
    targets = {"spec": {"targetNamespaces": [namespace]}, "status": {"namespaces": [namespace]}}
    plan = {"clusterServiceVersionNames": ["db.v1"], "approved": True}
    ready = {"connectionState": {"lastObservedState": "READY", "lastConnect": OLD}}
    source = {"sourceType": "grpc", "image": "x.io/index"}
    return {
        "namespace": obj("Namespace", namespace),
        "group": obj("OperatorGroup", "group", namespace, **targets),
        "catalog": obj("CatalogSource", "main", "olm", spec=source, status=ready),
        "catalog_pod": catalog_pod(),
        "sub": subscription("db", namespace, status=installed()),
        "plan": obj("InstallPlan", "plan", namespace, spec=plan, status={"phase": "Complete"}),
        "csv": csv("db.v1", namespace),
        "deployment": deployment("db", namespace, {"olm.owner": "db.v1"}),
        "replicas": obj("ReplicaSet", "db-1", namespace, ("Deployment", "db")),
        "pod": pod(namespace=namespace),
    }


def extension():
    good = condition("Progressing", "Succeeded") | {"observedGeneration": 1}
    spec = {"namespace": "shop", "source": {"catalog": {"packageName": "db"}}}
    status = shows(good, condition("Installed"), install={"bundle": {"version": "1.0.0"}})
    return {
        "extension": obj("ClusterExtension", "db", spec=spec, **status),
        "catalog": obj("ClusterCatalog", "main", **shows(good, condition("Serving"))),
        "deployment": deployment(labels={"olm.operatorframework.io/owner-name": "db"}),
        "pod": pod(),
    }


def changed(parts, *more, **patches):
    """A patch of None removes that part."""
    kept = (merged(part, patches.get(name, {})) for name, part in parts.items())
    return [*filter(None, kept), *more]


def running(*more, **patches):
    return changed(classic(), *more, **patches)


def fresh(*more, sub=None, **patches):
    """OLM has installed nothing for the Subscription."""
    gone = dict.fromkeys(["plan", "csv", "deployment", "replicas", "pod"])
    blank = merged({"status": {}}, sub or {})
    blank["status"] = dict.fromkeys(installed()) | blank["status"]
    return running(*more, sub=blank, **gone | patches)


def planned(plan, *more, sub=None, **patches):
    """Its first plan has not made the CSV."""
    pending = {"state": "UpgradePending", "currentCSV": "db.v1", "installPlanRef": {"name": "plan"}}
    return fresh(*more, sub=merged({"status": pending}, sub or {}), plan=plan, **patches)


UNAVAILABLE = shows(condition("Available", status="False"), availableReplicas=0)


def down(pod, *more, **patches):
    parts = {"csv": phase("Installing", "InstallWaiting"), "deployment": UNAVAILABLE, "pod": pod}
    return running(*more, **parts | patches)


def table(rows):
    return table_test(rows, ALL_RULES)


def on(rule, name, may_pass=False):
    return f"{rule} on {name}{' after grace' if may_pass else ''}: no write"
