"""OLM's scenarios behind Knative."""

import pytest

from tests.real.olm import catalog_faults, subscription_faults, supplied, test_placement
from tests.real.olm.bundles import Bundle
from tests.real.olm.olm import Olm
from tests.real.olm.tenant import for_each, namespace_of
from tests.real.olm.trials import Trial, changes

OPMEDIC_VALUES = {"olm": "v0", "settings": {"graceSeconds": 10}}


@pytest.fixture(scope="module", autouse=True)  # so that its CRDs are there before opmedic
def olm(real):
    if missing := supplied.what_is_missing():
        pytest.skip(missing)
    olm = Olm(real)
    try:
        yield olm.install()
        olm.remove_tenants()
    finally:
        olm.stop()


def check_without_sweeps(opmedic, trial, stage):
    opmedic.wait_for_sources()
    with opmedic.without_sweeps():
        stage().faults[trial.treated].wait_until_repaired(trial.treated)
    trial.check()


@pytest.mark.parametrize(
    "fault", [catalog_faults.evicted, subscription_faults.wedged], ids=namespace_of
)
def test_an_event_brings_the_repair(olm, opmedic, fault):
    trial = Trial(olm, opmedic, namespace_of(fault))
    check_without_sweeps(opmedic, trial, lambda: trial.stage(fault))


def test_a_catalog_outlives_a_node_shutdown(olm, opmedic, node):
    trial, fault = Trial(olm, opmedic, "node-shut-down"), catalog_faults.node_shut_down
    catalog_faults.reserve(node)
    check_without_sweeps(opmedic, trial, lambda: trial.stage_together(fault, node))


def test_a_catalog_outlives_a_lost_node(olm, opmedic, node):
    """A pod that stays Terminating sends no event, so this repair is the sweep's."""
    trial = Trial(olm, opmedic, "node-lost")
    trial.stage_together(catalog_faults.node_lost, catalog_faults.reserve(node)).check()


def test_a_catalog_follows_the_policy(olm, opmedic, node):
    """A new policy is no event either."""
    test_placement.test_a_catalog_follows_the_policy(olm, opmedic, "knative", node)


def test_an_event_places_a_new_catalog(olm, opmedic, node):
    node.label(test_placement.INFRA, "")
    node.taint(f"{test_placement.INFRA}=:NoSchedule")
    placed, control = olm.tenant("new-catalog"), olm.tenant("new-catalog-control")
    control.opt_out()
    opmedic.install({**OPMEDIC_VALUES, "placement": test_placement.POLICY})

    with opmedic.without_sweeps():
        for_each(lambda tenant: tenant.publish(Bundle(tenant.namespace)), [placed, control])
        placed.wait(lambda: placed.wait_for_catalog()["spec"]["nodeName"] == node.name, "the move")

    assert control.catalog_pod()["spec"]["nodeName"] != node.name
    assert changes(opmedic, control) == []
