"""The sources and the routing, with a recorder in the functions' place."""

import copy
import json
from operator import itemgetter

import pytest

from functions.sandbox import objects
from functions.sandbox.errors import SandboxError
from functions.sandbox.function_process import SOURCES
from functions.sandbox.knative.broker import Broker
from functions.sandbox.knative.routing import KnativeTrigger, Routing
from functions.sandbox.knative.sources import listening, tick
from functions.sandbox.waiting import wait_until
from tests.support.cases import recorded_events

CATALOG_PODS = {"replace_catalog_pod"}


def edited(routing, kind, **spec):
    manifests = copy.deepcopy(routing.manifests)
    first = next(obj for obj in manifests if obj["kind"] == kind)
    first["spec"] = objects.merge(first["spec"], spec)
    return Routing.of(manifests)


def broker_to(subscriber, routing, targets=SOURCES):
    return Broker(routing.triggers, dict.fromkeys(targets, subscriber.url))


def test_the_services_are_the_functions(routing):
    assert {service.target: service.source for service in routing.services} == {
        **SOURCES,
        "notify": "functions/finding_changed/main.py",
    }


def test_a_tick_reaches_each_function_once(routing, subscriber):
    deliveries = tick(routing, broker_to(subscriber, routing))
    assert sorted(delivery.trigger.target for delivery in deliveries) == sorted(SOURCES)
    assert {event.body for event in subscriber.events} == {b""}


def test_each_change_reaches_its_functions_and_no_other(cluster, routing, subscriber):
    cluster.load(objects.pod("there-before"))
    source, subscription = objects.catalog_source(), objects.subscription()
    plan = objects.install_plan(subscription, metadata={"name": "plan"}, status=None)
    update_pod = {"labels": {"olm.catalogSource": ""}}
    expected = [
        ("add", "catalog", "explain_operator"),
        ("add", "catalog", "place_catalog_pods"),
        ("add", "db", "explain_operator"),
        ("add", "db", "reset_subscription_status"),
        ("add", "db", "retry_bundle_unpack"),
        ("add", "plain", "release_leader_lock"),
        ("add", "plan", "explain_operator"),
        ("add", "update", "release_leader_lock"),
        ("add", "update", "replace_catalog_pod"),
        ("delete", "plan", "explain_operator"),
        ("delete", "plan", "reset_subscription_status"),
    ]
    broker = broker_to(subscriber, routing)
    with listening(cluster, routing, broker):
        pod = objects.catalog_pod(source, "update", metadata=update_pod, status=None)
        cluster.load(source, subscription, plan, objects.pod("plain", status=None), pod)
        cluster.delete(plan)
        wait_until(lambda: len(broker.deliveries) >= len(expected), "the deliveries")

    heard = [(delivery.event.attributes, delivery.trigger.target) for delivery in broker.deliveries]
    assert sorted((a["type"].split(".")[-1], a["name"], to) for a, to in heard) == expected


@pytest.mark.parametrize(("mode", "line"), [("Resource", 1), ("Reference", 10)])
def test_events_are_shaped_like_the_recorded_ones(cluster, routing, subscriber, mode, line):
    recorded = recorded_events()[line]
    headers = recorded["headers"]
    pod = objects.catalog_pod(objects.catalog_source(namespace="olm"), headers["Ce-Name"])
    with listening(cluster, routing, broker_to(subscriber, routing, CATALOG_PODS), mode):
        cluster.load(pod)
        event, *_ = wait_until(lambda: subscriber.events, "an event")

    fixed = itemgetter("Ce-Type", "Ce-Subject", "Ce-Kind", "Ce-Apiversion", "Content-Type")
    assert fixed(event.headers) == fixed(headers)
    assert {name for name in headers if name.startswith("Ce-")} <= event.headers.keys()
    assert json.loads(event.body).keys() == recorded["body"].keys()


@pytest.mark.parametrize(
    ("selector", "selected"),
    [
        ({"matchLabels": {"a": "1"}}, {"one"}),
        ({"matchExpressions": [{"key": "a", "operator": "Exists"}]}, {"one", "two"}),
        ({"matchExpressions": [{"key": "a", "operator": "DoesNotExist"}]}, {"none"}),
        (
            {"matchExpressions": [{"key": "a", "operator": "NotIn", "values": ["1"]}]},
            {"two", "none"},
        ),
    ],
)
def test_a_selector_means_the_same_here_and_on_the_server(cluster, routing, selector, selected):
    labels = {"one": {"a": "1"}, "two": {"a": "2"}, "none": {}}
    cluster.load(*(objects.pod(name, metadata={"labels": labels[name]}) for name in labels))
    resources = [{"apiVersion": "v1", "kind": "Pod", "selector": selector}]
    source = edited(routing, "ApiServerSource", resources=resources).sources[0]
    listed = cluster.list("Pod", selector=source.selector)
    assert {pod["metadata"]["name"] for pod in listed} == selected
    assert {name for name in labels if source.selects(labels[name])} == selected


def test_a_source_has_knatives_defaults(routing):
    source = edited(routing, "ApiServerSource", namespaceSelector=None, mode=None).sources[0]
    assert (source.namespace, source.mode) == ("opmedic", "Reference")


def test_a_source_of_a_cluster_scoped_kind_needs_no_namespace_selector(
    cluster, routing, subscriber
):
    nodes = [{"apiVersion": "v1", "kind": "Node"}]
    routing = edited(routing, "ApiServerSource", namespaceSelector=None, resources=nodes)
    broker = Broker([KnativeTrigger("nodes", "it", {"kind": "Node"})], {"it": subscriber.url})
    with listening(cluster, routing, broker):
        cluster.load(objects.node("new"))
        event, *_ = wait_until(lambda: subscriber.events, "an event")
    assert event.attributes["name"] == "new"


def test_a_trigger_takes_its_delivery_settings(routing):
    delivery = {"retry": 3, "backoffPolicy": "exponential", "backoffDelay": "PT0.5S"}
    trigger = edited(routing, "Trigger", delivery=delivery | {"timeout": "PT2M"}).triggers[0]
    assert (trigger.backoffs, trigger.timeout) == ((0.5, 1, 2), 120)


@pytest.mark.parametrize(
    ("kind", "spec", "message"),
    [
        ("Trigger", {"broker": "default"}, "no Broker default"),
        ("Trigger", {"subscriber": {"ref": {"name": "typo"}}}, "no Service typo"),
        ("Trigger", {"subscriber": {"ref": {"apiVersion": "v1"}}}, "no Service"),
        ("Trigger", {"filters": []}, "does not know spec.filters"),
        ("PingSource", {"sink": {"ref": {"namespace": "other"}}}, "no Broker opmedic"),
        ("ApiServerSource", {"owner": {"kind": "CatalogSource"}}, "does not know spec.owner"),
        ("ApiServerSource", {"namespaceSelector": {"matchLabels": {}}}, "only an empty"),
    ],
)
def test_what_cannot_be_routed_is_refused(routing, kind, spec, message):
    with pytest.raises(SandboxError, match=message):
        edited(routing, kind, **spec)
