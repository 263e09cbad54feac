"""Whole incidents of the leadership and work stages, as `diagnose -f` reads them."""

from pathlib import Path

import pytest

from tests.support.incidents import incidents

INCIDENTS = incidents(Path(__file__).parents[1] / "fixtures/work-incidents")


@pytest.mark.parametrize("incident", INCIDENTS, ids=lambda each: each.folder.name)
def test_one_finding_names_the_cause_and_a_healthy_one_has_none(incident):
    findings = incident.findings()
    assert incident.shortcomings(findings) == []
    assert len(findings) <= 1
