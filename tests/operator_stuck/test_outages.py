"""Whole outages and healthy look-alikes, and two properties of health."""

import json
import re
from datetime import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from functions.core.dumps.dump import Dump
from functions.core.dumps.reader import read_dump
from functions.core.model.operators import State
from functions.core.model.view import MemoryView
from functions.core.operators.finders import OPERATOR_KINDS
from tests.operator_stuck import world as w
from tests.support.cases import FIXTURES
from tests.support.table import ALL_RULES, KINDS, NOW
from tests.support.views import walked

OUTAGES = FIXTURES / "outages"
INDEX = json.loads((OUTAGES / "index.json").read_bytes())
HEALTHY = [name for name, case in INDEX.items() if not case["root"]]
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=100)


def diagnose(dump, now):
    return walked(dump, ALL_RULES, now)


def states(view, now):
    objects = (obj for kind in OPERATOR_KINDS for obj in view.list(kind))
    return [each.state for obj in objects if (each := ALL_RULES.state_of(obj, view, now))]


def read(name):
    now = datetime.fromisoformat(INDEX[name]["at"])
    return read_dump([str(OUTAGES / name)], ALL_RULES.kinds), now


@pytest.mark.parametrize("name", [name for name in INDEX if name not in HEALTHY])
def test_an_outage_is_blamed_on_its_root(name):
    case, found = INDEX[name], diagnose(*read(name))
    assert [f"{f.rule}/{f.code} on {f.subject.name}" for f in found] == case["findings"]
    root = next(
        f for f in found if {"kind": f.subject.kind.name, "name": f.subject.name} in case["root"]
    )
    words = " ".join([root.problem, root.evidence, root.remedy])  # all that a chat message has
    assert [each for each in case["must_mention"] if not re.search(each, words, re.I)] == []
    assert not re.search(case.get("must_not_advise", "$^"), root.remedy, re.I)


@pytest.mark.parametrize("name", [name for name in INDEX if name not in HEALTHY])
def test_a_programs_own_words_are_only_ever_quoted(name, tmp_path):
    def plant(part):
        return part | {"message": f"{part['message']}; zebra"} if "message" in part else part

    saved = json.loads((OUTAGES / name).read_bytes(), object_hook=plant)
    (tmp_path / name).write_text(json.dumps(saved))
    dump = read_dump([str(tmp_path / name)], ALL_RULES.kinds)
    found = diagnose(dump, datetime.fromisoformat(INDEX[name]["at"]))
    assert found
    assert "zebra" not in json.dumps([each.summary() for each in found])


@pytest.mark.parametrize("name", HEALTHY)
def test_a_healthy_look_alike_is_left_alone(name):
    assert diagnose(*read(name)) == []
    assert set(states(*read(name))) <= {State.HEALTHY, State.PROGRESSING, State.WAITING}


@pytest.mark.parametrize("name", HEALTHY)
def test_a_healthy_dump_less_any_one_kind_confirms_nothing(name):
    whole, now = read(name)
    for removed in whole.kinds:
        rest = [obj for kind in whole.kinds - {removed} for obj in whole.list(kind)]
        dump = Dump(rest, {(obj.kind, obj.ref.namespace) for obj in rest})
        confirmed = [
            (finding.rule, removed.name)
            for finding in diagnose(dump, now)
            if all(dump.covers(*scope) for scope in finding.assumes_missing)
        ]
        assert confirmed == []


words = st.text("abc :/,", max_size=20)
BREAKS = {
    "group": st.none(),
    "catalog": st.none()
    | st.sampled_from(["TRANSIENT_FAILURE", "CONNECTING", "SHUTDOWN"]).map(
        lambda state: {"status": {"connectionState": {"lastObservedState": state}}}
    ),
    "sub": st.builds(
        w.condition, st.sampled_from(["ResolutionFailed", "BundleUnpackFailed"]), words, words
    ).map(w.shows)
    | st.sampled_from([{"status": None}, {"status": {"currentCSV": "db.v2"}}]),
    "csv": st.none()
    | st.builds(
        w.phase, st.sampled_from(["", "Pending", "Installing", "Failed", "Replacing"]), words
    ),
    "deployment": st.sampled_from(
        [None, w.UNAVAILABLE, {"status": None}, {"status": {"replicas": 2}}]
    ),
}


@seeded
@given(st.data(), st.sampled_from(sorted(BREAKS)), st.integers(0, 600))
def test_an_operator_with_any_one_broken_link_is_not_healthy(data, link, age):
    def state(objects):
        aged = [w.merged(each, w.born(w.ago(age))) for each in objects]
        view = MemoryView(KINDS[each["kind"]].parse(each) for each in aged)
        return states(view, NOW)[0]

    assert state(w.running()) == State.HEALTHY
    assert state(w.running(**{link: data.draw(BREAKS[link])})) != State.HEALTHY
