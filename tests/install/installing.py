"""Installs the manifests on a control plane where no Knative runs."""

from functions.sandbox import objects
from functions.sandbox.client import AdminClient, ApiError
from functions.sandbox.crds import read_crds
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


def apply(plane, folder):
    return plane.kubectl("apply", "--validate=strict", "-k", folder)


def install(plane, folder):
    """Apply, with the admission policies in force on return if the server has them."""
    if not has_admission_policies(plane):
        accepted = [obj for obj in render(folder) if "AdmissionPolicy" not in obj["kind"]]
        for obj in accepted:
            plane.client.apply(obj, manager="install")
        return
    apply(plane, folder)
    # The server loads policies a moment later. That on Subscriptions is the last one applied.
    probe = plane.client.create(objects.subscription("probe", "default"))
    binding = plane.client.get("ClusterRoleBinding", "opmedic-retry-bundle-unpack")
    client = client_of(plane, binding["subjects"][0]["name"])
    wait_until(lambda: _policy_refuses_a_label(client, probe), "the admission policies")
    client.close()
    plane.client.delete(probe)


def client_of(plane, account):
    return AdminClient(plane.url, plane.certificate_file, plane.token_for("opmedic", account))


def _policy_refuses_a_label(client, subscription):
    try:
        client.patch(subscription, {"metadata": {"labels": {"a": "b"}}}, dryRun="All")
    except ApiError as error:
        return "ValidatingAdmissionPolicy" in str(error)
    return False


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
