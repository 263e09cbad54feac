"""Installs the manifests on a control plane where no Knative runs."""

from functions.sandbox import objects
from functions.sandbox.client import AdminClient
from functions.sandbox.crds import read_crds
from functions.sandbox.knative.services import apply_served
from functions.sandbox.waiting import wait_until
from tests.install.manifests import ROOT, render

REAL_CRDS = ROOT.parent / "shared" / "crds"
KNATIVE_KINDS = {
    "Service": "serving.knative.dev",
    "Broker": "eventing.knative.dev",
    "Trigger": "eventing.knative.dev",
    "ApiServerSource": "sources.knative.dev",
    "PingSource": "sources.knative.dev",
}


def knative_crds():
    if (REAL_CRDS / "knative").is_dir():
        return read_crds(REAL_CRDS / "knative")
    return [_stand_in_crd(kind, group) for kind, group in KNATIVE_KINDS.items()]


def has_admission_policies(plane):
    return plane.version >= (1, 30)


def install(plane, folder):
    """Quicker than kubectl. The admission policies are in force on return, if there can be any."""
    apply_served(plane.client, render(folder))
    if not has_admission_policies(plane):
        return
    # The server loads policies a moment later. That on Subscriptions is the last one applied.
    probe = plane.client.create(objects.subscription("probe", "default"))
    wait_until(lambda: _policy_refuses_a_label(plane), "the admission policies")
    plane.client.delete(probe)


def client_of(plane, account):
    return AdminClient(plane.url, plane.certificate_file, plane.token_for("opmedic", account))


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
