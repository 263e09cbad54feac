import pytest

from tests.finding_changed.support import finding
from tests.finding_changed.test_messages import message


@pytest.mark.parametrize(("value", "is_shown"), [("<memory>", True), ("@here evil.example", False)])
def test_a_fix_comes_first_and_its_commands_are_whole_or_left_out(value, is_shown):
    patch = f"kubectl patch subscriptions.operators.coreos.com/etcd -p '{value}'"
    fix = {"command": "opmedic fix team-a/etcd", "steps": ["Raise it."], "kubectl": [patch]}
    body = message(finding(fix=fix)).body
    assert "Fix: opmedic fix team-a/etcd\nCure:" in body
    assert "Steps:\n1. Raise it." in body
    assert (patch.replace("<memory>", "MEMORY") in body, "kubectl" in body) == (is_shown, is_shown)
    assert "opmedic fix" not in message(finding("etcd", "gone", fix=fix)).body


def test_what_can_be_lost_comes_before_the_commands():
    fix = {"command": None, "steps": ["Delete it."], "kubectl": ["kubectl x"], "loses": ["All."]}
    assert "Can lose: All.\nBy hand:" in message(finding(fix=fix)).body
