"""Roles, sources and Triggers follow from what functions and rules declare."""

import pytest

from functions.core.engine.rights import RECORD_RIGHTS, cluster_rights
from functions.core.model.function import Function, Trigger
from functions.core.model.objects import Kind, Object
from functions.core.model.settings import Mode, Settings
from functions.core.resources.csvs import CSV
from functions.core.resources.pods import POD
from functions.registry import FUNCTIONS, PACKAGES, RULES, load_rules
from manifests.declarations import declarations
from tests.install.manifests import KNATIVE, NEED_NO_OLM, by_name, chart, granted, render

WIDGET = Kind("a.example/v1", "Widget", "widgets", Object, namespaced=False)


def spelt(rights):
    return {
        (r.verb, r.kind.group, f"{r.kind.plural}/{r.subresource}".rstrip("/"), r.name)
        for r in rights
    }


def declared(function):
    rules = load_rules(Settings(modes=dict.fromkeys(RULES, Mode.REPORT)), [function])
    return spelt(cluster_rights(function, rules))


def watched(*kinds, verbs=("list", "watch")):
    return {(verb, kind.group, kind.plural, "") for kind in kinds for verb in verbs}


@pytest.mark.parametrize("target", FUNCTIONS)
def test_a_role_is_exactly_what_its_rules_declare(target):
    account = target.replace("_", "-")
    for objects in (render(KNATIVE), chart()):
        assert granted(objects, account, ["ClusterRoleBinding"]) == declared(FUNCTIONS[target])
        assert granted(objects, account, ["RoleBinding"]) == spelt(RECORD_RIGHTS)


def test_standalone_holds_every_functions_rights_and_the_watches():
    kinds = [trigger.kind for function in FUNCTIONS.values() for trigger in function.triggers]
    expected = watched(*kinds).union(*map(declared, FUNCTIONS.values()))
    objects = chart(host="standalone")
    assert granted(objects, "opmedic-standalone", ["ClusterRoleBinding"]) == expected
    assert granted(objects, "opmedic-standalone", ["RoleBinding"]) == spelt(RECORD_RIGHTS)

    alone = granted(
        chart(host="standalone", olm="none"), "opmedic-standalone", ["ClusterRoleBinding"]
    )
    left = [FUNCTIONS[target] for target in NEED_NO_OLM]
    kinds = [trigger.kind for function in left for trigger in function.triggers]
    assert alone == watched(*kinds).union(*map(declared, left))


def test_a_source_may_watch_its_kinds_and_no_others():
    objects = chart(olm="both")
    kinds = {each.kind.name: each.kind for it in FUNCTIONS.values() for each in it.triggers}
    for source in by_name(objects, "ApiServerSource").values():
        spec = source["spec"]
        its = [kinds[resource["kind"]] for resource in spec["resources"]]
        assert granted(objects, spec["serviceAccountName"]) == watched(
            *its, verbs=("get", "list", "watch")
        )
        assert spec.get("namespaceSelector") == ({} if any(k.namespaced for k in its) else None)


def test_the_diagnose_role_only_reads():
    (role,) = render(KNATIVE / "diagnose")
    assert {verb for rule in role["rules"] for verb in rule["verbs"]} == {"get", "list"}


def test_any_trigger_gets_a_source_and_hears_each_event_once(monkeypatch):
    monkeypatch.setitem(PACKAGES, "new_one", "new")
    triggers = (Trigger(WIDGET), Trigger(CSV), Trigger(POD, label="a.example/b"), Trigger(POD))
    data = declarations([Function("new_one", triggers)])

    def selected(key, operator, **more):
        return {"selector": {"matchExpressions": [{"key": key, "operator": operator, **more}]}}

    not_own = selected("app.kubernetes.io/name", "NotIn", values=["opmedic"])
    pod, csv = (
        {"apiVersion": "v1", "kind": "Pod"},
        {"apiVersion": CSV.api_version, "kind": CSV.name},
    )
    assert {s["name"]: (s["resources"], s["namespaced"], s["marked"]) for s in data["sources"]} == {
        "a-example": ([{"apiVersion": "a.example/v1", "kind": "Widget"}], False, False),
        "olm": ([csv | selected("olm.copiedFrom", "DoesNotExist")], True, False),
        "a-example-b-pods": ([pod | selected("a.example/b", "Exists")], True, True),
        "all-pods": ([pod | not_own], True, True),
    }
    assert {each["name"]: each["attributes"] for each in data["functions"][0]["triggers"]} == {
        "widgets": {"kind": "Widget"},
        "csvs": {"kind": CSV.name},
        "a-example-b-pods": {"kind": "Pod", "watch": "a-example-b-pods"},
        "all-pods": {"kind": "Pod", "watch": "all-pods"},
    }
