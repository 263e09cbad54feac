"""A finding lasts as long as its operator is down, and only its own settings can end it."""

import pytest

from functions.core.model.function import Change
from functions.core.model.settings import Mode, Settings
from functions.core.records.findings import ABANDONED_SECONDS, OBJECTION_SECONDS, UNSEEN_SECONDS
from functions.core.resources.pods import POD
from functions.sandbox import objects
from tests.core.reporting.support import BrokenOperator, in_process, tick
from tests.support import faults

pytestmark = pytest.mark.any_version
PODS, EXPLAIN = "replace_catalog_pod", "explain_operator"
REPORT = {"dead-catalog-pod": Mode.REPORT}


def phases(records):
    return {each["finding"]["rule"]: each["phase"] for each in records.read("finding")}


def test_a_pod_that_is_replaced_by_one_as_broken_changes_nothing(cluster, records, sink):
    operator = BrokenOperator(cluster)
    tick(cluster, EXPLAIN, sink)
    for step in (operator.start_a_pod, operator.become_ready, operator.run_out_of_memory):
        step()
        tick(cluster, EXPLAIN, sink)
        assert phases(records) == {"failing-operator-pod": "open"}, step.__name__
    assert sink.types(records) == ["opened"]

    operator.become_ready(objects.LONG_AGO)
    tick(cluster, EXPLAIN, sink)
    assert sink.types(records) == ["opened", "closed"]
    assert {(each["kind"], each["name"]) for each in sink.events} == {("Deployment", "db-operator")}
    assert len({each["subject"]["name"] for each in sink.events}) == 2


def test_a_restart_of_an_operator_that_did_no_work_is_not_yet_a_cure(cluster, records, sink):
    def start(since):
        operator.become_ready(since)
        (container,) = objects.pod_status()["containerStatuses"]
        container["state"] = {"running": {"startedAt": since}}
        cluster.patch_status(operator.pod, {"containerStatuses": [container]})

    def renewed(time):
        holder = f"{operator.pod['metadata']['name']}_1"
        micro = time.replace("Z", ".000000Z")
        return {"holderIdentity": holder, "renewTime": micro, "leaseDurationSeconds": 15}

    operator = BrokenOperator(cluster)
    start(objects.LONG_AGO)
    spec = renewed(objects.LONG_AGO)
    lease = cluster.create(
        objects.build("coordination.k8s.io/v1", "Lease", "db", "team-a", spec=spec)
    )
    tick(cluster, EXPLAIN, sink)
    start(objects.now())
    tick(cluster, EXPLAIN, sink)
    assert phases(records) == {"leaderless-operator": "open"}

    start(objects.LONG_AGO)
    cluster.patch(lease, {"spec": renewed(objects.now())})
    tick(cluster, EXPLAIN, sink)
    assert sink.types(records) == ["opened", "closed"]


def test_a_fault_that_gives_way_to_another_is_not_resolved(cluster, records, sink):
    operator = BrokenOperator(cluster)
    tick(cluster, EXPLAIN, sink)
    operator.start_a_pod()
    failed = {"phase": "Failed", "reason": "InvalidInstallStrategy", "message": "no such strategy"}
    cluster.patch_status(operator.csv, failed | {"lastTransitionTime": objects.LONG_AGO})
    tick(cluster, EXPLAIN, sink)
    records.age(ABANDONED_SECONDS)
    tick(cluster, EXPLAIN, sink)
    assert sink.types(records) == ["opened", "opened"]
    assert phases(records) == {"failing-operator-pod": "fading", "unmet-requirement": "open"}

    operator.become_ready(objects.LONG_AGO)
    tick(cluster, EXPLAIN, sink)
    assert sink.types(records) == ["opened", "opened", "closed", "closed"]


def test_a_fault_that_goes_with_nothing_back_ends_as_unknown(cluster, records, sink):
    pod = faults.dead_catalog_pod(cluster)
    tick(cluster, PODS, sink, modes=REPORT)
    cluster.delete(pod)
    for seconds, phase in ((0, "open"), (UNSEEN_SECONDS, "fading"), (ABANDONED_SECONDS, "closed")):
        records.age(seconds)
        tick(cluster, PODS, sink, modes=REPORT)
        assert phases(records) == {"dead-catalog-pod": phase}
    assert [each["outcome"] for each in sink.events] == ["reported", "unknown"]


@pytest.mark.parametrize(
    "other",
    [{"modes": {"dead-catalog-pod": Mode.OFF}}, {"modes": REPORT, "excluded_namespaces": ("op*",)}],
)
def test_other_settings_count_only_once_the_old_ones_have_stopped(cluster, records, sink, other):
    faults.dead_catalog_pod(cluster)
    for _ in range(2):
        tick(cluster, PODS, sink, modes=REPORT)
        tick(cluster, PODS, sink, **other)
        records.age(OBJECTION_SECONDS)
    assert sink.types(records) == ["opened"]

    tick(cluster, PODS, sink, **other)
    assert [each["outcome"] for each in sink.events] == ["reported", "ignored"]


def test_a_repair_closes_no_finding_on_another_pod(cluster, records, monkeypatch):
    service = in_process(cluster, PODS, Settings())
    monkeypatch.setattr("functions.core.records.budgets.AT_ONCE", 1)
    for name in ("repaired", "held"):
        faults.dead_catalog_pod(cluster, pod_name=name)
        service.on_tick()
    cluster.delete(*records.leases("budget"))
    faults.dead_catalog_pod(cluster, pod_name="other")
    for name, phase in (("other", "open"), ("held", "closed")):
        assert service.on_change(Change(POD.ref(objects.NAMESPACE, name), False, None)).repairs
        assert phases(records) == {"dead-catalog-pod": phase}
        cluster.delete(*records.leases("budget"))


def test_a_sink_that_was_down_for_weeks_hears_of_what_is_open(cluster, records, sink):
    faults.dead_catalog_pod(cluster)
    sink.status = 503
    tick(cluster, PODS, sink, modes=REPORT)
    records.change("finding", lambda record: {"outbox": [record["outbox"][0] | {"expires": 1}]})
    sink.status = 202
    tick(cluster, PODS, sink, modes=REPORT)
    assert sink.types(records) == ["opened"]
