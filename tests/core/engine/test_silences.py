"""`opmedic/ignore` along a chain, `opmedic/freeze`, and the gauge of states, on the API server."""

import contextlib

import pytest

from functions.core.model.settings import Settings
from functions.sandbox import objects
from functions.sandbox.events import object_event
from functions.sandbox.operator import installed_operator
from tests.core.reporting.support import BrokenOperator, in_process, series
from tests.support import faults

PODS, LOCKS, _ = faults.AT_ONCE
LATER, PAST = "2999-01-31", "2001-01-31 18:00"


def annotate(cluster, obj, value, key="opmedic/ignore"):
    cluster.patch(obj, {"metadata": {"annotations": {key: value}}})


@pytest.fixture
def freeze(cluster):
    home = cluster.get("Namespace", "opmedic")
    yield lambda value: annotate(cluster, home, value, "opmedic/freeze")
    annotate(cluster, home, None, "opmedic/freeze")


@pytest.mark.parametrize("target", faults.AT_ONCE)
def test_a_freeze_holds_every_repair_and_the_finding_is_told(
    cluster, function, records, freeze, target
):
    event, process = object_event(faults.AT_ONCE[target](cluster)), function(target)
    for value, says in ((LATER, "until 2999-02-01T00:00:00Z"), ("soon", "is not true, false")):
        freeze(value)
        assert process.post(event).status == 204
        assert says in process.outcomes()[-1]["reason"]
    assert cluster.writes() == []
    assert [each["latest"]["type"] for each in records.read("finding")] == [
        "opmedic.finding.opened"
    ]
    freeze(PAST)
    assert process.post(event).status == 200


@pytest.mark.parametrize("kind", ["Subscription", "ClusterServiceVersion", "Deployment"])
def test_a_silence_on_the_operator_holds_the_repair_of_its_lock(cluster, function, kind):
    event, process = object_event(faults.dead_leader(cluster)), function(LOCKS)
    built = installed_operator("db", objects.NAMESPACE, workload="db")
    (obj,) = (each for each in cluster.load(*built[:4]) if each["kind"] == kind)
    annotate(cluster, obj, LATER)
    assert process.post(event).status == 204
    assert process.outcomes()[0]["reason"].startswith(kind)
    annotate(cluster, obj, PAST)
    assert process.post(event).status == 200


def test_a_shared_catalog_waits_only_if_all_its_operators_are_silenced(cluster, function):
    event, process = object_event(faults.dead_catalog_pod(cluster)), function(PODS)
    first, second = cluster.load(objects.subscription("a"), objects.subscription("b"))
    annotate(cluster, first, "true")
    annotate(cluster, second, "true")
    assert process.post(event).status == 204
    annotate(cluster, second, None)
    assert process.post(event).status == 200


def test_a_silence_closes_the_finding_on_the_pod_and_its_end_opens_it_again(cluster, records):
    broken, subscription = BrokenOperator(cluster), cluster.get("Subscription", "db", "team-a")
    service = in_process(cluster, "explain_operator", Settings(grace_seconds=0))

    def told(value):
        annotate(cluster, subscription, value)
        assert not service.on_tick().errors
        (record,) = records.read("finding")
        return record["latest"]["type"].rpartition(".")[2], record["latest"]["outcome"]

    def states():
        return series(service.telemetry.metrics(), "opmedic_operator_state")

    with contextlib.closing(service):
        assert told("next week") == ("opened", "reported")
        assert told(LATER) == ("closed", "ignored")
        assert told(PAST) == ("opened", "reported")
        operator = {"kind": "Subscription", "namespace": "team-a", "name": "db"}
        assert states() == [operator | {"state": "stuck"}]
        broken.become_ready("2001-01-01T00:00:00Z")
        service.on_tick()
        assert states() == [operator | {"state": "healthy"}]
