"""The cluster changes between opmedic's read and its write."""

import time

import pytest

from functions.sandbox import objects
from functions.sandbox.client import address
from functions.sandbox.events import object_event
from tests.catalog_placement.support import catalog
from tests.faults.fleet import GRACE_SECONDS, LOCK, PLACEMENT, wait_out_grace
from tests.faults.proxy import a_payment, a_repair, after, before, on
from tests.support import faults
from tests.support.faults import is_untouched, recreate

RUNNING = objects.pod_status("Running")


def race(cluster, proxy, process, staged, moment, change):
    """Deliver the event, with `change` just before the first call that matches `moment`."""
    changed = []
    proxy.inject(before(lambda: changed.append(change(cluster, staged))), moment)
    answer = process.post(staged.event)
    assert is_untouched(cluster, changed[0])
    return answer


def replaced(cluster, staged):
    return recreate(cluster, staged.written)


def opted_out(cluster, staged):
    return cluster.patch(staged.written, {"metadata": {"annotations": {"opmedic/ignore": "true"}}})


def runs_again(cluster, staged):
    return cluster.patch_status(staged.written, RUNNING)


def given_data(cluster, staged):
    return cluster.patch(staged.written, {"data": {"key": "value"}})


def taken_by_a_new_leader(cluster, staged):
    (leader,) = cluster.load(objects.pod("successor"))
    return recreate(cluster, staged.written, metadata=objects.owned_by(leader))


def moved_on_by_olm(cluster, staged):
    return cluster.patch_status(staged.written, {"currentCSV": "db.v2.0.0"})


@pytest.mark.parametrize(
    ("stage", "change"),
    [
        *((stage, replaced) for stage in faults.EVERY_REPAIR),
        *((stage, opted_out) for stage in faults.ONE_FOR_EACH_FUNCTION),
        (faults.staged_dead_catalog_pod, runs_again),
        (faults.staged_dead_leader, given_data),
        (faults.staged_dead_leader, taken_by_a_new_leader),
        (faults.staged_inherited_status, moved_on_by_olm),
    ],
)
def test_a_change_to_the_written_object_stops_the_write(stage, change, cluster, proxy, fleet):
    staged = stage(cluster)
    process = fleet(staged.function, **staged.settings)

    answer = race(cluster, proxy, process, staged.ripen(process), a_repair, change)

    assert answer.status == 204
    assert not proxy.repairs()


def namesake_starts(cluster, staged):
    return recreate(cluster, staged.related, status=RUNNING)


def node_returns(cluster, staged):
    return cluster.patch_status(staged.related, {"conditions": [objects.condition("Ready")]})


def csv_appears(cluster, staged):
    return cluster.load(staged.related)[0]


def plan_starts(cluster, staged):
    return cluster.load(objects.install_plan(staged.written, phase="Installing"))[0]


def idle_plan_appears(cluster, staged):
    """It may be about to run, so the repair that was due at once now needs grace."""
    return cluster.load(objects.install_plan(staged.written, status=None))[0]


@pytest.mark.parametrize(
    ("stage", "change"),
    [
        (faults.staged_dead_leader, namesake_starts),
        (faults.staged_vanished_leader, namesake_starts),
        (faults.staged_stuck_catalog_pod, node_returns),
        (faults.staged_inherited_status, csv_appears),
        (faults.staged_inherited_status, plan_starts),
        (faults.staged_inherited_status, idle_plan_appears),
        (faults.staged_wedged_upgrade, csv_appears),
    ],
)
def test_related_objects_are_read_after_the_bookkeeping(stage, change, cluster, proxy, fleet):
    staged = stage(cluster)
    process = fleet(staged.function)

    answer = race(cluster, proxy, process, staged.ripen(process), a_payment, change)

    assert answer.status == 204
    assert not proxy.repairs()


@pytest.mark.parametrize("lost_a_race", [False, True])
@pytest.mark.parametrize(
    "stage",
    [faults.staged_failed_unpack, faults.staged_failed_unpack_plan, faults.staged_dead_leader],
)
def test_an_opt_out_that_the_rule_reads_again_stops_the_write(
    stage, lost_a_race, cluster, proxy, fleet
):
    """It is on the Subscription or the holder, which the first write's precondition misses."""
    staged = stage(cluster)

    def opt_out():
        cluster.patch(staged.related, {"metadata": {"labels": {"opmedic/ignore": "true"}}})

    def touch():
        cluster.patch(staged.written, {"metadata": {"finalizers": ["example.com/touched"]}})
        proxy.inject(before(opt_out), a_payment, skip=1)  # the first is the refund

    if lost_a_race:
        proxy.inject(before(touch), a_repair)
    else:
        proxy.inject(before(opt_out), a_payment)

    assert fleet(staged.function).post(staged.event).status == 204

    assert "opmedic/ignore" in cluster.get(*address(staged.related))["metadata"]["labels"]
    assert not proxy.repairs()


