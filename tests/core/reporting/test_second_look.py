"""Whether an open finding may close, from a check of its own objects."""

from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import pytest

from functions.core.engine.second_look import aftermath_of
from functions.core.model.errors import Forbidden, NotInstalled, Unavailable
from functions.core.model.findings import Finding
from functions.core.model.gaps import Gaps
from functions.core.model.recovery import Recovery, recovered
from functions.core.model.results import Outcome, Result
from functions.core.model.rule import Scan
from functions.core.model.settings import Settings
from functions.core.model.view import MemoryView, TolerantView
from functions.core.records.findings import found
from functions.core.records.outbox import Message
from functions.core.resources.pods import POD
from functions.core.resources.subscriptions import SUBSCRIPTION
from functions.registry import RULES, load_rules
from functions.sandbox import objects

BACK = Recovery(SUBSCRIPTION, lambda *_: recovered("it runs"))
CAUSE = POD.parse(objects.pod("cause"))
FIRST, SECOND = (SUBSCRIPTION.parse(objects.subscription(name)) for name in ("first", "second"))
FINDING = Finding(CAUSE, "problem", "evidence", "remedy", affects=(SECOND.ref,), rule="a-rule")
ANNOUNCE = partial(Message.new, has_sink=False)
RECORD = found(None, Result(FINDING, Outcome.REPORTED, checked=FIRST.ref), 0, 0, "", ANNOUNCE)


class Cluster(MemoryView):
    """Reading a pod raises `error`, and a refusal is noted as the Api notes it."""

    def __init__(self, present, error=None):
        super().__init__(present)
        self.api, self._error = SimpleNamespace(gaps=Gaps()), error
        self.api.gaps.note_read(POD, Forbidden())

    def get(self, ref):
        if ref.kind == POD and self._error:
            self.api.gaps.note_read(POD, self._error)
            raise self._error
        return super().get(ref)


def ending(view):
    """By a rule that scans Subscriptions, and finds its fault on a pod."""
    name = FINDING.rule

    def check(_subscription, view, _context):
        return [FINDING] if TolerantView(view).get(CAUSE.ref) else []

    rule = replace(
        RULES["orphan-csv"], name=name, scans=(Scan(SUBSCRIPTION),), check=check, recovery=BACK
    )
    rules = replace(load_rules(Settings()), rules={name: rule}, known=[rule])
    aftermath = aftermath_of(RECORD, rules, view)
    return aftermath.says if aftermath else ""


@pytest.mark.parametrize("lead", [FIRST, SECOND], ids=["the-checked-object", "one-it-affects"])
def test_it_lasts_while_any_object_leads_to_it(lead):
    assert ending(Cluster([lead, CAUSE])) == ""
    assert ending(Cluster([lead])) == "the fault is gone"


@pytest.mark.parametrize("error", [Forbidden("no"), Unavailable("away"), NotInstalled("404")])
def test_a_check_that_missed_a_read_closes_nothing_even_if_the_rule_went_on(error):
    assert ending(Cluster([FIRST], error)) == ""
