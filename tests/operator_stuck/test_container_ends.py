"""How a real kubelet reports a container's end, and the cause that follows from it."""

import pytest

from tests.operator_stuck import world as w
from tests.support.table import ALL_RULES, findings

NO_COMMAND = 'unable to start container process: exec: "/run": stat /run: no such file or directory'
NEVER_RAN = {"reason": "StartError", "exitCode": 128, "startedAt": "1970-01-01T00:00:00Z"}


@pytest.mark.parametrize(
    ("end", "code", "says", "has_a_log"),
    [
        ({**NEVER_RAN, "message": NO_COMMAND}, "container-cannot-run", "does not exist", False),
        ({"reason": "Error", "exitCode": 137}, "killed", "memory limit is 128Mi", True),
        ({"reason": "Error", "exitCode": 2}, "crashing", "code 2", True),
    ],
)
def test_a_young_pod_that_loops(end, code, says, has_a_log):
    last = {"terminated": {**end, "finishedAt": w.NEW}}
    pod = w.waiting("CrashLoopBackOff", restarts=3, last=last, since=w.NEW)
    young = w.merged(w.UNAVAILABLE, w.born(w.NEW))
    (finding,) = findings(w.down(pod, deployment=young), ALL_RULES)
    assert finding.code == code
    assert says in finding.evidence
    assert any("logs" in command for command in finding.commands) == has_a_log


def test_a_container_that_never_ran_keeps_its_code_between_the_back_offs():
    (finding,) = findings(w.down(w.waiting("RunContainerError", NO_COMMAND)), ALL_RULES)
    assert finding.code == "container-cannot-run"
