"""What happens to healthy operators every day draws no write, no Event and no message."""

import contextlib
from concurrent.futures import ThreadPoolExecutor

from tests.real.cluster import eventually
from tests.real.leader import Operator

SHAPES = [{}, {"replicas": 2}, {"kind": "StatefulSet"}]


def leader_name(operator):
    return operator.wait_for_leader()["metadata"]["name"]


def roll_out(operator):
    operator.kubectl("rollout", "restart", operator.workload)
    operator.kubectl("rollout", "status", operator.workload, "--timeout=180s")


def delete_the_leader(operator):
    operator.kubectl("delete", "pod", leader_name(operator))


def restart_its_container(operator):
    operator.kubectl("exec", leader_name(operator), "--", "kill", "1")


def scale_to_zero_and_back(operator):
    replicas = len(operator.pods())
    operator.kubectl("scale", operator.workload, "--replicas=0")
    eventually(lambda: not operator.pods(), "no pods")
    operator.kubectl("scale", operator.workload, f"--replicas={replicas}")


def live(operator):
    operator.wait_for_leader()
    for change in (
        roll_out,
        roll_out,
        restart_its_container,
        delete_the_leader,
        scale_to_zero_and_back,
    ):
        with operator.changing_leader():
            change(operator)


@contextlib.contextmanager
def all_changing_leader(operators):
    with contextlib.ExitStack() as stack:
        for operator in operators:
            stack.enter_context(operator.changing_leader())
        yield


def test_opmedic_stays_silent(real, opmedic, node):
    with contextlib.ExitStack() as stack:
        operators = [stack.enter_context(Operator.deployed(real, node, **s)) for s in SHAPES]
        with ThreadPoolExecutor() as threads:
            list(threads.map(live, operators))

        with all_changing_leader(operators):  # the same pods lead again
            node.cut_power()
            node.start()

        with all_changing_leader(operators):
            for operator in operators:
                operator.allow_on(real.nodes[0])
            node.drain()
        node.shut_down()
        node.start()
        node.uncordon()

        assert opmedic.cli("diagnose")["findings"] == []
        assert not any(operator.has_had_two_leaders_at_once() for operator in operators)
    eventually(lambda: not any(operator.pods() for operator in operators), "the uninstalls")

    # Silence counts only if it was listening, and once all earlier messages have had their turn.
    with Operator.deployed(real, node) as broken:
        real.evict(broken.wait_for_leader())
        eventually(lambda: opmedic.messages(broken.namespace), "a message on a real fault")

    assert [write for write in opmedic.writes() if write.namespace != broken.namespace] == []
    assert opmedic.messages()[0] == opmedic.messages(broken.namespace)[0]
    assert not any(opmedic.messages(operator.namespace) for operator in operators)
    assert [line for line in opmedic.log() if line["level"] == "error"] == []
