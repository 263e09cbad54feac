"""Logs and custom resources are read, and granted, only if the values under `explain` ask."""

import json

import pytest

from functions.core.model.evidence import Evidence, Reach
from functions.core.model.settings import Settings
from functions.registry import FUNCTIONS, load_installed_settings, load_rules, load_settings
from tests.install.manifests import by_name, chart, environment, helm_template

EXPLAIN = {"logs": True, "customResourceGroups": ["example.com", "a.io"]}
RIGHTS = {
    Evidence.LOGS: {"apiGroups": [""], "resources": ["pods/log"], "verbs": ["get"]},
    Evidence.CUSTOM_RESOURCES: {
        "apiGroups": ["example.com", "a.io"],
        "resources": ["*"],
        "verbs": ["list"],
    },
}


def reach(objects):
    return load_settings(environment(objects, "explain-operator")).reach


def test_a_function_reads_neither_without_the_chart_unless_it_is_asked():
    unasked = load_installed_settings({"OPMEDIC_READ_LOGS": ""})
    assert unasked.reach == Reach(logs=False, groups=frozenset())
    asked = load_installed_settings({"OPMEDIC_READ_LOGS": "true", "OPMEDIC_READ_GROUPS": "a.io"})
    assert asked.reach == Reach(logs=True, groups=frozenset(["a.io"]))


def test_by_default_neither_is_read_or_granted():
    assert reach(chart()) == Reach(logs=False, groups=frozenset())
    rules = [rule for role in by_name(chart(), "ClusterRole").values() for rule in role["rules"]]
    assert {"pods/log", "*"}.isdisjoint(each for rule in rules for each in rule["resources"])


def test_each_role_gains_just_what_its_rules_declare():
    asked = chart(explain=EXPLAIN)
    assert reach(asked) == Reach(logs=True, groups=frozenset(["example.com", "a.io"]))
    declared = {"opmedic-diagnose": set(Evidence)} | {
        f"opmedic-{target.replace('_', '-')}": load_rules(Settings(), [function]).evidence
        for target, function in FUNCTIONS.items()
    }
    before = by_name(chart(), "ClusterRole")
    for name, role in by_name(asked, "ClusterRole").items():
        gained = [rule for rule in role["rules"] if rule not in before[name]["rules"]]
        assert gained == [RIGHTS[each] for each in Evidence if each in declared.get(name, ())]


@pytest.mark.parametrize("group", ["", "*", "apps"])
def test_a_group_that_would_grant_built_in_kinds_is_refused(group):
    result = helm_template(json.dumps({"explain": {"customResourceGroups": [group]}}))
    assert result.returncode
    assert "customResourceGroups" in result.stderr
