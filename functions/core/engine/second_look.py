"""Whether the fault of an open finding is gone, from a check of the objects that it names."""

from datetime import UTC, datetime

from functions.core.engine.rule_set import RuleSet
from functions.core.kube.live import LiveView
from functions.core.model.errors import OpmedicError
from functions.core.model.fields import Fields
from functions.core.model.findings import Finding
from functions.core.model.gaps import Gaps
from functions.core.model.objects import AnyRef
from functions.core.model.view import get_if_installed
from functions.core.records.findings import OpenFinding
from functions.core.records.outbox import key_of


def how_it_ended(record: OpenFinding, rules: RuleSet, view: LiveView) -> str:
    """Empty if the fault is still there, or if the check could not read all that it asked for."""
    view.api.gaps = Gaps()  # those of this check alone
    now = datetime.now(UTC)
    others: list[Finding] = []
    for ref in _leads(record, rules):
        try:
            if not (obj := get_if_installed(ref, view)):
                continue
            examination = rules.examine(obj, view, now)
        except OpmedicError:
            return ""
        if examination.errors or record.key in (key_of(f.summary()) for f in examination.findings):
            return ""
        others += examination.findings
    if view.api.gaps.missed or view.api.gaps.login_failure:
        return ""
    if others:  # "resolved" alone would read as "the operator is back"
        return f"this fault is gone, but {others[0].rule} is found on {others[0].subject.ref}"
    return "the fault is gone"


def _leads(record: OpenFinding, rules: RuleSet) -> list[AnyRef]:
    """Several objects can lead to one finding, which lasts while any of them still does."""
    finding, kinds = record.finding, {scan.kind.name: scan.kind for scan in rules.scans}
    named = map(Fields, [record.checked, finding, *finding["chain"], *finding["affects"]])
    refs = (
        kind.ref(each.text("namespace"), each.text("name"))
        for each in named
        if (kind := kinds.get(each.text("kind")))
    )
    return list(dict.fromkeys(refs))
