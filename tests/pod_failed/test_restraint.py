"""On the real API server: what is left alone, what waits, and what is not called repaired."""

import pytest

from functions.sandbox import objects
from functions.sandbox.client import address
from functions.sandbox.events import object_event
from tests.support import faults

CATALOG, LOCK = "replace_catalog_pod", "release_leader_lock"
HELD = {"metadata": {"finalizers": ["example.com/hold"]}}


def stopped(cluster, pod, grace):
    """As a kubelet leaves a deleted pod, a moment before it removes it."""
    cluster.delete(pod, grace)
    return cluster.patch_status(pod, objects.pod_status("Succeeded"))


def test_a_healthy_restart_of_a_leader_draws_no_write_and_no_event(cluster, function):
    leader = objects.replica()
    leader, _ = cluster.load(leader, objects.lock(leader))
    process = function(LOCK)
    process.post(object_event(stopped(cluster, leader, grace=30)))
    assert not process.outcomes()

    cluster.delete(leader)  # the garbage collector takes the lock a moment later
    process.post(object_event(leader, "delete"))
    assert cluster.writes() == []
    assert cluster.list("Event", selector="opmedic/rule") == []


def test_a_pod_that_was_just_rejected_spends_no_budget(cluster, function):
    rejected = {"message": "Pod was rejected: The node had condition: [DiskPressure]. "}
    process = function(CATALOG)
    process.post(object_event(cluster.patch_status(faults.dead_catalog_pod(cluster), rejected)))
    assert [each["outcome"] for each in process.outcomes()] == ["waiting"]
    assert cluster.writes() == []
    assert cluster.list("Lease", "opmedic", "opmedic/type=budget") == []


@pytest.mark.parametrize(
    ("stage", "held", "outcome", "steps"),
    [
        (faults.staged_dead_catalog_pod, "written", "reported", ["held-by-finalizer"]),
        (faults.staged_dead_leader, "written", "reported", ["held-by-finalizer", "not-tried"]),
        (faults.staged_dead_leader, "related", "repaired", ["done", "held-by-finalizer"]),
    ],
)
def test_what_a_finalizer_holds_is_not_called_gone(cluster, function, stage, held, outcome, steps):
    staged = stage(cluster)
    obj, process = cluster.patch(getattr(staged, held), HELD), function(staged.function)
    process.post(staged.event)
    assert cluster.find(*address(obj))
    (line,) = process.outcomes()
    assert (line["outcome"], [step["outcome"] for step in line["steps"]]) == (outcome, steps)
    assert "example.com/hold" in line["reason"]
    assert cluster.list("Lease", "opmedic", "opmedic/type=repair")
