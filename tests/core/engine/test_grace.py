import pytest

from functions.sandbox import objects
from functions.sandbox.events import object_event, ping
from functions.sandbox.waiting import wait_until
from tests.support import faults
from tests.support.cases import case_objects

SUBSCRIPTIONS = "reset_subscription_status"


def mid_upgrade(cluster):
    return faults.wedged_subscription(cluster, currentCSV="db.v2.0.0")


@pytest.mark.parametrize(
    ("target", "case"),
    [
        ("replace_catalog_pod", "catalog-pod-stuck-terminating.json"),
        ("release_leader_lock", "lock-holder-gone.json"),
        (SUBSCRIPTIONS, "subscription-mid-upgrade.json"),
    ],
)
def test_it_waits_across_a_restart_and_then_repairs(cluster, function, records, target, case):
    cluster.load(*case_objects(case))
    first = function(target)
    first.post(ping())
    records.age(60)
    first.post(ping())
    assert [each["outcome"] for each in first.outcomes()] == ["waiting", "waiting"]
    assert cluster.writes() == []

    first.kill()
    records.age(61)
    assert function(target).post(ping()).status == 200
    assert len(cluster.writes()) == 1
    assert records.leases("grace") == []


def test_it_really_runs_out(cluster, function):
    event, process = (
        object_event(mid_upgrade(cluster)),
        function(SUBSCRIPTIONS, OPMEDIC_GRACE_SECONDS=0.2),
    )
    assert process.post(event).status == 204
    wait_until(lambda: process.post(event).status == 200, "the repair")


@pytest.mark.parametrize("by_tick", [True, False])
def test_it_starts_again_after_healing(cluster, function, records, by_tick):
    process, subscription = function(SUBSCRIPTIONS), mid_upgrade(cluster)
    event = ping() if by_tick else object_event(subscription)
    process.post(event)
    records.age(1000)

    csv = cluster.create(objects.csv("db.v2.0.0"))
    process.post(event)
    assert records.leases("grace") == []
    cluster.delete(csv)
    assert process.post(event).status == 204
    assert cluster.writes() == []


def test_it_starts_again_after_a_finding_that_does_not_wait(cluster, function, records):
    process, subscription = function(SUBSCRIPTIONS), mid_upgrade(cluster)
    cluster.create(objects.csv("db.v1.0.0"))
    process.post(ping())
    records.age(1000)

    second = cluster.create(objects.csv("db.v2.0.0"))
    cluster.patch_status(subscription, {"conditions": [objects.condition("ResolutionFailed")]})
    process.post(ping())
    cluster.delete(second)
    process.post(ping())
    assert [(each["rule"], each["outcome"]) for each in process.outcomes()] == [
        ("wedged-subscription", "waiting"),
        ("duplicate-csv", "reported"),
        ("wedged-subscription", "waiting"),
    ]


def test_it_starts_again_for_a_replaced_object(cluster, function, records):
    process, old = function(SUBSCRIPTIONS), mid_upgrade(cluster)
    process.post(ping())
    records.age(1000)
    cluster.delete(old)
    cluster.create(objects.subscription(status=old["status"]))
    assert process.post(ping()).status == 204
    assert cluster.writes() == []


def test_it_starts_again_for_another_state(cluster, function, records):
    process, subscription = function(SUBSCRIPTIONS), mid_upgrade(cluster)
    process.post(ping())
    records.age(1000)
    cluster.patch_status(subscription, {"currentCSV": "db.v3.0.0"})
    assert process.post(ping()).status == 204
    assert cluster.writes() == []


def test_the_record_of_a_deleted_object_goes(cluster, function, records):
    process, subscription = function(SUBSCRIPTIONS), mid_upgrade(cluster)
    process.post(ping())
    assert len(records.leases("grace")) == 1
    cluster.delete(subscription)
    process.post(ping())
    assert records.leases("grace") == []


def test_a_first_seen_time_in_the_future_counts_as_now(cluster, function, records):
    process, _ = function(SUBSCRIPTIONS), mid_upgrade(cluster)
    process.post(ping())
    records.age(-(10**8))
    assert process.post(ping()).status == 204
    records.age(121)
    assert process.post(ping()).status == 200


@pytest.mark.parametrize(
    ("target", "case"),
    [
        ("release_leader_lock", "lock-holder-gone.json"),
        (SUBSCRIPTIONS, "subscription-mid-upgrade.json"),
    ],
)
def test_a_silenced_state_leaves_no_event_while_it_may_pass(
    cluster, function, records, target, case
):
    process = function(target)
    loaded = cluster.load(*case_objects(case))
    (name,) = {each["metadata"].get("namespace") for each in loaded} - {None}
    silence = {"metadata": {"annotations": {"opmedic/ignore": "true"}}}
    cluster.patch(cluster.get("Namespace", name), silence)
    process.post(ping())
    assert cluster.list("Event", name) == []

    records.age(121)
    process.post(ping())
    assert [event["reason"] for event in cluster.list("Event", name)] == ["Ignored"]

    records.change("grace", lambda _: {"since": "damaged"})
    assert process.post(ping()).status == 204
    assert [each["outcome"] for each in process.outcomes()] == ["ignored"] * 3
    assert cluster.writes() == []
