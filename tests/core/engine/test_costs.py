"""API calls and memory follow the job, not the size of the objects around it."""

import contextlib
import json
import tracemalloc
from collections import Counter

import pytest

from functions import registry
from functions.core.hosts import cloud_events
from functions.core.hosts.service import FunctionService
from functions.core.kube.connection import Connection
from functions.sandbox import objects
from functions.sandbox.events import object_event
from tests.cli.support import healthy_namespace

pytestmark = pytest.mark.any_version
UNRESOLVED = {"conditions": [objects.condition("ResolutionFailed", message="no way")]}


@pytest.fixture
def services(cluster):
    settings = registry.load_settings({"OPMEDIC_NAMESPACE": "opmedic"})
    rules, connection = registry.load_rules(settings), Connection(str(cluster.kubeconfig))
    with contextlib.ExitStack() as stack:
        yield {
            target: stack.enter_context(
                contextlib.closing(
                    FunctionService(function, rules.of(function), settings, connection)
                )
            )
            for target, function in registry.FUNCTIONS.items()
        }


def deliver(services, obj):
    """To each function whose Trigger takes it."""
    event = object_event(obj)
    for target, service in services.items():
        change = cloud_events.parse(event.headers, event.body, service.triggers.by_kind)
        if change and change.ref.kind in {t.kind for t in registry.FUNCTIONS[target].triggers}:
            assert not service.on_change(change).errors


def peak_megabytes(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


def test_a_healthy_operators_events_cost_two_calls(cluster, services):
    calls = {}
    for obj in cluster.load(*healthy_namespace("db"))[-4:]:
        cluster.forget_requests()
        deliver(services, obj)
        calls[obj["kind"]] = len(cluster.requests())

    assert calls == {
        "Subscription": 2,
        "InstallPlan": 0,
        "ClusterServiceVersion": 0,
        "Deployment": 0,
    }


def test_a_healthy_event_still_ends_the_grace_that_another_process_began(
    cluster, services, records, function
):
    *_, subscription, _, csv, _ = cluster.load(*healthy_namespace("db"))
    cluster.delete(csv)
    function("reset_subscription_status").post(object_event(subscription))
    assert len(records.leases("grace")) == 1

    cluster.create(objects.csv())
    deliver(services, subscription)

    assert not records.leases("grace")


def test_a_settled_subscriptions_event_ends_the_grace_of_its_unpack(cluster, services, records):
    *_, subscription, _, _, _ = cluster.load(*healthy_namespace("db"))
    unpack = {"retry_bundle_unpack": services["retry_bundle_unpack"]}
    deliver(unpack, cluster.patch_status(subscription, objects.unpack_failed_status()))
    assert len(records.leases("grace")) == 1

    deliver(unpack, cluster.patch_status(subscription, {"conditions": []}))

    assert not records.leases("grace")


@pytest.mark.parametrize("target", ["reset_subscription_status", "explain_operator"])
def test_the_suspects_of_a_sweep_share_their_lists(cluster, services, target):
    for obj in cluster.load(*healthy_namespace(*"abcdef")):
        if obj["kind"] == "Subscription":
            cluster.patch_status(obj, UNRESOLVED)
        elif obj["kind"] == "ClusterServiceVersion":
            cluster.create(objects.csv(obj["metadata"]["name"].replace("v1", "v2")))
    cluster.forget_requests()

    assert not services[target].on_tick().errors

    requests = [each for each in cluster.requests() if each.namespace == objects.NAMESPACE]
    assert {r.name for r in requests if r.resource == "subscriptions"} >= set("abcdef")
    lists = Counter((r.resource, json.dumps(r.query)) for r in requests if r.verb == "list")
    assert set(lists.values()) == {1}


def test_a_burst_of_events_shares_the_lists_that_are_newer_than_each(
    cluster, services, monkeypatch
):
    for module in ("hosts.bursts", "kube.recent"):  # so that no list expires on a slow machine
        monkeypatch.setattr(f"functions.core.{module}.SECONDS", 3600)
    loaded = cluster.load(*healthy_namespace(*"abcd"))
    burst = [cluster.patch_status(o, UNRESOLVED) for o in loaded if o["kind"] == "Subscription"]
    explainer = {"explain_operator": services["explain_operator"]}

    def lists_for(*subscriptions):
        cluster.forget_requests()
        for subscription in subscriptions:
            deliver(explainer, subscription)
        lists = Counter(r.resource for r in cluster.requests() if r.verb == "list")
        assert lists["subscriptions"] == lists["clusterserviceversions"]
        return lists["subscriptions"]

    assert lists_for(*burst) == 1
    assert lists_for(burst[0], burst[0]) == 2  # each repeat is a request to look again
    assert lists_for(cluster.patch_status(burst[1], {"lastUpdated": objects.now()})) == 1
    assert lists_for(burst[2], burst[2]) == 1


def test_a_finished_pods_event_reads_no_large_config_map(cluster, services):
    (pod,) = cluster.load(objects.pod(phase="Succeeded"))
    bulk = {"metadata": {"annotations": {"applied": "x" * 200_000}}, "data": {"a": "b"}}
    for n in range(10):
        cluster.create(objects.build("v1", "ConfigMap", f"c{n}", objects.NAMESPACE, **bulk))
    cluster.forget_requests()

    deliver(services, pod)

    (table,) = cluster.requests()
    assert table.query == {"includeObject": "None"}


def test_a_sweep_never_holds_a_page_of_large_plans(cluster, services):
    *_, subscription, _, _, _ = cluster.load(*healthy_namespace("db"))
    for _ in range(40):
        plan = objects.install_plan(subscription, spec={"source": "x" * 550_000}, status=None)
        cluster.create(plan)
    cluster.forget_requests()

    assert peak_megabytes(services["reset_subscription_status"].on_tick) < 8  # of 22

    assert "installplans" in {each.resource for each in cluster.requests()}
