"""What Knative does with opmedic's own pods: it replaces, restarts and removes them."""

import os
import signal
import time

from functions.sandbox.client import address
from tests.real.cluster import eventually
from tests.real.cluster.opmedic import NAMESPACE
from tests.real.knative.opmedic import REVISION, SERVICE
from tests.real.leader import Operator

OPMEDIC_VALUES = {
    "settings": {"rules": {"stale-leader-lock": "report"}},
    "knative": {"maxScale": 1},  # or Knative adds a pod beside one that hangs
}
FUNCTION = "release-leader-lock"


def release(name):
    """Values that give each function a new Revision, as a new image does."""
    return {**OPMEDIC_VALUES, "podAnnotations": {"example.com/release": name}}


def test_a_finding_that_is_open_during_an_upgrade_is_told_once_and_in_order(real, opmedic):
    with Operator.deployed(real, real.nodes[0]) as operator:

        def told():
            return [each["title"].split(":")[0] for each in opmedic.messages(operator.namespace)]

        dead = operator.wait_for_leader()
        real.evict(dead)
        eventually(told, "a message")

        opmedic.install(release("upgrade"))
        assert len(opmedic.pods_of("notify")) == 2
        with operator.changing_leader():
            real.client.delete(dead)
        eventually(lambda: "Resolved" in told(), lambda: f"Resolved, after {told()}")

        opmedic.wait_for_old_pods_to_go()  # each has its last chance to send at SIGTERM
        opmedic.wait_for_sweep()
        assert told() == ["Stuck", "Resolved"]


def test_a_hung_function_is_restarted(real, opmedic):
    opmedic.wait_for_old_pods_to_go()
    (pod,) = opmedic.pods_of(FUNCTION)

    def container():
        statuses = real.client.get(*address(pod))["status"]["containerStatuses"]
        return next(status for status in statuses if status["name"] == "function")

    assert container()["restartCount"] == 0
    for pid in processes_of(real, container()["containerID"]):
        os.kill(pid, signal.SIGSTOP)

    eventually(lambda: container()["restartCount"] == 1, "a restart", timeout=300)
    eventually(lambda: '"swept"' in real.logs(pod), "the new container to sweep")


def processes_of(real, container_id):
    (cgroup,) = real.cgroups.folders["memory"].rglob(container_id.removeprefix("containerd://"))
    return map(int, (cgroup / "cgroup.procs").read_text().split())


def test_a_function_scales_to_zero_and_only_work_wakes_it(real, opmedic):
    opmedic.install({"knative": {"minScale": 0}})
    with Operator.deployed(real, real.nodes[0]) as operator:
        leader = operator.wait_for_leader()
        opmedic.wait_for_sources()
        with opmedic.without_sweeps():
            eventually(lambda: not opmedic.pods_of(FUNCTION), "no pod", timeout=400)
            for _ in range(30):  # the event of its own pod's deletion would wake it at once
                time.sleep(1)
                assert not opmedic.pods_of(FUNCTION)
            with operator.changing_leader():
                real.evict(leader)


def test_the_manuals_setting_bounds_old_revisions(real, opmedic):
    """`knative.install` ran the manual's commands. Knative's default would keep them all."""
    while (made := real.client.get(SERVICE, FUNCTION, NAMESPACE)["metadata"]["generation"]) <= 3:
        opmedic.install(release(f"after-{made}"))

    def are_bounded():
        kept = real.client.list(REVISION, NAMESPACE, f"serving.knative.dev/service={FUNCTION}")
        return len(kept) == 3

    eventually(are_bounded, "Knative to keep only the latest Revision and two old ones")
