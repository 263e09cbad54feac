"""From a fault to recovery, through the manifests' routing and the real functions."""

import pytest

from functions.sandbox.controllers.kubelet import Kubelet
from functions.sandbox.controllers.leader import WaitingOperators
from functions.sandbox.controllers.olm import Olm
from functions.sandbox.demo import faults
from functions.sandbox.demo.stage import DemoCluster, add_nodes, write_policy
from functions.sandbox.knative.broker import Broker
from functions.sandbox.knative.sources import listening, tick
from functions.sandbox.waiting import wait_until

FAULTS = {
    "replace_catalog_pod": faults.dead_catalog_pod,
    "release_leader_lock": faults.stale_leader_lock,
    "reset_subscription_status": faults.wedged_subscription,
    "place_catalog_pods": faults.misplaced_catalog,
    "retry_bundle_unpack": faults.failed_unpack,
}


@pytest.mark.parametrize("woken_by", ["Resource", "Reference", "tick"])
@pytest.mark.parametrize("target", FAULTS)
def test_recovers(cluster, control_plane, function, routing, target, woken_by):
    add_nodes(cluster)
    env = write_policy(control_plane) if target == "place_catalog_pods" else {}
    process = function(target, **env)
    broker = Broker(routing.triggers, {target: process.url})
    with Olm(cluster) as olm, Kubelet(cluster) as kubelet, WaitingOperators(cluster):
        stage = DemoCluster(control_plane, routing, {target: process}, broker, olm, kubelet)
        fault = FAULTS[target](stage, "staged")
        if woken_by == "tick":
            fault.strike()
            wait_until(lambda: any(d.repairs for d in tick(routing, broker)), "a repair", 20)
            wait_until(fault.ending, "recovery", 20)
        else:
            with listening(cluster, routing, broker, woken_by):
                fault.strike()
                wait_until(fault.ending, "recovery", 20)

    assert [write.summary for write in cluster.writes() if write.code < 300] == fault.writes
    assert [delivery.error for delivery in broker.deliveries if delivery.error] == []
    (delivery,) = [delivery for delivery in broker.deliveries if delivery.reply]
    assert [repair.rule for repair in delivery.repairs] == [fault.rule]
    assert not any(trigger.matches(delivery.reply.attributes) for trigger in routing.triggers)
