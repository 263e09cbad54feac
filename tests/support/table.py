"""A rule's cases as a table: objects in, findings out, and any other finding fails the row."""

from datetime import UTC, datetime

import pytest

from functions.core.model.actions import Delete
from functions.core.model.findings import Grace
from functions.core.model.settings import Settings
from functions.operator_stuck.function import EXPLAIN_OPERATOR
from functions.registry import FUNCTIONS, load_rules
from tests.support.views import in_every_view, in_memory

NOW = datetime(2025, 1, 1, tzinfo=UTC)
EARLIER, LATER = "2024-12-31T23:00:00Z", "2025-01-01T00:00:30Z"
JUST_NOW = "2024-12-31T23:59:58Z"
ALL_RULES = load_rules(Settings())
# The cases of the rules that repair leave out much of an operator, such as its OperatorGroup.
REPAIRING_RULES = load_rules(Settings(), [f for f in FUNCTIONS.values() if f != EXPLAIN_OPERATOR])
KINDS = {kind.name: kind for kind in ALL_RULES.kinds}


def findings(objects, rules=REPAIRING_RULES):
    """Of every rule, so that a row also shows that one fault gives one finding."""
    return in_memory(objects, rules, NOW)


def verdict(finding):
    """Such as `stale-leader-lock on a-lock after grace: delete a-lock`."""
    writes = ", ".join(f"{_verb(action)} {action.object.name}" for action in finding.actions)
    when = "" if finding.grace == Grace.NONE else " after grace"
    return f"{finding.rule} on {finding.subject.name}{when}: {writes or 'no write'}"


def table_test(rows, rules=REPAIRING_RULES):
    """`rows` maps a name to (objects, verdict, ...). A healthy look-alike has no verdict."""

    @pytest.mark.parametrize("row", rows.values(), ids=rows)
    def test(row):
        objects, *expected = row
        found = in_every_view(objects, rules, NOW)
        assert sorted(map(verdict, found)) == sorted(expected)
        assert all(each.code for each in found), "give each finding a code"
        reported = [each for each in found if each.rule not in REPAIRING_RULES.rules]
        assert all(each.facts for each in reported), "give each finding its facts"

    return test


def _verb(action):
    if isinstance(action, Delete):
        return "force-delete" if action.force else "delete"
    return f"patch {action.subresource}".strip()