def test_a_patch_is_not_sent_once_the_rule_would_write_another(cluster, proxy, fleet, tmp_path):
    """The only arm64 node goes during the payment. The earlier placement must still be undone."""

    def placer(name, policy):
        (tmp_path / name).write_text(policy)
        return fleet(PLACEMENT, OPMEDIC_PLACEMENT_FILE=str(tmp_path / name))

    labels = {"old": "x", "mine": "y", "kubernetes.io/arch": "arm64"}
    source = catalog()
    arm, *_ = cluster.load(
        objects.node("arm", metadata={"labels": labels}),
        objects.node("amd", metadata={"labels": labels | {"kubernetes.io/arch": "amd64"}}),
        source,
    )
    assert placer("old.yaml", "nodeSelector: {old: x}").post(object_event(source)).status == 200
    source = cluster.patch(source, {"spec": {"grpcPodConfig": {"nodeSelector": {"mine": "y"}}}})
    proxy.inject(before(lambda: cluster.delete(arm)), a_payment)

    placer("new.yaml", "architectures: [arm64]").post(object_event(source))

    assert "affinity" not in cluster.get(*address(source))["spec"]["grpcPodConfig"]


def test_a_plan_that_finishes_between_two_reads_is_not_missed(cluster, proxy, fleet):
    """Its CSV was not there yet at one read, and it is no longer at work at the next."""
    staged = faults.staged_inherited_status(cluster)
    process = fleet(staged.function)
    install = before(lambda: csv_appears(cluster, staged))
    proxy.inject(after(lambda: proxy.inject(install, on("list", "installplans"))), a_payment)

    assert process.post(staged.event).status == 204

    assert not proxy.repairs()


def test_a_holder_replaced_after_its_lock_is_released_is_not_deleted(cluster, proxy, fleet):
    staged = faults.staged_dead_leader(cluster)

    answer = race(cluster, proxy, fleet(LOCK), staged, on("delete", "pods"), namesake_starts)

    assert answer.status == 200
    assert proxy.repairs() == staged.writes[:1]


def test_the_window_that_remains_costs_the_lock_but_never_the_pod(cluster, proxy, fleet):
    """No precondition on a lock can cover its holder. docs/reference.md states this limit."""
    staged = faults.staged_dead_leader(cluster)

    race(cluster, proxy, fleet(LOCK), staged, a_repair, namesake_starts)

    assert proxy.repairs() == staged.writes[:1]


@pytest.mark.parametrize("stage", [faults.staged_vanished_leader, faults.staged_wedged_upgrade])
def test_a_replaced_object_does_not_inherit_its_predecessors_grace(stage, cluster, proxy, fleet):
    staged = stage(cluster)
    process = fleet(staged.function)
    replaced(cluster, staged.ripen(process))

    assert process.post(staged.event).status == 204

    wait_out_grace()
    assert process.post(staged.event).status == 200


def test_grace_starts_again_once_the_state_was_seen_healed(cluster, proxy, fleet):
    staged = faults.staged_wedged_upgrade(cluster)
    process = fleet(staged.function)
    csv = csv_appears(cluster, staged.ripen(process))
    assert process.post(staged.event).status == 204
    cluster.delete(csv)

    assert process.post(staged.event).status == 204

    assert not proxy.repairs()


def test_a_slow_read_does_not_count_towards_grace(cluster, proxy, fleet):
    staged, process = faults.staged_vanished_leader(cluster), fleet(LOCK)
    (holder,) = cluster.load(staged.related)
    gone = []

    def vanish_late():
        wait_out_grace()
        gone.append(time.monotonic())
        cluster.delete(holder)

    proxy.inject(before(vanish_late), on("get", "pods"))
    while cluster.find(*address(staged.written)):
        assert process.post(staged.event).status in (200, 204)
        assert time.monotonic() - gone[0] < 30

    assert next(filter(a_repair, proxy.calls)).arrived - gone[0] >= GRACE_SECONDS
