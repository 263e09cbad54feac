"""After a repair, events and ticks check whether the operator is back."""

import json
from datetime import datetime, timedelta

import pytest

from functions.core.engine import journal
from functions.core.model.settings import Settings
from functions.core.records.history import RECOVERY_SECONDS
from functions.core.records.outbox import KEPT_SECONDS
from functions.sandbox import objects
from functions.sandbox.events import object_event, ping
from tests.core.reporting.support import in_process, series
from tests.support import faults

PODS, LOCKS, SUBSCRIPTIONS = faults.AT_ONCE


def new_catalog_pod(cluster, **overrides):
    return cluster.create(objects.catalog_pod(cluster.list("CatalogSource")[0], **overrides))


def new_leader(cluster):
    pod = objects.pod("successor")
    return cluster.load(pod, objects.lock(pod, "db-lock"))[0]


def new_install(cluster):
    (subscription,) = cluster.list("Subscription")
    plan = cluster.create(objects.install_plan(subscription))
    cluster.create(objects.csv())
    return cluster.patch_status(subscription, objects.installed_status(plan, objects.now()))


CURES = {PODS: new_catalog_pod, LOCKS: new_leader, SUBSCRIPTIONS: new_install}


class AnHourAhead:
    @staticmethod
    def now(zone):
        return datetime.now(zone) + timedelta(hours=1)


def reasons(cluster):
    return sorted(event["reason"] for event in cluster.list("Event"))


@pytest.mark.parametrize("target", CURES)
def test_a_tick_tells_of_a_late_recovery(cluster, records, sink, function, target):
    process = function(target, OPMEDIC_SINK=sink.url)
    process.post(object_event(faults.AT_ONCE[target](cluster)))
    process.post(ping())
    assert sink.types(records) == ["repaired"]

    records.age(RECOVERY_SECONDS)
    process.post(ping())
    process.post(ping())
    assert sink.types(records) == ["repaired", "not-recovered"]
    assert len(series(process.get("/metrics").data, "opmedic_unrecovered_repairs")) == 1

    CURES[target](cluster)
    process.post(ping())
    process.post(ping())
    assert sink.types(records) == ["repaired", "not-recovered", "closed"]
    assert series(process.get("/metrics").data, "opmedic_unrecovered_repairs") == []
    assert reasons(cluster) == ["NotRecovered", "Recovered", "Repaired"]


@pytest.mark.parametrize("target", [PODS, SUBSCRIPTIONS])
def test_an_event_tells_of_it_at_once(cluster, records, sink, function, target):
    process = function(target, OPMEDIC_SINK=sink.url)
    process.post(object_event(faults.AT_ONCE[target](cluster)))
    process.post(object_event(CURES[target](cluster)))
    assert sink.types(records) == ["repaired", "closed"]
    assert sink.events[1]["outcome"] == "recovered"


def test_a_repair_costs_one_write_after_it_and_other_pods_cost_nothing(cluster, function):
    # A process of its own: a shared one may remember a finding of this name, and look for it.
    process = function(PODS, OPMEDIC_CLUSTER_NAME="one-repair")
    process.post(object_event(faults.dead_catalog_pod(cluster)))
    calls = cluster.requests()
    after = calls[[call.summary for call in calls].index("delete pods") + 1 :]
    assert [call.verb for call in after if call.resource == "leases"] == ["update"]

    other = cluster.load(objects.catalog_source("other"))[0]
    pods = cluster.create(objects.catalog_pod(other)), new_catalog_pod(cluster, phase="Pending")
    cluster.forget_requests()
    assert [process.post(object_event(pod)).status for pod in pods] == [204, 204]
    assert cluster.requests() == []


def test_not_recovered_names_the_cause_that_is_open(cluster, records, sink, function, monkeypatch):
    process = function(PODS, OPMEDIC_SINK=sink.url)
    process.post(object_event(faults.dead_catalog_pod(cluster)))
    waiting = {"waiting": {"reason": "ImagePullBackOff"}}
    (container,) = objects.pod_status("Pending")["containerStatuses"]
    status = {"containerStatuses": [container | {"state": waiting}]}
    new_catalog_pod(cluster, name="next", phase="Pending", status=status)
    failing = {"connectionState": {"lastObservedState": "TRANSIENT_FAILURE"}}
    cluster.patch_status(cluster.list("CatalogSource")[0], failing)
    # The server stamps the pod as new, so the rule's clock must run ahead to call it stuck.
    monkeypatch.setattr("functions.core.engine.sweep.datetime", AnHourAhead)
    monkeypatch.setattr("functions.core.engine.executor.datetime", AnHourAhead)
    in_process(cluster, "explain_operator", Settings(grace_seconds=0)).on_tick()
    records.change("finding", lambda _: {"outbox": []})  # that function has no sink
    records.age(RECOVERY_SECONDS)
    process.post(ping())
    assert sink.types(records) == ["repaired", "not-recovered"]
    assert sink.events[1]["reason"].startswith(
        "pod next is Pending and not Ready (ImagePullBackOff); unavailable-catalog on CatalogSource"
    )


def test_the_record_has_how_the_pod_ended_and_no_env_value(cluster, records, function):
    env = [{"name": "PASSWORD", "value": "hunter2"}]
    spec = {"containers": [{"name": "main", "image": "example.invalid/main", "env": env}]}
    cluster.load(objects.catalog_source())
    pod = new_catalog_pod(cluster, name="dead", phase="Failed", reason="Evicted", spec=spec)
    function(PODS).post(object_event(pod))
    (record,) = records.read("repair")
    assert record["pods"] == [
        {
            "name": "dead",
            "phase": "Failed",
            "reason": "Evicted",
            "exit_code": 137,
            "node": "worker-1",
        }
    ]
    assert "hunter2" not in json.dumps(cluster.list("Lease", "opmedic"))


def test_history_is_bounded_and_expires(cluster, records, monkeypatch):
    monkeypatch.setattr(journal, "MAX_REPAIRS", 2)
    service = in_process(cluster, PODS, Settings())
    for name in "abc":
        faults.dead_catalog_pod(cluster, name)
        service.on_tick()
    service.on_tick()
    assert sorted(record["target"]["name"] for record in records.read("repair")) == ["b", "c"]
    records.age(KEPT_SECONDS)
    service.on_tick()
    assert records.read("repair") == []


@pytest.mark.parametrize(
    "damage", [{"outbox": [1]}, {"finding": {}}, {"recovery": "?"}, {"steps": [{}]}, {"time": 1e99}]
)
def test_a_damaged_record_stops_no_repair(cluster, records, function, damage):
    process = function(PODS)
    process.post(object_event(faults.dead_catalog_pod(cluster)))
    records.change("repair", lambda _: damage)
    faults.dead_catalog_pod(cluster)
    assert process.post(ping()).status == 200
