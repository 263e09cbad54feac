"""Made-up rules, on a made-up cluster-scoped kind."""

from dataclasses import replace

import pytest

from functions.core.engine.rule_set import RuleSet
from functions.core.model.errors import Bug, Forbidden, Unavailable
from functions.core.model.face import json_of, text
from functions.core.model.findings import Finding, Link
from functions.core.model.function import Function
from functions.core.model.objects import Kind, Object
from functions.core.model.operators import Stage
from functions.core.model.rule import rule
from functions.core.model.view import MemoryView
from tests.support.table import NOW


class Widget(Object):
    phase = text("status.phase")
    part = text("spec.part")


WIDGET = Kind("example.com/v1", "Widget", "widgets", Widget, namespaced=False)
ONE, OTHER = Function("one", ()), Function("other", ())


def widget(name, phase, part=""):
    spec = {"part": part, "password": "secret"}
    return WIDGET.parse({"metadata": {"name": name}, "spec": spec, "status": {"phase": phase}})


@rule(ONE, WIDGET, stage=Stage.POD)
def idle(obj, view, context):
    if obj.phase == "Idle":
        chain = (Link(obj.ref, "idle"), Link(WIDGET.ref("", obj.part), "is its part"))
        yield Finding(obj, "", "idle", "", chain=chain, affects=(obj.ref,))


@rule(OTHER, WIDGET, stage=Stage.WORK, explains=("idle",))
def broken(obj, view, context):
    if obj.phase == "Broken":
        yield Finding(obj, "", "broken", "")


@rule(ONE, WIDGET, stage=None)
def careless(obj, view, context):
    yield Finding(obj, "", obj.password, "")


def rule_set(*rules, explainers=(broken,)):
    return RuleSet({each.name: each for each in rules}, {}, {*rules, *explainers}, {})


def examine(rules, *objects):
    return rules.examine(objects[0], MemoryView(objects), NOW)


def test_a_symptom_becomes_part_of_its_causes_chain():
    first, part = widget("a", "Idle", "b"), widget("b", "Broken")
    (finding,) = examine(rule_set(idle, broken), first, part).findings
    assert finding.key == ("broken", part.ref)
    assert [link.says for link in finding.chain] == ["idle", "broken"]
    assert finding.affects == (first.ref,)


def test_a_cause_that_is_another_functions_or_off_still_explains():
    assert not examine(rule_set(idle), widget("a", "Idle", "b"), widget("b", "Broken")).findings
    assert examine(rule_set(idle), widget("a", "Idle", "b"), widget("b", "Fine")).findings


def test_a_field_that_is_not_kept_is_an_error_and_stops_no_other_rule():
    obj = widget("a", "Broken")
    examination = examine(rule_set(careless, broken), obj)
    assert [finding.rule for finding in examination.findings] == ["broken"]
    (error,) = examination.errors
    assert isinstance(error, Bug)
    assert "careless" in str(error)
    assert "AttributeError" in str(error)
    assert "secret" not in str(json_of(obj))


def failing_with(error):
    def check(obj, view, context):
        raise error

    return replace(broken, check=check)


def test_a_finding_whose_cause_cannot_be_ruled_out_is_not_given():
    rules = rule_set(idle, explainers=[replace(failing_with(Forbidden("no")), function=ONE)])
    examination = examine(rules, widget("a", "Idle"))
    assert (examination.findings, list(map(str, examination.errors))) == ([], ["no"])


def test_a_symptom_stands_if_another_functions_rule_may_not_look_for_its_cause():
    rules = rule_set(idle, explainers=[failing_with(Forbidden("no"))])
    assert [finding.rule for finding in examine(rules, widget("a", "Idle")).findings] == ["idle"]


def test_a_server_that_is_down_is_not_asked_by_each_rule():
    with pytest.raises(Unavailable):
        examine(rule_set(failing_with(Unavailable("down")), idle), widget("a", "Idle"))


def test_a_face_is_read_only():
    with pytest.raises(AttributeError, match="read-only"):
        widget("a", "Idle").phase = "Fine"
