"""One healthy operator from Helm. Break it with `world.changed`, or with `running` here."""

from tests.operator_stuck import world as w
from tests.operator_stuck.world import obj

WRITE = ["get", "list", "watch", "update", "patch"]


def released(release="db", chart="db-operator-1.2.0", namespace="shop"):
    """The marks that Helm and a usual chart leave."""
    labels = {
        "app.kubernetes.io/instance": release,
        "app.kubernetes.io/managed-by": "Helm",
        "helm.sh/chart": chart,
    }
    names = {"meta.helm.sh/release-name": release, "meta.helm.sh/release-namespace": namespace}
    return {"metadata": {"labels": labels, "annotations": names}}


def allow(verbs, group, *resources, **rest):
    return {"verbs": verbs, "apiGroups": [group], "resources": list(resources), **rest}


RECONCILES = allow(WRITE, "x.io", "dbs", "dbs/status")


def role(name, *rules, namespace="", **rest):
    return obj("Role" if namespace else "ClusterRole", name, namespace, rules=list(rules), **rest)


def binding(name, account=("shop", "db"), namespace="", role=None):
    """Of the role of the same name and scope, unless `role` is another (kind, name)."""
    kind, role_name = role or ("Role" if namespace else "ClusterRole", name)
    subject = {"kind": "ServiceAccount", "namespace": account[0], "name": account[1]}
    parts = {"subjects": [subject], "roleRef": {"kind": kind, "name": role_name}}
    return obj("RoleBinding" if namespace else "ClusterRoleBinding", name, namespace, **parts)


def template(**spec):
    return {"spec": {"template": {"spec": spec}}}


def workload(name="db", account=None, namespace="shop", **rest):
    """A Deployment whose pods have the label app=NAME."""
    runs_as = template(serviceAccountName=account or name)
    return w.merged(w.deployment(name, namespace, **runs_as), rest)


def pod(name="db", namespace="shop", **rest):
    return w.pod(f"{name}-1-a", namespace, ("ReplicaSet", f"{name}-1"), {"app": name}, **rest)


def parts():
    return {
        "namespace": obj("Namespace", "shop"),
        "crd": obj("CustomResourceDefinition", "dbs.x.io"),
        "role": role("db", RECONCILES, **released()),
        "binding": w.merged(binding("db"), released()),
        "deployment": workload(**released()),
        "replicas": obj("ReplicaSet", "db-1", owner=("Deployment", "db")),
        "pod": pod(),
    }


def running(*more, **patches):
    return w.changed(parts(), *more, **patches)
