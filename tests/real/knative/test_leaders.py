"""The leader scenarios behind Knative. No sweep runs until the repair is made."""

import pytest

from tests.real import test_leaders as leaders
from tests.real.cluster import eventually


@pytest.mark.parametrize(
    "fault", [leaders.eviction, leaders.graceful_shutdown, leaders.rejection_after_a_reboot]
)
def test_an_event_frees_the_lock_of_a_dead_leader(real, opmedic, node, fault):
    def between_sweeps(real, node, operators, pods):
        opmedic.wait_for_sources()
        with opmedic.without_sweeps():
            fault(real, node, operators, pods)
            eventually(lambda: leaders.changes(opmedic, operators[0]), "a repair")

    leaders.test_a_dead_leader_is_succeeded(real, opmedic, node, between_sweeps)
