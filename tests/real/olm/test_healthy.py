"""The ordinary life of OLM's operators and their nodes, of which opmedic must not say a word."""

import time

import pytest

from tests.real.cluster import eventually
from tests.real.olm.bundles import Bundle
from tests.real.olm.reports import states
from tests.real.olm.tenant import CATALOG, namespace_of, side_by_side

# Every Subscription rule may write, so that a mistake of any shows.
OPMEDIC_VALUES = {
    "olm": "v0",
    "settings": {"graceSeconds": 60, "rules": {"orphan-csv": "repair", "missing-csv": "repair"}},
}

# Each case yields at the moments worth a diagnosis: their name, and the state to expect.


def automatic(tenant):
    first = Bundle("anvil", warms_up=True)
    second = Bundle("anvil", "1.1.0", replaces="1.0.0", warms_up=True)
    third = Bundle("anvil", "1.2.0", replaces="1.1.0")
    fourth = Bundle("anvil", "1.3.0", replaces="1.2.0")
    tenant.offer(first)
    tenant.subscribe("anvil")
    tenant.wait_for_csv(first, phase="Installing")
    yield "installing", "progressing"
    tenant.finish_warming_up()
    tenant.wait_installed(first)
    yield "installed", "healthy"

    tenant.publish(first, second)
    tenant.wait_for_csv(second, phase="Installing")
    yield "upgrading", "progressing"
    tenant.finish_warming_up()
    tenant.wait_installed(second)
    tenant.publish(first, second, third, fourth)  # two steps in a row
    tenant.wait_installed(fourth)
    yield "upgraded", "healthy"

    tenant.delete("Subscription", "anvil")
    yield "unsubscribed", "healthy"
    tenant.delete("ClusterServiceVersion", fourth.csv_name)


def manual(tenant):
    old, new = Bundle("bellows"), Bundle("bellows", "1.1.0", replaces="1.0.0")
    tenant.offer(old)
    subscription = tenant.subscribe("bellows", installPlanApproval="Manual")
    tenant.wait_for_condition(subscription, "InstallPlanPending")
    yield "install-awaits-approval", "waiting"
    tenant.approve(old)
    tenant.wait_installed(old)
    tenant.publish(old, new)
    tenant.wait_for_condition(subscription, "InstallPlanPending")
    yield "upgrade-awaits-approval", "waiting"
    tenant.approve(new)
    tenant.wait_installed(new)
    yield "upgraded", "healthy"


def all_namespaces_with_a_dependency(tenant):
    bundle, dependency = Bundle("chisel", needs_package="dowel"), Bundle("dowel")
    tenant.add_group(targetNamespaces=None)
    tenant.publish(bundle, dependency)
    tenant.subscribe("chisel")
    tenant.wait_installed(bundle)
    tenant.wait_installed(dependency)
    tenant.wait(
        lambda: tenant.client.find("ClusterServiceVersion", bundle.csv_name, "default"), "a copy"
    )
    yield "installed", "healthy"


def csv_deleted_first(tenant):
    bundle = Bundle("easel")
    tenant.install(bundle)
    yield "installed", "healthy"
    tenant.delete("ClusterServiceVersion", bundle.csv_name)
    time.sleep(5)  # a person types the second command
    tenant.delete("Subscription", "easel")


def namespace_deleted(tenant):
    tenant.install(Bundle("funnel"))
    yield "installed", "healthy"
    tenant.client.delete(tenant.client.get("Namespace", tenant.namespace))
    tenant.wait(lambda: not tenant.client.find("Namespace", tenant.namespace), "it to go")


def applied_in_any_order(tenant):
    bundle = Bundle("gimlet")
    tenant.subscribe("gimlet")
    time.sleep(5)  # for OLM to complain
    tenant.offer(bundle)
    tenant.wait_installed(bundle)
    yield "installed", "healthy"


def neighbours_upgraded_together(tenant):
    olds = [Bundle("hammer"), Bundle("tongs")]
    news = [Bundle(old.package, "1.1.0", replaces="1.0.0") for old in olds]
    tenant.offer(*olds)
    for old in olds:
        tenant.subscribe(old.package)
    for old in olds:
        tenant.wait_installed(old)
    tenant.publish(*olds, *news)
    for new in news:
        tenant.wait_installed(new)
    yield "upgraded", "healthy"


def reinstalled(tenant):
    bundle = Bundle("jigsaw")
    tenant.install(bundle)
    tenant.delete("Subscription", "jigsaw")
    tenant.delete("ClusterServiceVersion", bundle.csv_name)
    tenant.subscribe("jigsaw")
    tenant.wait_installed(bundle)
    yield "installed", "healthy"


