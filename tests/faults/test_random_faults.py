"""Random changes, deliveries and faults: no wrong write, and no lost announcement."""

import time
from collections import Counter
from random import Random

import pytest

from functions import registry
from functions.sandbox.waiting import wait_until
from tests.faults import changes
from tests.faults.audit import Audit
from tests.faults.fleet import CATALOG, LOCK, PLACEMENT, SUBSCRIPTION, UNPACK
from tests.faults.hosts import Functions, Standalone
from tests.faults.machine import RULES, Machine

EPISODE_STEPS = 250


@pytest.fixture(scope="module")
def audit(_session_sink):
    return Audit(_session_sink)


@pytest.fixture
def episode(cluster, proxy, fleet, audit):
    def start(host, replicas, seed):
        host = host(fleet, proxy, audit.sink)
        return Machine(cluster, proxy, host, audit, seed).running(replicas)

    return start


def in_pairs(staged):
    """Two at a time, one in each slot."""
    slotted = [(function, place % 2, *rest) for place, (function, *rest) in enumerate(staged)]
    return [slotted[start : start + 2] for start in range(0, len(slotted), 2)]


def test_the_machine_knows_every_rule_that_repairs():
    repairing = {name for name, rule in registry.RULES.items() if rule.can_repair}

    assert repairing == set(RULES) == set(changes.FAULTS)


def test_every_look_alike_is_judged_as_the_oracle_judges_it(episode):
    """A quick random run meets only some of them."""
    leaders = [(each, "plain", "plain") for each in ("running", "failed, yet running")]
    leaders += [("succeeded", each, "plain") for each in changes.LEADERS]
    leaders += [("succeeded", "plain", each) for each in changes.LOCKS]
    unpacks = [(each, "failed") for each in changes.UNPACKS]
    unpacks += [("plain", each) for each in changes.JOBS[1:]]
    pods = [(changes.catalog_pod, each, "plain") for each in ("running", "failed, yet running")]
    pods += [(changes.catalog_pod, "evicted", each) for each in changes.CATALOG_PODS]
    subscriptions = [(changes.healthy_but_for_its_plan,)]
    subscriptions += [(changes.wedge, each) for each in changes.WEDGES]
    subscriptions += [(changes.orphan_csv, "unresolved", each) for each in changes.STRAY_CSVS]
    subscriptions += [(changes.missing_csv, each) for each in ("plain", "starts older", "ignored")]
    rounds = {
        PLACEMENT: [[(changes.node, True)]]
        + [[(changes.movable_catalog, each)] for each in changes.MOVABLES[:7]],
        CATALOG: in_pairs([(changes.polled_catalog_pod,), *pods]),
        LOCK: [[(changes.leader_with_lock, slot, *each) for slot in (0, 1)] for each in leaders]
        + [[(changes.restarting_leader, slot) for slot in (0, 1)]]
        + [[(changes.remove, ("Pod", name)) for name in changes.LEADER_NAMES]],
        SUBSCRIPTION: in_pairs(subscriptions),
        UNPACK: [[(changes.failed_unpack, 0, *each)] for each in unpacks],
    }
    with episode(Functions, "b", seed=0) as machine:
        for function, each_round in rounds.items():
            for staged in each_round:
                for change in staged:
                    machine.world.apply(change)
                # A retry that deletes the plan leaves a wedge, since no OLM makes the next.
                machine.settle("b", [UNPACK, SUBSCRIPTION] if function == UNPACK else [function])
        machine.world.apply((changes.stuck_catalog_pod, 0, "plain"))
        wait_until(lambda: machine.world.repairable("b"), "the pod to be overdue")
    assert set(machine.world.repairs) == set(RULES)


@pytest.mark.parametrize(
    ("host", "replicas", "steps"), [(Functions, "ab", 100), (Standalone, "b", 30)]
)
def test_a_short_episode(host, replicas, steps, episode):
    with episode(host, replicas, seed=1) as machine:
        for _ in range(steps):
            machine.step()
        machine.set_sink("refusing")
        machine.world.apply((changes.wedge, 0, "starts older"))
        machine.world.apply((changes.leader_with_lock, 0, "evicted", "plain", "plain"))
        machine.step("kill_at_work")

    assert machine.tally["faults"]
    assert machine.tally["opened"]
    assert machine.tally["stale-leader-lock"]
    assert len(machine.world.repairs) >= 3 or host.watches


def test_the_soak(episode, soak, pytestconfig, capsys):
    """`--soak-seed N --soak-steps 1` runs the episode of that seed alone."""
    if not soak:
        pytest.skip("needs --soak")
    steps = pytestconfig.getoption("--soak-steps")
    tallies = {Functions: Counter(), Standalone: Counter()}
    first = pytestconfig.getoption("--soak-seed")
    for seed in range(first, first + max(1, steps // EPISODE_STEPS)):
        host = Standalone if seed % 4 == 0 else Functions
        replicas = Random(seed).choice(
            ["a", "b", "ab", "bc"] if host.watches else ["ab", "ba", "bc"]
        )
        began = time.monotonic()
        with capsys.disabled():
            print(f"\nseed {seed}, {host.name}, replicas {replicas}: ", end="", flush=True)
            with episode(host, replicas, seed) as machine:
                for _ in range(EPISODE_STEPS):
                    machine.step()
            print(f"{time.monotonic() - began:.0f} s", dict(machine.tally), end="", flush=True)
        tallies[host] += machine.tally

    for host, tally in tallies.items():
        with capsys.disabled():
            print(f"\nin all, {host.name}: {dict(tally)}")
        assert steps < 10_000 or all(tally[each] for each in (*RULES, "kills", "opened"))
