"""Findings on objects outside any namespace. Each counts as a fault after 5 or 10 minutes."""

import json
import time

import pytest

from functions.sandbox import objects
from functions.sandbox.crds import install_crds
from tests.real import proving
from tests.real.olm.bundles import Bundle
from tests.real.olm.tenant import namespace_of, side_by_side

FINALIZER = "example.com/cleanup"


def webhook_left_behind(tenant):
    crd = _define(tenant)
    precious = proving.custom_resource(tenant.cluster, crd, tenant.namespace)
    rule = {"apiGroups": [crd["spec"]["group"]], "apiVersions": ["*"], "resources": ["*"]}
    webhook = {
        "name": "check.example.com",
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "rules": [{**rule, "operations": ["CREATE"]}],
        "clientConfig": {"service": {"namespace": tenant.namespace, "name": "gone"}},
    }
    api, kind = "admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration"
    tenant.client.create(objects.build(api, kind, tenant.namespace, None, webhooks=[webhook]))
    time.sleep(300)
    assert "failed calling webhook" in _create(tenant, "refused", check=False).stderr
    _fix(tenant, "operator-gone", tenant.namespace, {})
    _create(tenant, "admitted")
    assert proving.is_intact(tenant.cluster, precious)


def api_service_left_behind(tenant):
    tenant.create("apps/v1", "Deployment", "other", spec=_STOPPED)
    group = f"{tenant.namespace}.example.com"
    spec = {
        "group": group,
        "version": "v1",
        "groupPriorityMinimum": 100,
        "versionPriority": 1,
        "insecureSkipTLSVerify": True,
        "service": {"namespace": tenant.namespace, "name": "gone"},
    }
    name = f"v1.{group}"
    tenant.client.create(
        objects.build("apiregistration.k8s.io/v1", "APIService", name, None, spec=spec)
    )
    time.sleep(305)
    _fix(tenant, "no-backend", name, {"gone": "yes"})
    assert not tenant.cluster.kubectl("api-resources").stderr


def namespace_held_by_finalizers(tenant):
    precious = proving.custom_resource(tenant.cluster, _define(tenant), tenant.namespace)
    doomed = tenant.olm.tenant(f"{tenant.namespace}-team")
    for name in ("first", "second"):
        _create(tenant, name, doomed.namespace, [FINALIZER])
    namespace = tenant.client.get("Namespace", doomed.namespace)
    tenant.client.delete(namespace)
    time.sleep(305)
    _fix(tenant, "finalizer", doomed.namespace, {"finalizer": FINALIZER})
    tenant.wait_until_gone(namespace)
    assert proving.is_intact(tenant.cluster, precious)


def finalizer_left_behind(tenant):
    name = (crd := _define(tenant))["metadata"]["name"]
    precious = proving.custom_resource(tenant.cluster, crd, tenant.namespace)
    _create(tenant, "held", finalizers=[FINALIZER])
    tenant.cluster.kubectl("delete", name, "held", "-n", tenant.namespace, "--wait=false")
    time.sleep(605)
    _fix(tenant, "finalizer-without-operator", name, {"finalizer": FINALIZER})
    assert "held" not in tenant.cluster.kubectl("get", name, "-n", tenant.namespace).stdout
    assert proving.is_intact(tenant.cluster, precious)


CASES = [
    webhook_left_behind,
    api_service_left_behind,
    namespace_held_by_finalizers,
    finalizer_left_behind,
]
_STOPPED = Bundle("other").csv["spec"]["install"]["spec"]["deployments"][0]["spec"] | {
    "replicas": 0
}


@pytest.fixture(scope="module")
def runs(olm, cases):
    return side_by_side(lambda case: case(olm.tenant(f"fix-{namespace_of(case)}")), cases)


@pytest.mark.parametrize("case", CASES, ids=namespace_of)
def test_it_is_removed(case, runs):
    runs[case].result()


def _define(tenant):
    install_crds(tenant.client, [crd := Bundle(tenant.namespace).crd])
    return crd


def _create(tenant, name, namespace=None, finalizers=(), **options):
    api, held = f"{tenant.namespace}.example.com/v1", {"finalizers": list(finalizers)}
    instance = objects.build(api, "Instance", name, namespace or tenant.namespace, metadata=held)
    return tenant.cluster.kubectl("create", "-f-", stdin=json.dumps(instance), **options)


def _fix(tenant, code, name, choices):
    def found():
        report = tenant.cluster.run("opmedic", "diagnose", "-ojson", check=False).stdout
        return [each for each in json.loads(report)["findings"] if each["name"] == name]

    (finding,) = tenant.wait(lambda: found() or time.sleep(15), f"a finding on {name}")
    assert finding["code"] == code
    proving.run_with_kills(tenant.cluster, finding["fix"]["command"], choices)
    assert not found()
