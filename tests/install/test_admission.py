"""What the API server lets opmedic's accounts write, whatever the code asks."""

import functools

import pytest

from functions.sandbox import objects as o
from functions.sandbox.client import ApiError, address
from functions.sandbox.loader import load
from tests.install.installing import client_of, has_admission_policies, install
from tests.install.manifests import INSTALLS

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
ALLOWED, REFUSED = True, False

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
        "succeeded pod": (ALLOWED, o.pod(phase="Succeeded")),
        "evicted pod": (ALLOWED, o.pod(phase="Failed", status={"containerStatuses": None})),
        "running pod": (REFUSED, o.pod()),
        "new pod": (REFUSED, o.pod(status=None)),
        "pod on a lost node": (REFUSED, o.pod(phase="Unknown")),
        "terminating pod": (REFUSED, o.pod(metadata=TERMINATING)),
        "failed pod that runs": (
            REFUSED,
            o.pod(phase="Failed", status={"containerStatuses": RUNNING}),
        ),
        "failed pod whose sidecar runs": (
            REFUSED,
            o.pod(
                phase="Failed",
                spec={"initContainers": [HELPER]},
                status={"initContainerStatuses": HELPER_RUNNING},
            ),
        ),
        "failed pod whose debugger runs": (
            REFUSED,
            o.pod(phase="Failed", status={"ephemeralContainerStatuses": HELPER_RUNNING}),
        ),
        "lock": (ALLOWED, o.lock(HOLDER, "any-name")),
        "restored lock": (ALLOWED, o.lock(HOLDER, metadata=RESTORED)),
        "data": (REFUSED, o.lock(HOLDER, data={"a": ""})),
        "binary data": (REFUSED, o.lock(HOLDER, binaryData={"a": "YQ=="})),
        "restored data": (REFUSED, o.lock(HOLDER, metadata=RESTORED, data={"a": "b"})),
        "lease-style lock": (REFUSED, o.lock(HOLDER, metadata=LEASED)),
        "restored lease-style lock": (REFUSED, o.lock(HOLDER, metadata=RESTORED | LEASED)),
        "controlled by a pod": (
            REFUSED,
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


@pytest.fixture(scope="module", params=["full", "without-knative"])
def acting_as(request, plane):
    """The client of a function's account, or of the CronJob's in its place."""
    if not has_admission_policies(plane):
        pytest.skip("admission policies need Kubernetes 1.30")
    install(plane, INSTALLS[request.param])
    return functools.cache(
        lambda account: client_of(plane, account if request.param == "full" else "repair")
    )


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


def is_admitted(write):
    try:
        write()
    except ApiError as error:
        # Only a policy's own message counts: not RBAC, nor an expression that failed to evaluate.
        if error.code != 403 or "denied request: opmedic may" not in str(error):
            raise
        return False
    return True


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


def test_other_users_are_unaffected(plane, acting_as, stage):
    source = stage(SOURCE)
    patched = plane.client.patch(source, {"spec": {"image": "example.invalid/other"}})
    assert patched["spec"]["image"] == "example.invalid/other"
