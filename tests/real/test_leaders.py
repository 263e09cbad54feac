"""A kubelet ends a leader and leaves its pod there. opmedic must bring about a new leader.

Each fault strikes two operators alike. opmedic is told to leave one alone, which must stay stuck.
"""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from functions.sandbox.client import address
from tests.real.cluster import eventually
from tests.real.leader import LOCK, Operator


def eviction(real, node, operators, leaders):
    with ThreadPoolExecutor() as threads:
        list(threads.map(real.evict, leaders))


def graceful_shutdown(real, node, operators, leaders):
    node.shut_down()


def rejection_after_a_reboot(real, node, operators, leaders):
    node.cut_power()
    for operator in operators:
        operator.forbid_on(node)
    node.start()


def disk_pressure(real, node, operators, leaders):
    node.fill_disk()


def budget_spent(real, namespace):
    budgets = real.client.list("Lease", "opmedic", "opmedic/type=budget")
    notes = [lease["metadata"]["annotations"] for lease in budgets]
    own = [note for note in notes if f" {namespace}/" in note["opmedic/about"]]
    return sum(json.loads(note["opmedic/record"])["repairs"] for note in own)


def event_reasons(opmedic, operator):
    return {event["reason"] for event in opmedic.events(operator.namespace)}


def changes(opmedic, operator):
    writes = opmedic.writes(operator.namespace)
    return [(w.summary, w.name) for w in writes if w.resource != "events" and w.code < 300]


@pytest.mark.parametrize(
    "fault", [eviction, graceful_shutdown, rejection_after_a_reboot, disk_pressure]
)
def test_a_dead_leader_is_succeeded(real, opmedic, node, fault):
    with (
        Operator.deployed(real, node) as repaired,
        Operator.deployed(real, node, ignored=True) as control,
    ):
        operators = [repaired, control]
        dead, dead_control = leaders = [each.wait_for_leader() for each in operators]
        for operator in operators:
            operator.allow_on(real.nodes[0])

        with repaired.changing_leader():
            fault(real, node, operators, leaders)

        eventually(lambda: opmedic.messages(repaired.namespace), "a message")
        eventually(lambda: "Recovered" in event_reasons(opmedic, repaired), "a Recovered Event")
        assert event_reasons(opmedic, repaired) == {"Repaired", "Recovered"}
        assert not repaired.has_had_two_leaders_at_once()
        assert changes(opmedic, repaired) == [
            ("delete configmaps", LOCK),
            ("delete pods", dead["metadata"]["name"]),
        ]
        assert budget_spent(real, repaired.namespace) == 1

        control.wait_for_standby(dead_control)
        assert real.client.get(*address(dead_control))["status"]["phase"] in {"Failed", "Succeeded"}
        assert len(control.terms()) == 1
        assert changes(opmedic, control) == []
        report = opmedic.cli("diagnose", "-n", control.namespace)
        assert [finding["rule"] for finding in report["findings"]] == ["stale-leader-lock"]
        assert [r for r in opmedic.requests() if r.code == 403] == []


def test_two_leaders_would_be_noticed(real):
    with Operator.deployed(real, real.nodes[0], replicas=2) as operator:
        operator.wait_for_leader()
        with operator.changing_leader():
            real.client.delete(operator.lock())
        eventually(operator.has_had_two_leaders_at_once, "both to lead", timeout=30)