def pod_and_catalog_restarted(tenant):
    bundle = Bundle("kiln")
    tenant.install(bundle)
    for pod in [*tenant.list("Pod", "app=kiln"), tenant.catalog_pod()]:
        tenant.delete("Pod", pod["metadata"]["name"])
    tenant.wait_for_catalog()
    tenant.wait_for_rollout(bundle)
    yield "back", "healthy"


def rolled_out_with_a_new_setting(tenant):
    bundle = Bundle("lathe")
    tenant.install(bundle)
    (pod,) = tenant.list("Pod", "app=lathe")
    tenant.change_subscription("lathe", config={"env": [{"name": "LOG_LEVEL", "value": "debug"}]})
    tenant.wait_until_gone(pod)
    tenant.wait_for_rollout(bundle)
    yield "rolled-out", "healthy"


def catalog_polled(tenant):
    """OLM starts a second pod at each poll, and deletes one of the two with a second's grace."""
    old, new = Bundle("mallet"), Bundle("mallet", "1.1.0", replaces="1.0.0")
    tenant.add_group()
    tenant.publish(old, updateStrategy={"registryPoll": {"interval": "45s"}})
    tenant.subscribe("mallet")
    tenant.wait_installed(old)
    poller, *_ = tenant.wait(lambda: tenant.list("Pod", "olm.catalogSource="), "a poll")
    tenant.wait_until_gone(poller)
    yield "nothing-new", "healthy"
    tenant.olm.push_bundle(new)
    tenant.olm.push_catalog(tenant.find("CatalogSource", CATALOG)["spec"]["image"], [old, new])
    tenant.wait_installed(new)
    yield "upgraded", "healthy"


CASES = [
    automatic,
    manual,
    all_namespaces_with_a_dependency,
    csv_deleted_first,
    namespace_deleted,
    applied_in_any_order,
    neighbours_upgraded_together,
    reinstalled,
    pod_and_catalog_restarted,
    rolled_out_with_a_new_setting,
    catalog_polled,
]
each_case = pytest.mark.parametrize("case", CASES, ids=namespace_of)


@pytest.fixture(scope="module")
def moments(olm, opmedic, cases):
    def play(case):
        tenant = olm.tenant(namespace_of(case))
        return [(name, state, diagnose(tenant, state)) for name, state in case(tenant)]

    def diagnose(tenant, wanted):
        """Just after an upgrade, the old pod may still be ending."""
        for _ in range(6):
            report = opmedic.cli("diagnose", "-n", tenant.namespace)
            is_early = wanted == "healthy" and "progressing" in states(tenant.namespace, report)
            if report["findings"] or not is_early:
                break
            time.sleep(5)
        return report

    return side_by_side(play, cases)


@pytest.fixture(scope="module")
def maintenance(real, moments, opmedic):
    """The second node is drained and rebooted, under the operators that the cases have left."""
    node = real.nodes[1]
    assert any(pod["spec"].get("nodeName") == node.name for pod in real.client.list("Pod"))
    try:
        node.drain()
        node.shut_down()
    finally:
        node.restore()

    def is_healthy():
        report = opmedic.cli("diagnose")
        return {each["state"] for each in report["operators"]} == {"healthy"} or time.sleep(5)

    eventually(is_healthy, lambda: f"health after the reboot, with {opmedic.cli('diagnose')}", 300)
    opmedic.wait_for_sweep()


@each_case
def test_each_moment_has_its_state_and_no_finding(case, moments):
    seen = moments[case].result()
    assert [(name, report["findings"]) for name, _, report in seen if report["findings"]] == []
    actual = {name: states(namespace_of(case), report) for name, _, report in seen}
    assert actual == {name: {state} for name, state, _ in seen}


@each_case
def test_there_is_no_write_no_event_and_no_message(case, moments, maintenance, opmedic):
    moments[case].result()
    assert any(request.resource == "subscriptions" for request in opmedic.requests())
    namespace = namespace_of(case)
    assert [(write.summary, write.body) for write in opmedic.writes(namespace)] == []
    assert opmedic.messages(namespace) == []


@pytest.mark.parametrize("case", [automatic], ids=namespace_of)
def test_nor_anywhere_else(case, maintenance, opmedic):
    assert [(write.summary, write.body) for write in opmedic.writes()] == []
    assert opmedic.messages() == []
    errors = [line["message"] for line in opmedic.log() if line["level"] == "error"]
    # A busy machine times out, after which opmedic tries again.
    assert [e for e in errors if "out of time" not in e and "did not answer in" not in e] == []
