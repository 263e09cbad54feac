"""What the API server lets opmedic's accounts write, whatever the code asks."""

import base64
import copy
import functools
import http.server
import json
import ssl
import threading

import pytest

from functions.sandbox import objects as o
from functions.sandbox.client import address
from functions.sandbox.credentials import write_key_pair
from functions.sandbox.loader import load
from functions.sandbox.waiting import wait_until
from tests.install.installing import client_of, has_admission_policies, install, is_admitted
from tests.install.manifests import KNATIVE, render

SOURCE = o.catalog_source()
HOLDER = o.pod(phase="Failed")
SUBSCRIPTION = o.subscription()
UNPACKED = o.unpack_config_map(SOURCE)
RUNNING = o.pod_status()["containerStatuses"]
HELPER = {"name": "helper", "image": "example.invalid/helper"}
HELPER_RUNNING = [{**RUNNING[0], "name": "helper"}]
TERMINATING = {"deletionTimestamp": o.LONG_AGO}
RESTORED = {"ownerReferences": None, "labels": {"velero.io/restore-name": "nightly"}}
LEASED = {"annotations": {"control-plane.alpha.kubernetes.io/leader": "{}"}}
LABELLED, ANNOTATED = {"labels": {"step": "build"}}, {"annotations": {"result": "passed"}}
ALLOWED, REFUSED = True, False


def finished_pod_of(api_version, kind):
    owner = {"apiVersion": api_version, "kind": kind, "name": "o", "uid": "1", "controller": True}
    return o.pod(phase="Succeeded", metadata={"ownerReferences": [owner]})


DELETES = {
    "replace-catalog-pod": {
        "failed catalog pod": (ALLOWED, o.catalog_pod(SOURCE, phase="Failed")),
        "terminating catalog pod": (ALLOWED, o.catalog_pod(SOURCE, metadata=TERMINATING)),
        "running catalog pod": (REFUSED, o.catalog_pod(SOURCE)),
        "terminating pod with only the label": (
            REFUSED,
            o.catalog_pod(SOURCE, metadata={**TERMINATING, "ownerReferences": None}),
        ),
        "terminating pod with only the owner": (
            REFUSED,
            o.catalog_pod(SOURCE, metadata={**TERMINATING, "labels": None}),
        ),
    },
    "release-leader-lock": {
        "one-off pod": (REFUSED, o.pod(phase="Succeeded")),
        "evicted pod": (ALLOWED, o.replica(phase="Failed", status={"containerStatuses": None})),
        "pod of a ReplicaSet": (ALLOWED, finished_pod_of("apps/v1", "ReplicaSet")),
        "pod of a StatefulSet": (REFUSED, finished_pod_of("apps/v1", "StatefulSet")),
        "pod of a DaemonSet": (ALLOWED, finished_pod_of("apps/v1", "DaemonSet")),
        "pod of a Job": (REFUSED, finished_pod_of("batch/v1", "Job")),
        "pod of another group's kind": (REFUSED, finished_pod_of("a.io/v1", "ReplicaSet")),
        "running pod": (REFUSED, o.replica()),
        "new pod": (REFUSED, o.replica(status=None)),
        "pod on a lost node": (REFUSED, o.replica(phase="Unknown")),
        "terminating pod": (REFUSED, o.replica(metadata=TERMINATING)),
        "failed pod that runs": (
            REFUSED,
            o.replica(phase="Failed", status={"containerStatuses": RUNNING}),
        ),
        "failed pod whose sidecar runs": (
            REFUSED,
            o.replica(
                phase="Failed",
                spec={"initContainers": [HELPER]},
                status={"initContainerStatuses": HELPER_RUNNING},
            ),
        ),
        "failed pod whose debugger runs": (
            REFUSED,
            o.replica(phase="Failed", status={"ephemeralContainerStatuses": HELPER_RUNNING}),
        ),
        "lock": (ALLOWED, o.lock(HOLDER, "any-name")),
        "restored lock": (ALLOWED, o.lock(HOLDER, metadata=RESTORED)),
        "data": (REFUSED, o.lock(HOLDER, data={"a": ""})),
        "binary data": (REFUSED, o.lock(HOLDER, binaryData={"a": "YQ=="})),
        "restored data": (REFUSED, o.lock(HOLDER, metadata=RESTORED, data={"a": "b"})),
        "lease-style lock": (REFUSED, o.lock(HOLDER, metadata=LEASED)),
        "restored lease-style lock": (REFUSED, o.lock(HOLDER, metadata=RESTORED | LEASED)),
        "labelled lock": (ALLOWED, o.lock(HOLDER, metadata=LABELLED | ANNOTATED)),
        "lock with opmedic's own annotation": (
            ALLOWED,
            o.lock(HOLDER, "any-name", metadata={"annotations": {"opmedic/ignore": "false"}}),
        ),
        "labelled marker": (REFUSED, o.lock(HOLDER, "first-block", metadata=LABELLED)),
        "annotated marker": (REFUSED, o.lock(HOLDER, "output", metadata=ANNOTATED)),
        "immutable": (REFUSED, o.lock(HOLDER, immutable=True)),
        "restored immutable": (REFUSED, o.lock(HOLDER, metadata=RESTORED, immutable=True)),
        "controlled by a pod": (
            ALLOWED,
            o.lock(HOLDER, metadata=o.owned_by(HOLDER, controller=True)),
        ),
        "two owners": (
            REFUSED,
            o.lock(HOLDER, metadata={"ownerReferences": [*map(o.reference, [HOLDER, o.pod()])]}),
        ),
        "owned by no pod": (REFUSED, UNPACKED),
        "ownerless but not restored": (REFUSED, o.lock(HOLDER, metadata={"ownerReferences": None})),
        "restored but no lock": (REFUSED, o.lock(HOLDER, "settings", metadata=RESTORED)),
    },
    "retry-bundle-unpack": {
        "failed unpack job": (ALLOWED, o.unpack_job(UNPACKED)),
        "running unpack job": (REFUSED, o.unpack_job(UNPACKED, failed=False)),
        "failed job of a user": (
            REFUSED,
            o.unpack_job(UNPACKED, metadata={"ownerReferences": None}),
        ),
        "failed plan": (ALLOWED, o.install_plan(SUBSCRIPTION, phase="Failed")),
        "complete plan": (REFUSED, o.install_plan(SUBSCRIPTION)),
        "plan without status": (REFUSED, o.install_plan(SUBSCRIPTION, status=None)),
    },
}

