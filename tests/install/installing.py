"""Installs the manifests on a control plane where no Knative runs."""

from functions.sandbox import objects
from functions.sandbox.client import AdminClient, AdminError
from functions.sandbox.crds import read_crds
from functions.sandbox.knative.services import apply_served
from functions.sandbox.loader import load
from functions.sandbox.waiting import wait_until
from manifests.rendering import ROOT

REAL_CRDS = ROOT.parent / "shared" / "crds"
KNATIVE_KINDS = {
    "Service": "serving.knative.dev",
    "Broker": "eventing.knative.dev",
    "Trigger": "eventing.knative.dev",
    "ApiServerSource": "sources.knative.dev",
    "PingSource": "sources.knative.dev",
}
MONITORING_KINDS = ("PodMonitor", "PrometheusRule")


def knative_crds():
    if (REAL_CRDS / "knative").is_dir():
        return read_crds(REAL_CRDS / "knative")
    return [_stand_in_crd(kind, group) for kind, group in KNATIVE_KINDS.items()]


def monitoring_crds():
    return [_stand_in_crd(kind, "monitoring.coreos.com") for kind in MONITORING_KINDS]


def has_admission_policies(plane):
    return plane.version >= (1, 30)


def install(plane, manifests):
    """Quicker than kubectl. The admission policies are in force on return, if there can be any."""
    apply_served(plane.client, manifests)
    if not has_admission_policies(plane):
        return
    # The server loads policies a moment later. That on Subscriptions is the last one applied.
    probe = plane.client.create(objects.subscription("probe", "default"))
    wait_until(lambda: _policy_refuses_a_label(plane), "the admission policies")
    plane.client.delete(probe)


def client_of(plane, account, namespace="opmedic"):
    return AdminClient(plane.url, plane.certificate_file, plane.token_for(namespace, account))


def is_admitted(write):
    try:
        write()
    except AdminError as error:
        # Only a policy's own message counts: not RBAC, nor an expression that failed to evaluate.
        if error.code != 403 or "denied request: opmedic may" not in str(error):
            raise
        return False
    return True


def may_delete_a_pod(plane, namespace, account, phase):
    client = client_of(plane, account, namespace)
    pod = objects.replica("target", "default", phase=phase)
    (pod,) = load(plane.client, [pod])
    try:
        return is_admitted(lambda: client.delete(pod))
    finally:
        plane.client.delete(pod)


def assert_only_a_dead_pod_may_go(plane, namespace, account):
    # The server loads policies a moment after they are stored.
    wait_until(lambda: not may_delete_a_pod(plane, namespace, account, "Running"), "a refusal")
    assert may_delete_a_pod(plane, namespace, account, "Failed")


def _policy_refuses_a_label(plane):
    anyone = ["--as=system:serviceaccount:opmedic:anyone", "--as-group=system:masters"]
    label = ["label", "subscription", "probe", "a=b", "--dry-run=server"]
    return "ValidatingAdmissionPolicy" in plane.kubectl(*anyone, *label, check=False).stderr


def _stand_in_crd(kind, group):
    plural = f"{kind.lower()}s"
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    spec = {
        "group": group,
        "scope": "Namespaced",
        "names": {"kind": kind, "plural": plural},
        "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
    }
    return objects.build(
        "apiextensions.k8s.io/v1", "CustomResourceDefinition", f"{plural}.{group}", None, spec=spec
    )
