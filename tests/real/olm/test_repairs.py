"""Each repair of OLM's objects, from a fault that the real programs made to a working operator."""

import threading

import pytest

from tests.real.olm import catalog_faults, subscription_faults, supplied
from tests.real.olm.catalog_faults import reserve
from tests.real.olm.tenant import namespace_of, side_by_side
from tests.real.olm.trials import Trial, changes

OPMEDIC_VALUES = {
    "olm": "v0",
    "settings": {"graceSeconds": 10, "rules": {"orphan-csv": "repair", "missing-csv": "repair"}},
}
ONE_AT_A_TIME = threading.Lock()  # for the cases that share a node


def trial_of(fault):
    def case(olm, opmedic, nodes):
        Trial(olm, opmedic, namespace_of(fault)).stage(fault).check()

    case.__name__ = fault.__name__
    return case


def node_shut_down(olm, opmedic, nodes):
    trial = Trial(olm, opmedic, "node-shut-down")
    with ONE_AT_A_TIME:
        trial.stage_together(catalog_faults.node_shut_down, nodes[0]).check()


def disk_full(olm, opmedic, nodes):
    trial = Trial(olm, opmedic, "disk-full")
    with ONE_AT_A_TIME:
        trial.stage_together(catalog_faults.disk_full, nodes[0]).check()


def node_lost(olm, opmedic, nodes):
    Trial(olm, opmedic, "node-lost").stage_together(catalog_faults.node_lost, nodes[1]).check()


def unpack_failed(olm, opmedic, nodes):
    trial = Trial(olm, opmedic, "unpack-failed").stage(subscription_faults.unpack_failed)
    trial.check()
    # Those that say Ignored are from the staging, before the Subscription's release.
    events = [event for event in opmedic.events("unpack-failed") if event["reason"] != "Ignored"]
    assert {e["metadata"]["labels"]["opmedic/rule"] for e in events} == {"failed-bundle-unpack"}
    if not supplied.is_old():  # it retries by itself, five minutes after the failure
        trial.faults[trial.control].wait_until_repaired(trial.control)
        assert changes(opmedic, trial.control) == []


def no_downgrade(olm, opmedic, nodes):
    tenant = olm.tenant("no-downgrade")
    fault = subscription_faults.wedged_with_an_old_starting_csv(tenant)
    subscription_faults.release(tenant)
    tenant.wait(lambda: "Reported" in str(opmedic.events(tenant.namespace)), "a report")
    (finding,) = opmedic.cli("diagnose", "-n", tenant.namespace)["findings"]
    assert (finding["rule"], finding["would_repair"]) == (fault.rule, "no")
    assert "startingCSV" in finding["remedy"] + finding["reason"]
    assert changes(opmedic, tenant) == []

    tenant.change_subscription(fault.recovers_to.package, startingCSV=None)
    fault.wait_until_repaired(tenant)
    (plan,) = tenant.list("InstallPlan")
    assert plan["spec"]["clusterServiceVersionNames"] == [fault.recovers_to.csv_name]


CASES = [
    trial_of(catalog_faults.evicted),
    node_shut_down,
    disk_full,
    node_lost,
    trial_of(subscription_faults.wedged),
    no_downgrade,
    trial_of(subscription_faults.orphan),
    trial_of(subscription_faults.orphan_left_replacing),
    trial_of(subscription_faults.csv_deleted),
    unpack_failed,
]


@pytest.fixture(scope="module")
def nodes(real):
    """Two to harm."""
    while len(real.nodes) < 3:
        real.add_node()
    yield [reserve(node) for node in real.nodes[1:3]]
    for node in real.nodes[1:3]:
        node.restore()


@pytest.fixture(scope="module")
def results(olm, opmedic, nodes, cases):
    return side_by_side(lambda case: case(olm, opmedic, nodes), cases)


@pytest.mark.parametrize("case", CASES, ids=namespace_of)
def test_repair(case, results):
    results[case].result()