PLACEMENT = {
    "nodeSelector": {"role": "infra"},
    "tolerations": [{"key": "infra", "operator": "Exists"}],
    "affinity": {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": []}},
    "priorityClassName": "system-cluster-critical",
}
PLACED = o.catalog_source(spec={"grpcPodConfig": PLACEMENT})
TUNED = o.catalog_source(spec={"grpcPodConfig": {"securityContextConfig": "restricted"}})
NOTED = o.subscription(metadata={"annotations": {"team": "a", "opmedic/unpack-retry": "1"}})
INSTALLED = o.subscription(status=o.installed_status(o.install_plan(SUBSCRIPTION)))


def pod_config(value):
    return {"spec": {"grpcPodConfig": value}}


def annotations(value):
    return {"metadata": {"annotations": value}}


def metadata_changes(obj):
    changes = {
        "labels": {"a": "b"},
        "annotations": {"a": "b"},
        "finalizers": ["example.com/hold"],
        "ownerReferences": [o.reference(HOLDER)],
    }
    return {
        f"{obj['kind']} {key}": (REFUSED, obj, {"metadata": {key: value}})
        for key, value in changes.items()
    }


PATCHES = {
    "place-catalog-pods": {
        "place": (ALLOWED, SOURCE, pod_config(PLACEMENT)),
        "place beside other settings": (ALLOWED, TUNED, pod_config(PLACEMENT)),
        "withdraw": (ALLOWED, PLACED, pod_config(None)),
        "hand over fields": (ALLOWED, PLACED, {"metadata": {"managedFields": [{}]}}),
        "image": (REFUSED, SOURCE, {"spec": {"image": "example.invalid/other"}}),
        "new key in spec": (REFUSED, SOURCE, {"spec": {"address": "example.invalid:50051"}}),
        "key gone from spec": (REFUSED, SOURCE, {"spec": {"image": None}}),
        "other pod setting": (REFUSED, SOURCE, pod_config({"securityContextConfig": "legacy"})),
        "other pod setting beside an old placement": (
            REFUSED,
            PLACED,
            pod_config({"securityContextConfig": "legacy"}),
        ),
        "other pod setting changed by a placement": (
            REFUSED,
            TUNED,
            pod_config(PLACEMENT | {"securityContextConfig": "legacy"}),
        ),
        "other pod setting gone": (REFUSED, TUNED, pod_config(None)),
        **metadata_changes(SOURCE),
    },
    "retry-bundle-unpack": {
        "first retry": (ALLOWED, SUBSCRIPTION, annotations({"opmedic/unpack-retry": "1"})),
        "next retry": (ALLOWED, NOTED, annotations({"opmedic/unpack-retry": "2"})),
        "other annotation gone": (REFUSED, NOTED, annotations({"team": None})),
        "source": (REFUSED, SUBSCRIPTION, {"spec": {"source": "other"}}),
        **metadata_changes(SUBSCRIPTION),
    },
    "reset-subscription-status": {
        "reset": (ALLOWED, INSTALLED, {"status": {"state": None, "currentCSV": None}}),
        "adopt": (
            ALLOWED,
            SUBSCRIPTION,
            {"status": {"installedCSV": "a", "currentCSV": "a", "lastUpdated": o.LONG_AGO}},
        ),
        "plan reference": (REFUSED, INSTALLED, {"status": {"installPlanRef": None}}),
        "conditions": (REFUSED, INSTALLED, {"status": {"conditions": []}}),
        "whole status": (REFUSED, INSTALLED, {"status": None}),
    },
}


def rows(table):
    return [
        pytest.param(account, *row, id=name)
        for account, named_rows in table.items()
        for name, row in named_rows.items()
    ]


@pytest.fixture(scope="module")
def plane(control_plane, _session_cluster):
    _session_cluster.wipe()
    yield control_plane
    _session_cluster.wipe()


@pytest.fixture(scope="module")
def acting_as(plane):
    """The client of a function's account."""
    if not has_admission_policies(plane):
        pytest.skip("admission policies need Kubernetes 1.30")
    install(plane, render(KNATIVE))
    return functools.cache(lambda account: client_of(plane, account))


@pytest.fixture
def stage(plane):
    """Creates an object. The admin deletes it afterwards, which no policy may refuse."""
    staged = []

    def create(obj):
        staged.extend(load(plane.client, [obj]))
        return staged[-1]

    yield create
    for obj in staged:
        plane.client.delete(obj)


@pytest.mark.parametrize(("account", "allowed", "obj"), rows(DELETES))
def test_delete(plane, acting_as, stage, account, allowed, obj):
    stored = stage(obj)
    assert is_admitted(lambda: acting_as(account).delete(stored)) == allowed
    assert plane.client.find(*address(stored)) == (None if allowed else stored)


@pytest.mark.parametrize(("account", "allowed", "obj", "patch"), rows(PATCHES))
def test_patch(plane, acting_as, stage, account, allowed, obj, patch):
    stored, client = stage(obj), acting_as(account)

    def write():
        if "status" in patch:
            return client.patch_status(stored, patch["status"])
        return client.patch(stored, patch)

    assert is_admitted(write) == allowed
    assert (plane.client.get(*address(stored)) != stored) == allowed


@pytest.fixture
def defaulting_crd(plane):
    """The CatalogSource CRD as OLM shipped it from 2022 to 2024."""
    name = "catalogsources.operators.coreos.com"
    original = plane.client.get("CustomResourceDefinition", name)["spec"]["versions"]
    versions = copy.deepcopy(original)
    spec = versions[0]["schema"]["openAPIV3Schema"]["properties"]["spec"]
    fields = spec["properties"]["grpcPodConfig"]["properties"]
    fields["securityContextConfig"] = {"type": "string", "default": "legacy"}

    def serve(versions, default):
        crd = plane.client.get("CustomResourceDefinition", name)
        plane.client.patch(crd, {"spec": {"versions": versions}})
        probe = plane.client.create(o.catalog_source("probe", "default"))

        def is_served():
            plane.client.patch(probe, pod_config(None))
            config = plane.client.patch(probe, pod_config(PLACEMENT))["spec"]["grpcPodConfig"]
            return config.get("securityContextConfig") == default

        wait_until(is_served, "the changed CRD")
        plane.client.delete(probe)

    serve(versions, "legacy")
    yield
    serve(original, None)


def test_a_crd_that_defaults_the_security_context_allows_a_placement(
    plane, acting_as, defaulting_crd, stage
):
    client = acting_as("place-catalog-pods")
    placed = client.patch(stage(SOURCE), pod_config(PLACEMENT))
    assert placed["spec"]["grpcPodConfig"] == PLACEMENT | {"securityContextConfig": "legacy"}
    tightened = pod_config({"securityContextConfig": "restricted"})
    assert not is_admitted(lambda: client.patch(placed, tightened))
    withdrawn = client.patch(placed, pod_config(dict.fromkeys(PLACEMENT)))
    assert withdrawn["spec"]["grpcPodConfig"] == {"securityContextConfig": "legacy"}


def test_other_users_are_unaffected(plane, acting_as, stage):
    source = stage(SOURCE)
    patched = plane.client.patch(source, {"spec": {"image": "example.invalid/other"}})
    assert patched["spec"]["image"] == "example.invalid/other"


class Mutator(http.server.BaseHTTPRequestHandler):
    """A mutating webhook that merges the server's `adds` into an object's metadata."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["request"]
        metadata = request["object"]["metadata"]
        patch = [
            {"op": "add", "path": f"/metadata/{field}", "value": metadata.get(field, {}) | more}
            for field, more in self.server.adds.items()
        ]
        response = {"uid": request["uid"], "allowed": True, "patchType": "JSONPatch"}
        response["patch"] = base64.b64encode(json.dumps(patch).encode()).decode()
        review = {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview"}
        self.send_response(200)
        self.send_header("Content-Length", len(body := json.dumps(review | {"response": response})))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def webhook(plane, tmp_path_factory):
    """It sees only updates of objects that have the label `mutate`."""
    certificate, key = (tmp_path_factory.mktemp("webhook") / name for name in ("crt", "key"))
    write_key_pair(certificate, key)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Mutator) as server:
        server.socket, server.adds = tls.wrap_socket(server.socket, True), {"labels": {"a": "b"}}
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        rule = {"apiGroups": ["operators.coreos.com"], "apiVersions": ["*"], "resources": ["*"]}
        hook = {
            "name": "mutator.example.com",
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "objectSelector": {"matchLabels": {"mutate": "yes"}},
            "rules": [rule | {"operations": ["UPDATE"]}],
            "clientConfig": {
                "url": f"https://127.0.0.1:{server.server_port}",
                "caBundle": base64.b64encode(certificate.read_bytes()).decode(),
            },
        }
        kind = "admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration"
        configuration = plane.client.create(o.build(*kind, "mutator", None, webhooks=[hook]))
        probe = plane.client.create(o.subscription("mutated", "default", metadata=MUTATED))
        wait_until(lambda: "a" in plane.client.patch(probe, {})["metadata"]["labels"], "the hook")
        yield server
        plane.client.delete(probe)
        plane.client.delete(configuration)
        server.shutdown()


MUTATED = {"labels": {"mutate": "yes", "team": "a"}}
OWN_WRITES = [
    ("place-catalog-pods", o.catalog_source(metadata=MUTATED), pod_config(PLACEMENT)),
    (
        "place-catalog-pods",
        o.catalog_source(metadata=MUTATED),
        {"metadata": {"managedFields": [{}]}},
    ),
    (
        "retry-bundle-unpack",
        o.subscription(metadata=MUTATED),
        annotations({"opmedic/unpack-retry": "1"}),
    ),
]


@pytest.mark.parametrize(
    ("account", "obj", "patch"), OWN_WRITES, ids=["place", "hand over", "retry"]
)
@pytest.mark.parametrize(
    ("allowed", "adds"),
    [
        (ALLOWED, {"labels": {"cost": "1"}, "annotations": {"stamp": "2", "a.example/by": "x"}}),
        (REFUSED, {"labels": {"team": "b"}}),
        (REFUSED, {"labels": {"app.kubernetes.io/instance": "other"}}),
        (REFUSED, {"annotations": {"olm.catalogImageTemplate": "other"}}),
        (REFUSED, {"annotations": {"operatorframework.io/priorityclass": "other"}}),
    ],
)
def test_a_webhook_may_add_to_the_metadata(
    plane, acting_as, webhook, stage, account, obj, patch, allowed, adds
):
    webhook.adds = {"annotations": {"stamp": "1"}}
    stored = plane.client.patch(stage(obj), {})
    webhook.adds = adds
    assert is_admitted(lambda: acting_as(account).patch(stored, patch)) == allowed


@pytest.mark.parametrize("field", ["labels", "annotations"])
def test_opmedic_itself_may_add_nothing_beside_its_write(acting_as, stage, field):
    patch = pod_config(PLACEMENT) | {"metadata": {field: {"a": "b"}}}
    assert not is_admitted(lambda: acting_as("place-catalog-pods").patch(stage(SOURCE), patch))
