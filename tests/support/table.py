"""A rule's cases as a table: objects in, findings out, and any other finding fails the row."""

from datetime import UTC, datetime

import pytest

from functions import registry
from functions.core.findings import Delete, Grace
from functions.core.kinds import READ_BY_RULES
from functions.core.model import Object
from functions.core.rule import Context
from functions.core.settings import Settings
from functions.core.view import MemoryView

NOW = datetime(2025, 1, 1, tzinfo=UTC)
EARLIER, LATER = "2024-12-31T23:00:00Z", "2025-01-01T00:00:30Z"
CONCERNS = registry.load_concerns(Settings())
KINDS = {kind.name: kind for kind in READ_BY_RULES}


def findings(objects):
    """Of every rule, so that a row also shows that one fault gives one finding."""
    known = [Object(KINDS[obj["kind"]], obj) for obj in objects if obj["kind"] in KINDS]
    view, context = MemoryView(known), Context(NOW)
    found = (
        f for concern in CONCERNS for obj in known for f in concern.findings(obj, view, context)
    )
    return list({finding.key: finding for finding in found}.values())


def verdict(finding):
    """Such as `stale-leader-lock on a-lock after grace: delete a-lock`."""
    writes = ", ".join(f"{_verb(action)} {action.object.name}" for action in finding.actions)
    when = "" if finding.grace == Grace.NONE else " after grace"
    return f"{finding.rule} on {finding.subject.name}{when}: {writes or 'no write'}"


def table_test(rows):
    """`rows` maps a name to (objects, verdict, ...). A healthy look-alike has no verdict."""

    @pytest.mark.parametrize("row", rows.values(), ids=rows)
    def test(row):
        objects, *expected = row
        assert sorted(map(verdict, findings(objects))) == sorted(expected)

    return test


def _verb(action):
    if isinstance(action, Delete):
        return "force-delete" if action.force else "delete"
    return f"patch {action.subresource}".strip()
