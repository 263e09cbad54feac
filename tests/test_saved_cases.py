"""Each saved case, on the real API server, gets exactly the design's writes."""

from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from functions import registry
from functions.core.model.settings import Settings
from functions.core.reporting.log import JsonLog
from functions.sandbox.events import object_event, ping
from tests.core.reporting.support import in_process
from tests.support.cases import EXPECTED, case_objects

POD, LOCK, STATUS = "delete pods", "delete configmaps", "patch subscriptions/status"
AT_ONCE = {
    "bundle-unpack-failed-olm-0.20.json": ["delete jobs", "delete installplans"],
    "bundle-unpack-failed.json": ["delete jobs", "patch subscriptions"],
    "catalog-pod-evicted.json": [POD],
    "catalog-pod-node-shutdown.json": [POD],
    "catalog-update-pod-succeeded.json": [POD],
    "lock-holder-succeeded.json": [LOCK, POD],
    "lock-holder-terminated.json": [LOCK, POD],
    "subscription-as-reported.yaml": [STATUS],
    "subscription-generated-dependency.json": [STATUS],
    "subscription-inherited-status.json": [STATUS],
}
AFTER_GRACE = {
    "catalog-pod-stuck-terminating.json": [POD],
    "lock-holder-gone.json": [LOCK],
    "subscription-mid-upgrade.json": [STATUS],
    "subscription-plan-without-status.json": [STATUS],
}
SWITCHED_ON = {
    "lock-restored-without-owner.json": [LOCK],
    "subscription-csv-deleted.json": [STATUS],
    "subscription-orphan-csv.json": [STATUS],
}
ALL_ON = "ownerless-leader-lock=repair,missing-csv=repair,orphan-csv=repair"


def assert_writes(cluster, case, expected):
    writes = cluster.writes()
    assert [write.summary for write in writes] == expected
    assert [write.name for write in writes[:1]] == [each["name"] for each in EXPECTED[case]][
        : len(writes)
    ]
    for write in writes:
        assert write.code == 200
        if cluster.has_logged_the_body(write):
            assert (write.body.get("preconditions") or write.body["metadata"])["resourceVersion"]


def findings_of(lines):
    found = {(each["rule"], each["kind"], each["name"]) for each in lines if "outcome" in each}
    return [{"rule": rule, "kind": kind, "name": name} for rule, kind, name in sorted(found)]


@pytest.mark.parametrize(("mode", "structured"), [("Resource", False), ("Reference", True)])
@pytest.mark.parametrize("case", EXPECTED)
def test_events_alone(cluster, function, case, mode, structured):
    processes = [function(target) for target in registry.PACKAGES]
    objects = cluster.load(*case_objects(case))
    events = [object_event(obj, "update", mode, structured) for obj in objects]
    codes = [process.post(event).status for event in events * 2 for process in processes]

    assert_writes(cluster, case, AT_ONCE.get(case, []))
    assert [code for code in codes if code != 204] == ([200] if case in AT_ONCE else [])


@pytest.mark.parametrize("case", EXPECTED)
def test_ticks_alone(cluster, function, monkeypatch, case):
    """A case holds only part of a cluster, and `explain_operator` misses the rest after a minute.

    So that function runs in this process, with the clock stopped at the start.
    """
    lines, start = [], datetime.now(UTC)
    for module in ("sweep", "executor"):
        stopped = SimpleNamespace(now=lambda _: start)
        monkeypatch.setattr(f"functions.core.engine.{module}.datetime", stopped)
    monkeypatch.setattr(JsonLog, "output", lines.append)
    cluster.load(*case_objects(case))
    for target in registry.PACKAGES:
        if target == "explain_operator":
            assert not in_process(cluster, target, Settings(grace_seconds=0)).on_tick().errors
        else:
            process = function(target, OPMEDIC_GRACE_SECONDS=0)
            assert process.post(ping()).status in (200, 204)
            lines += process.outcomes()

    assert findings_of(lines) == EXPECTED[case]
    assert_writes(cluster, case, (AT_ONCE | AFTER_GRACE).get(case, []))


@pytest.mark.parametrize("case", SWITCHED_ON)
def test_switched_on(cluster, function, case):
    cluster.load(*case_objects(case))
    target = registry.RULES[EXPECTED[case][0]["rule"]].function.target

    assert function(target, OPMEDIC_RULES=ALL_ON).post(ping()).status == 204
    assert not cluster.writes()
    process = function(target, OPMEDIC_RULES=ALL_ON, OPMEDIC_GRACE_SECONDS=0)
    assert [process.post(ping()).status for _ in range(2)] == [200, 204]
    assert_writes(cluster, case, SWITCHED_ON[case])
