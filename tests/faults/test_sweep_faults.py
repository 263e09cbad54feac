"""A sweep gets to every object, however its lists fail and however little time it has."""

import json
import time

import pytest

from functions.sandbox import objects
from functions.sandbox.events import ping
from tests.cli.support import healthy_namespace
from tests.faults.fleet import CATALOG, LOCK, PLACEMENT, SUBSCRIPTION
from tests.faults.proxy import ALWAYS, after, on, plain, status
from tests.support import faults


def catalog_pods(cluster, phases):
    """Each of a catalog of its own, so that no budget interferes. They list in this order."""
    sources = [objects.catalog_source(f"catalog-{n}") for n in range(len(phases))]
    pods = [objects.catalog_pod(sources[n], f"pod-{n:02}", phase) for n, phase in enumerate(phases)]
    cluster.load(*pods)


def a_later_page(call):
    return "continue" in call.query


def expired_with_a_new_token(call, forward):
    return status(410, metadata={"continue": call.query["continue"]})(call, forward)


@pytest.mark.parametrize("fault", [status(410), expired_with_a_new_token, status(500)])
def test_a_page_that_fails_once_costs_no_object(fault, cluster, proxy, fleet):
    catalog_pods(cluster, ["Failed"] * 6)
    proxy.page_size = 2
    proxy.inject(fault, a_later_page, skip=1)

    answer = fleet(CATALOG).post(ping())

    assert len(answer.json()["repairs"]) == 6
    assert sorted(proxy.repairs()) == [f"delete pods pod-{n:02}" for n in range(6)]


def test_tokens_that_always_expire_end_the_sweep_with_an_error(cluster, proxy, fleet):
    catalog_pods(cluster, ["Running"] * 3)
    proxy.page_size = 2
    expiries = proxy.inject(status(410), a_later_page, ALWAYS)

    answer = fleet(CATALOG).post(ping())

    assert answer.status >= 400
    assert expiries.hits < 10


def test_a_sweep_waits_as_long_as_retry_after_asks(cluster, proxy, fleet):
    faults.staged_dead_catalog_pod(cluster)
    proxy.inject(status(429, retry_after=1), on("list", "pods"))

    assert fleet(CATALOG).post(ping()).status == 200

    refused, repeated = filter(on("list", "pods"), proxy.calls)
    assert repeated.arrived - refused.arrived >= 1


@pytest.mark.parametrize("code", [403, 500])
def test_one_namespace_that_fails_does_not_stop_the_rest(code, cluster, proxy, fleet):
    *_, last = [faults.staged_dead_leader(cluster, name) for name in ("a-broken", "b-works")]
    proxy.inject(status(code), lambda call: call.namespace == "a-broken", ALWAYS)

    assert fleet(LOCK).post(ping()).status == 200

    assert proxy.repairs() == last.writes


def test_a_failed_list_of_pods_makes_no_holder_look_gone(cluster, proxy, fleet):
    cluster.load(faults.staged_vanished_leader(cluster).related)
    proxy.inject(status(500), on("list", "pods"), ALWAYS)

    fleet(LOCK, OPMEDIC_GRACE_SECONDS="0").post(ping())

    assert not proxy.repairs()


def ticks_to_first_repair(proxy, fleet):
    """Each tick goes to the other replica: only the cluster can tell it where to go on."""
    replicas = fleet.pair(CATALOG, hurried=True)
    for tick in range(1, 13):
        replicas[tick % 2].post(ping())
        if proxy.repairs():
            return tick
    raise AssertionError("the end of the list never had its turn")


def test_the_end_of_a_slow_list_gets_its_turn(cluster, proxy, fleet):
    catalog_pods(cluster, ["Running"] * 9 + ["Failed"])
    proxy.page_size = 1
    proxy.inject(after(lambda: time.sleep(0.25)), on("list", "pods"), ALWAYS)

    assert ticks_to_first_repair(proxy, fleet) > 1


def test_the_end_of_the_list_gets_its_turn_behind_objects_that_stall(cluster, proxy, fleet):
    catalog_pods(cluster, ["Failed"] * 9)
    stalling = {f"pod-{n:02}" for n in range(8)}
    proxy.inject(proxy.hang, lambda call: call.name in stalling, ALWAYS)

    ticks_to_first_repair(proxy, fleet)

    assert proxy.repairs() == ["delete pods pod-08"]


def sweep(process):
    """Its log line, which must agree with the metric."""
    process.clear_log()
    process.post(ping())
    lines = [json.loads(line) for line in process.log.splitlines() if line.startswith("{")]
    (line,) = (each for each in lines if each["message"] == "swept")
    gauge = f'opmedic_last_sweep_skipped{{function="{process.target}"}} {len(line["skipped"])}.0'
    assert gauge in process.get("/metrics").data.decode()
    assert line["complete"] == (not line["skipped"])
    return line


