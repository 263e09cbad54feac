from concurrent.futures import ThreadPoolExecutor

import pytest

from functions.sandbox import objects
from functions.sandbox.events import object_event, ping
from tests.support import faults

PODS, LOCKS, SUBSCRIPTIONS = faults.AT_ONCE
IGNORE = {"metadata": {"annotations": {"opmedic/ignore": "true"}}}
RULES = "dead-catalog-pod={0},stale-leader-lock={0},wedged-subscription={0}"


def outcomes(process):
    return [each["outcome"] for each in process.outcomes()]


def evict(cluster, process, name="catalog"):
    return process.post(object_event(faults.dead_catalog_pod(cluster, name))).status


@pytest.mark.parametrize("target", faults.AT_ONCE)
@pytest.mark.parametrize(
    ("env", "expected"),
    [
        ({"OPMEDIC_DRY_RUN": "true"}, ["dry-run"]),
        ({"OPMEDIC_RULES": RULES.format("report")}, ["reported"]),
        ({"OPMEDIC_RULES": RULES.format("off")}, []),
        ({"OPMEDIC_EXCLUDE_NAMESPACES": "kube-*,oper*"}, ["ignored"]),
    ],
)
def test_settings_hold_a_repair_back(cluster, function, records, target, env, expected):
    event, process = object_event(faults.AT_ONCE[target](cluster)), function(target, **env)
    assert [process.post(each).status for each in (event, ping())] == [204, 204]
    assert outcomes(process) == expected * 2
    assert cluster.writes() == records.leases("budget") == []
    assert len(cluster.list("Event")) == len(expected)


def test_an_excluded_namespace_gets_no_event(cluster, function):
    evict(cluster, function(PODS, OPMEDIC_EXCLUDE_NAMESPACES="kube-*,oper*"))
    assert [event["metadata"]["namespace"] for event in cluster.list("Event")] == ["opmedic"]


@pytest.mark.parametrize(
    ("target", "kind"),
    [
        *((PODS, kind) for kind in ("Pod", "CatalogSource", "Namespace")),
        *((LOCKS, kind) for kind in ("ConfigMap", "Pod", "Namespace")),
        *((SUBSCRIPTIONS, kind) for kind in ("Subscription", "Namespace")),
    ],
)
def test_the_annotation_keeps_it_off(cluster, function, target, kind):
    stale_event, process = object_event(faults.AT_ONCE[target](cluster)), function(target)
    is_namespace = kind == "Namespace"
    (obj,) = [cluster.get(kind, "operators")] if is_namespace else cluster.list(kind, "operators")
    cluster.patch(obj, IGNORE)
    assert process.post(stale_event).status == 204
    assert f"{kind} " in process.outcomes()[0]["reason"]
    assert cluster.writes() == []

    cluster.patch(obj, {"metadata": {"annotations": {"opmedic/ignore": "false"}}})
    assert process.post(stale_event).status == 200


def test_a_catalog_that_keeps_dying_is_no_hot_loop(cluster, function, records):
    one, other = function(PODS), function(PODS, OPMEDIC_NAMESPACE="opmedic")
    assert [evict(cluster, each) for each in (one, other, one, other)] == [200, 200, 200, 204]
    assert outcomes(other)[-1] == "budget-exhausted"
    assert evict(cluster, one, "unrelated") == 200

    records.age(30)
    assert one.post(ping()).status == 204
    records.age(32)
    assert [one.post(ping()).status, evict(cluster, one)] == [200, 204]
    records.age(62)
    assert one.post(ping()).status == 204

    records.age(1900)
    assert [one.post(ping()).status, evict(cluster, one), evict(cluster, one)] == [200] * 3
    assert evict(cluster, one) == 204


def test_deleting_its_lease_renews_a_budget(cluster, function, records):
    process = function(PODS)
    assert [evict(cluster, process) for _ in range(4)] == [200, 200, 200, 204]
    cluster.delete(*records.leases("budget"))
    assert process.post(ping()).status == 200


def test_replicas_that_race_keep_one_budget(cluster, function):
    replicas = [function(PODS), function(PODS, OPMEDIC_NAMESPACE="opmedic")]
    events = [object_event(faults.dead_catalog_pod(cluster)) for _ in range(8)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda each, event: each.post(event), replicas * 4, events))
    assert len(cluster.list("Pod")) == 5


def test_the_ceiling_holds_across_targets(cluster, function, records):
    process = function(PODS, OPMEDIC_CEILING=2)
    assert [evict(cluster, process, name) for name in "abc"] == [200, 200, 204]
    assert outcomes(process)[-1] == "ceiling-reached"
    assert [budget["repairs"] for budget in records.read("budget")] == [1, 1]
    records.age(602)
    assert process.post(ping()).status == 200


def test_a_spent_budget_takes_nothing_from_the_ceiling(cluster, function, records):
    for _ in range(5):
        evict(cluster, function(PODS))
    assert records.read("ceiling")[0]["repairs"] == 3


def test_with_nowhere_to_keep_a_budget_there_is_no_repair(cluster, function):
    process = function(PODS, OPMEDIC_NAMESPACE="missing")
    assert evict(cluster, process) == 422
    assert "cannot save the budget" in process.outcomes()[0]["reason"]
    assert cluster.writes() == []


@pytest.mark.parametrize("type_", ["budget", "ceiling"])
@pytest.mark.parametrize(
    ("annotations", "cause"),
    [({"opmedic/format": "2"}, "format '2'"), ({"opmedic/record": '{"repairs": "1"}'}, "damaged")],
)
def test_an_unreadable_record_stops_the_repair(
    cluster, function, records, type_, annotations, cause
):
    process = function(PODS)
    evict(cluster, process)
    cluster.patch(records.leases(type_)[0], {"metadata": {"annotations": annotations}})
    assert evict(cluster, process) == 422
    assert cause in process.outcomes()[-1]["reason"]
    assert len(cluster.writes()) == 1


def test_idle_records_are_cleaned_up(cluster, function, records):
    process = function(PODS)
    evict(cluster, process)
    process.post(ping())
    assert len(cluster.list("Lease", "opmedic")) == 3  # budget, ceiling and repair
    for lease in cluster.list("Lease", "opmedic"):
        cluster.patch(lease, {"spec": {"renewTime": "2024-03-01T09:00:00.000000Z"}})
    cluster.create(objects.build("coordination.k8s.io/v1", "Lease", "not-ours", "opmedic"))
    process.post(ping())
    assert [each["metadata"]["name"] for each in cluster.list("Lease", "opmedic")] == ["not-ours"]


@pytest.mark.parametrize(("env", "wait"), [({}, 62), ({"OPMEDIC_CEILING": 2}, 602)])
def test_a_stored_time_in_the_future_counts_as_now(cluster, function, records, env, wait):
    process = function(PODS, **env)
    while evict(cluster, process) == 200:
        pass
    records.age(-(10**8))
    assert process.post(ping()).status == 204
    records.age(wait)
    assert process.post(ping()).status == 200


def test_a_record_renewed_in_the_future_still_runs_out(cluster, function, records):
    process, future = function(PODS), "2100-01-01T00:00:00.000000Z"
    evict(cluster, process)
    cluster.patch(records.leases("budget")[0], {"spec": {"renewTime": future}})
    process.post(ping())
    assert records.leases("budget")[0]["spec"]["renewTime"] < future
