"""A function that dies in the middle of a repair."""

import itertools

import pytest
from urllib3.exceptions import HTTPError

from tests.faults.fleet import tick_until
from tests.faults.proxy import ALWAYS, a_repair, after, drop, status
from tests.support import faults


@pytest.mark.parametrize("stage", faults.MULTI_WRITE)
def test_sigkill_between_two_writes_leaves_the_rest_to_a_tick(stage, cluster, proxy, fleet):
    staged = stage(cluster)
    survivor, victim = fleet.pair(staged.function)
    proxy.inject(after(victim.kill), a_repair)

    with pytest.raises(HTTPError):
        victim.post(staged.event)

    assert proxy.repairs() == staged.writes[:1]
    tick_until(lambda: staged.is_repaired_by(proxy.repairs()), survivor)


@pytest.mark.parametrize("stage", [faults.staged_dead_catalog_pod, *faults.MULTI_WRITE])
def test_a_death_before_any_write_leaves_the_rest_to_a_tick(stage, cluster, proxy, fleet):
    """Leases and Events count too. To the cluster, a process that is cut off for good is dead."""
    for position in itertools.count():
        staged = stage(cluster, f"at-{position}")
        process = fleet(staged.function)
        proxy.calls.clear()
        death = proxy.inject(drop, lambda call: call.is_write, ALWAYS, skip=position)
        process.post(staged.event)
        proxy.heal()
        if not death.hits:
            break
        tick_until(lambda: staged.is_repaired_by(proxy.repairs()), process)  # noqa: B023
        staged.clear(cluster)

    assert position > len(staged.writes)


def test_sigkill_after_the_write_leaves_the_repair_in_the_history(cluster, proxy, fleet, records):
    staged = faults.staged_dead_catalog_pod(cluster)
    _, victim = fleet.pair(staged.function)
    proxy.inject(after(victim.kill), a_repair)

    with pytest.raises(HTTPError):
        victim.post(staged.event)

    (record,) = records.read("repair")
    assert "may have been made" in record["reason"]
    assert [(step["name"], step["outcome"]) for step in record["steps"]] == [("dead", "unknown")]


def test_a_write_that_is_refused_leaves_no_history(cluster, proxy, fleet, records):
    staged = faults.staged_dead_catalog_pod(cluster)
    proxy.inject(status(403), a_repair)

    fleet(staged.function).post(staged.event)

    assert records.read("repair") == []