@pytest.mark.parametrize(
    ("failing", "says"),
    [
        (a_later_page, "Pods: cannot list pods"),
        (on("get", "pods"), "Pod operators/pod-02: cannot get pods"),
        (on("list", "leases"), "everything: cannot list leases"),
    ],
)
def test_a_sweep_says_what_it_skipped(failing, says, cluster, proxy, fleet):
    catalog_pods(cluster, ["Running", "Running", "Failed"])
    proxy.page_size = 2
    proxy.inject(status(500), failing, ALWAYS)

    (skipped,) = sweep(fleet(CATALOG))["skipped"]

    assert skipped.startswith(says)
    proxy.heal()
    assert sweep(fleet(CATALOG))["complete"]


@pytest.mark.parametrize("resource", ["deployments", "catalogsources"])
def test_a_proxys_404_does_not_read_as_there_are_none(resource, cluster, proxy, fleet):
    cluster.load(*healthy_namespace("db"))
    proxy.inject(plain(404, "no route"), on(resource=resource), ALWAYS)

    skipped = sweep(fleet("explain_operator"))["skipped"]

    assert any(resource in each.lower() and each.endswith("answered 404") for each in skipped)


def test_a_cluster_without_olm_is_swept_completely(cluster, proxy, fleet):
    olm = ("catalogsources", "subscriptions", "installplans", "clusterserviceversions")
    proxy.inject(plain(404, "not found"), lambda call: call.resource in olm, ALWAYS)

    assert sweep(fleet(SUBSCRIPTION))["complete"]


def test_a_list_that_fails_is_not_asked_for_again_for_each_object(cluster, proxy, fleet):
    cluster.load(*healthy_namespace(*"abcdef"))

    def whole_csvs(call):
        is_of_all = on("list", "clusterserviceversions")(call) and not call.namespace
        return is_of_all and call.query["limit"] == "200"  # metadata comes in larger pages

    failures = proxy.inject(status(500), whole_csvs, ALWAYS)

    sweep(fleet("explain_operator"))

    assert failures.hits <= 6  # three tries for the rules, and three for the scan


@pytest.mark.parametrize(
    "damage",
    [
        {"opmedic/record": "{"},
        {"opmedic/format": "2"},
        {"opmedic/record": '{"scan": "pods olm.catalogSource", "token": "x", "after": "a/b"}'},
    ],
)
def test_a_damaged_cursor_is_named_and_replaced(damage, cluster, proxy, fleet, records):
    catalog_pods(cluster, ["Running"] * 9 + ["Failed"])
    proxy.page_size = 1
    proxy.inject(after(lambda: time.sleep(0.25)), on("list", "pods"), ALWAYS)
    assert sweep(fleet(CATALOG, hurried=True))["skipped"][-1].startswith(
        "the sweep: out of time in pods"
    )
    (lease,) = records.leases("cursor")
    cluster.patch(lease, {"metadata": {"annotations": damage}})
    proxy.heal()

    assert not sweep(fleet(CATALOG))["complete"]

    assert not records.leases("cursor")
    assert sweep(fleet(CATALOG))["complete"]
    assert proxy.repairs() == ["delete pods pod-09"]


def test_a_page_that_is_too_large_is_read_in_parts(cluster, proxy, fleet):
    catalog_pods(cluster, ["Running", "Failed"])
    proxy.inject(
        proxy.hang, lambda call: call.resource == "pods" and call.query.get("limit") == "200"
    )

    ticks_to_first_repair(proxy, fleet)

    assert "20" in [call.query["limit"] for call in filter(on("list", "pods"), proxy.calls)]


def test_a_page_that_never_comes_starves_no_other_list(cluster, proxy, fleet):
    catalog_pods(cluster, ["Running"] * 3)
    cluster.load(objects.catalog_source("a"), objects.catalog_source("b"))
    process = fleet(PLACEMENT, hurried=True, OPMEDIC_DRY_RUN="true")
    sweep(process)
    first, *others = dict.fromkeys(
        call.resource for call in proxy.calls if call.verb == "list" and call.resource != "leases"
    )
    proxy.reset()
    proxy.page_size = 1
    proxy.inject(proxy.hang, lambda call: call.resource == first and a_later_page(call), ALWAYS)

    lines = [sweep(process) for _ in range(3)]

    assert not any(line["complete"] for line in lines)
    assert "pods" in others
    assert any(call.resource == "pods" and a_later_page(call) for call in proxy.calls)
