"""Faults that end a catalog's pod, beside a running opmedic on any host.

Each function returns once the pod is dead and nothing stands in the way of a new one. Those of a
node strike several `Tenant`s at once, and return a fault for each.
"""

import time
from dataclasses import dataclass

import pytest

from tests.real.cluster import condition
from tests.real.olm import supplied
from tests.real.olm.bundles import Bundle
from tests.real.olm.tenant import for_each

RESERVED = "example.com/reserved"


@dataclass(frozen=True)
class CatalogFault:
    rule: str
    pod: dict
    olm_repairs_it: bool
    most_repairs: int = 1
    writes = ("delete pods",)

    def wait_until_repaired(self, tenant):
        tenant.wait_until_gone(self.pod)
        tenant.wait_for_catalog()

    def stands(self, tenant):
        pod = tenant.catalog_pod()
        is_the_same = pod["metadata"]["uid"] == self.pod["metadata"]["uid"]
        return is_the_same and condition(pod, "Ready") != "True"


def reserve(node):
    """Keep other pods off a node that is to be harmed. `node.restore()` undoes it."""
    node.taint(f"{RESERVED}=true:NoSchedule")
    return node


def evicted(tenant):
    """For passing its storage limit. The kubelet sets no DisruptionTarget then."""
    limits = [{"type": "Container", "default": {"ephemeral-storage": "5Mi"}}]
    tenant.create("v1", "LimitRange", "little-storage", spec={"limits": limits})
    tenant.publish(Bundle(tenant.namespace))
    pod = tenant.catalog_pod()
    tenant.cluster.evict(pod)
    return CatalogFault("dead-catalog-pod", pod, olm_repairs_it=False)


def node_shut_down(tenants, node):
    pods = _serve_from(node, tenants)
    for tries in range(1, 5):
        node.shut_down()
        # On a busy machine the node can be off before its kubelet has reported their end.
        have_ended = all(_has_ended(pod, tenant) for tenant, pod in pods.items())
        node.start()
        if have_ended:
            return _disrupted("dead-catalog-pod", pods, most_repairs=tries)
    pytest.fail("The kubelet did not end the pods")


def disk_full(tenants, node):
    """The node's taint comes a moment after the first eviction, so the next pod may go back there
    and be rejected."""
    pods = _serve_from(node, tenants)
    node.fill_disk()

    def wait_until_ended(tenant):
        tenant.wait(lambda: _has_ended(pods[tenant], tenant), "the eviction")

    for_each(wait_until_ended, tenants)
    time.sleep(20)  # for a loop of deletions, if there is to be one
    node.free_disk()
    return _disrupted("dead-catalog-pod", pods, most_repairs=2)


def node_lost(tenants, node):
    """The node stays off, and the first node takes its place."""
    pods = _serve_from(node, tenants)
    node.cut_power()
    tenants[0].cluster.nodes[0].label(_pool(tenants), "true")

    def wait_until_deleted(tenant):
        def is_deleted():
            pod = tenant.find("Pod", pods[tenant]["metadata"]["name"])
            return not pod or "deletionTimestamp" in pod["metadata"]

        tenant.wait(is_deleted, "Kubernetes to give up on the node")

    for_each(wait_until_deleted, tenants)
    return _disrupted("stuck-catalog-pod", pods)


def _has_ended(pod, tenant):
    return tenant.status("Pod", pod["metadata"]["name"]).get("phase") != "Running"


def _disrupted(rule, pods, most_repairs=1):
    """These pods get the condition DisruptionTarget, which current OLM heeds."""
    olm_repairs_it = not supplied.is_old()
    return {
        tenant: CatalogFault(rule, pod, olm_repairs_it, most_repairs)
        for tenant, pod in pods.items()
    }


def _serve_from(node, tenants):
    node.label(_pool(tenants), "true")
    placement = {
        "nodeSelector": {_pool(tenants): "true"},
        "tolerations": [{"key": RESERVED, "operator": "Exists"}],
    }

    def serve(tenant):
        tenant.publish(Bundle(tenant.namespace), grpcPodConfig=placement)
        return tenant.catalog_pod()

    return for_each(serve, tenants)


def _pool(tenants):
    return f"pool.example.com/{tenants[0].namespace}"
