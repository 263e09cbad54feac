"""They need no OLM, but each state counts as a fault only after 5 or 10 minutes."""

import json
import threading
import time
from pathlib import Path

from functions.sandbox import objects
from functions.sandbox.crds import install_crds
from tests.real.cluster import images
from tests.real.olm.bundles import Bundle
from tests.real.olm.outages import Outage
from tests.real.olm.proofs import proofs

RBAC = "rbac.authorization.k8s.io/v1"
_PUSHING = threading.Lock()


def dead_watch(tenant):
    _hang(tenant, "no-watch")
    time.sleep(600)
    return Outage("unhandled-resource", "not-reconciled", [], "", None, None, proof=_works)


def lease_not_renewed(tenant):
    _hang(tenant, "no-renewal")
    time.sleep(330)
    return Outage("leaderless-operator", "lease-not-renewed", [], "", None, None, proof=_works)


def lease_not_renewed_by_a_stateful_set(tenant):
    _hang(tenant, "no-renewal", "StatefulSet")
    time.sleep(330)
    return Outage("leaderless-operator", "lease-not-renewed", [], "", None, None, proof=_works)


def api_came_later(tenant):
    pod = _deploy(tenant, "Deployment")
    tenant.wait(lambda: "no matches" in tenant.cluster.logs(pod), "it to miss its API")
    install_crds(tenant.client, [Bundle(tenant.namespace).crd])
    _add(tenant, "waiting")
    time.sleep(300)
    return Outage("missing-dependency", "api-came-later", [], "", None, None, proof=_works)


def _hang(tenant, file, kind="Deployment"):
    install_crds(tenant.client, [Bundle(tenant.namespace).crd])
    pod = _deploy(tenant, kind)
    _add(tenant, "first")
    _works(tenant)
    touch = ["python", "-c", f"open('/tmp/{file}', 'w')"]
    tenant.cluster.kubectl("exec", "-n", tenant.namespace, pod["metadata"]["name"], "--", *touch)
    time.sleep(10)  # for the round that it is in
    _add(tenant, "waiting")


def _add(tenant, name):
    instance = objects.build(
        f"{tenant.namespace}.example.com/v1", "Instance", name, tenant.namespace
    )
    tenant.cluster.kubectl("create", "-f-", stdin=json.dumps(instance))


def _works(tenant):
    def is_all_handled():
        kind = f"instances.{tenant.namespace}.example.com"
        listed = tenant.cluster.kubectl("get", kind, "-n", tenant.namespace, "-ojson").stdout
        return (items := json.loads(listed)["items"]) and all("status" in each for each in items)

    tenant.wait(is_all_handled, "every Instance to be handled")


def _deploy(tenant, kind):
    program = {"/sleeper.py": Path(__file__).with_name("sleeper.py")}
    with _PUSHING:
        image = tenant.cluster.push(
            "sleeper:1", *images.python(), program, cmd=["python", "-I", "/sleeper.py"]
        )
    verbs = ["get", "list", "watch", "update", "patch"]
    owned = {
        f"{tenant.namespace}.example.com": ["instances", "instances/status"],
        "coordination.k8s.io": ["leases"],
    }
    rules = [{"apiGroups": [g], "resources": each, "verbs": verbs} for g, each in owned.items()]
    subjects = [{"kind": "ServiceAccount", "name": "sleeper"}]
    tenant.create("v1", "ServiceAccount", "sleeper")
    tenant.create(RBAC, "Role", "sleeper", rules=rules)
    role = {"kind": "Role", "name": "sleeper"}
    tenant.create(RBAC, "RoleBinding", "sleeper", roleRef=role, subjects=subjects)
    tenant.create("coordination.k8s.io/v1", "Lease", "leader", spec={"leaseDurationSeconds": 15})
    container = {
        "name": "main",
        "image": image,
        "volumeMounts": [{"name": "t", "mountPath": "/tmp"}],
    }
    pod = {
        "serviceAccountName": "sleeper",
        "containers": [container],
        "volumes": [{"name": "t", "emptyDir": {}}],
    }
    labels = {"app": "sleeper"}
    template = {"metadata": {"labels": labels}, "spec": pod}
    spec = {"selector": {"matchLabels": labels}, "template": template}
    marked = {"labels": {"opmedic/operator": "true"}}
    tenant.create("apps/v1", kind, "sleeper", metadata=marked, spec=spec)
    return tenant.wait_for_pod_to_show("startedAt", "app=sleeper")


test_cures = proofs(
    (dead_watch, {}),
    (lease_not_renewed, {}),
    (lease_not_renewed_by_a_stateful_set, {}),
    (api_came_later, {}),
)
