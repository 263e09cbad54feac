import dataclasses
import time

import pytest

from functions.sandbox import objects
from tests.real.cluster.addresses import REGISTRY
from tests.real.olm.bundles import IDLE, OPERATOR_IMAGE, Bundle
from tests.real.olm.outages import Outage, quota_used_up
from tests.real.olm.pod_faults import RULE, image_missing, no_node_fits
from tests.real.olm.proofs import proofs

TAINT = "example.com/dedicated"
GOOD_IMAGE = {"image": OPERATOR_IMAGE}


@pytest.fixture(scope="module", autouse=True)
def _tainted_node(real):
    real.nodes[1].taint(f"{TAINT}=true:NoSchedule")
    yield
    real.nodes[1].untaint(TAINT)


def init_image_in_a_manifest(tenant):
    init = {"name": "setup", "image": f"{REGISTRY}/operators/nothing:v1", "command": ["true"]}
    _without_olm(tenant, Bundle(tenant.namespace, pod={"initContainers": [init]}))
    return Outage(RULE, "image-not-found", [], "", None, None)


def wrong_selector(tenant):
    return _after_five_minutes(no_node_fits(tenant))


def taint_not_tolerated(tenant):
    bundle = Bundle(tenant.namespace, pod={"nodeSelector": tenant.cluster.nodes[1].selector})
    return _unscheduled(tenant, bundle, "unschedulable")


def requests_too_high(tenant):
    bundle = Bundle(tenant.namespace, container={"resources": {"requests": {"cpu": "500"}}})
    return _unscheduled(tenant, bundle, "no-room")


def unpack_waits_for_quota(tenant):
    tenant.offer(bundle := Bundle(tenant.namespace))
    tenant.create("v1", "ResourceQuota", "one-pod", spec={"hard": {"pods": "1"}})
    tenant.subscribe(bundle.package)
    return Outage("blocked-unpack", "over-quota", [], "", None, bundle)


def no_quota_for_the_unpack(tenant):
    bundle = Bundle(tenant.namespace)
    soon = {"metadata": {"annotations": {"operatorframework.io/bundle-unpack-timeout": "2m"}}}
    tenant.client.patch(tenant.add_group(), soon)
    tenant.publish(bundle)
    tenant.create("v1", "ResourceQuota", "one-pod", spec={"hard": {"pods": "1"}})
    tenant.subscribe(bundle.package)
    tenant.wait(lambda: "DeadlineExceeded" in str(tenant.list("Subscription")), "OLM to give up")
    return Outage("failed-bundle-unpack", "pod-refused", [], "", None, bundle)


@dataclasses.dataclass(frozen=True)
class _Relabelled(Bundle):
    def _deployment(self):
        labels = {"tier": "control"}
        more = {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}}}
        return objects.merge(super()._deployment(), more)


def selector_changed_by_an_upgrade(tenant):
    old, new = Bundle("profiler"), _Relabelled("profiler", "2.0.0", "1.0.0")
    tenant.install(old)
    tenant.publish(old, new)
    tenant.wait(lambda: "immutable" in str(tenant.list("ClusterServiceVersion")), "the refusal")
    return Outage("unmet-requirement", "immutable-field", [], "", None, new)


def rollout_waits_for_the_old_leader(tenant):
    """A directory on the node is the real lock, and the ConfigMap says who has it."""
    lead = "until mkdir /lock/held; do sleep 2; done; touch /ready"
    bundle = Bundle(
        tenant.namespace,
        script=f"{lead}; {IDLE.replace('exit 0', 'rmdir /lock/held; exit 0')}",
        container={
            "readinessProbe": {"exec": {"command": ["test", "-f", "/ready"]}},
            "volumeMounts": [{"name": "lock", "mountPath": "/lock"}],
        },
        pod={
            "nodeSelector": tenant.cluster.nodes[0].selector,
            "volumes": [{"name": "lock", "hostPath": _directory(f"/run/lock-{time.time_ns()}")}],
        },
    )
    deployment = _without_olm(tenant, bundle)
    tenant.wait(lambda: tenant.status("Deployment", "manager").get("readyReplicas"), "a leader")
    (leader,) = tenant.list("Pod")
    owner = {"apiVersion": "v1", "kind": "Pod"} | {
        k: leader["metadata"][k] for k in ("name", "uid")
    }
    tenant.create("v1", "ConfigMap", "manager-lock", metadata={"ownerReferences": [owner]})
    tenant.client.patch(deployment, {"spec": {"template": {"metadata": {"labels": {"v": "2"}}}}})
    return _after_five_minutes(Outage("rollout-deadlock", "old-pod-leads", [], "", None, None))


def _directory(path):
    return {"path": path, "type": "DirectoryOrCreate"}


def _without_olm(tenant, bundle):
    (deployment,) = bundle.csv["spec"]["install"]["spec"]["deployments"]
    tenant.create("v1", "ServiceAccount", bundle.package)
    marked = {"labels": {"opmedic/operator": "true"}}
    return tenant.create(
        "apps/v1", "Deployment", "manager", metadata=marked, spec=deployment["spec"]
    )


def _unscheduled(tenant, bundle, code):
    tenant.offer(bundle)
    tenant.subscribe(bundle.package)
    tenant.wait_for_pod_to_show("Unschedulable", f"app={bundle.package}")
    return _after_five_minutes(Outage(RULE, code, [], "", None, bundle))


def _after_five_minutes(outage):
    """It is no fault before then, and to keep asking slows the other cases."""
    time.sleep(300)
    return outage


test_cures = proofs(
    (image_missing, GOOD_IMAGE),
    (init_image_in_a_manifest, GOOD_IMAGE),
    (wrong_selector, {"placement": "selector", "selector": "kubernetes.io/os=linux"}),
    (taint_not_tolerated, {"placement": "toleration", "taint": TAINT}),
    (requests_too_high, {"cpu": "10m"}),
    (quota_used_up, {"quota": "5"}),
    (unpack_waits_for_quota, {"quota": "5"}),
    (no_quota_for_the_unpack, {"quota": "5"}),
    (selector_changed_by_an_upgrade, {}),
    (rollout_waits_for_the_old_leader, {}),
)
