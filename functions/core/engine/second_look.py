"""Whether an open finding is over, from a check of the objects that it names."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from functions.core.engine.rule_set import RuleSet
from functions.core.kube.live import LiveView
from functions.core.model.errors import OpmedicError
from functions.core.model.findings import Finding
from functions.core.model.gaps import Gaps
from functions.core.model.objects import AnyKind, AnyRef, Object
from functions.core.model.operators import Stage, State
from functions.core.model.recovery import Progress, RecoveryState
from functions.core.model.view import View, get_if_installed
from functions.core.operators.recoveries import catalog_serves
from functions.core.records.findings import Aftermath, OpenFinding
from functions.core.records.outbox import Name, key_of
from functions.core.resources.catalogs import CatalogSource
from functions.core.resources.pods import POD, Pod
from functions.core.resources.workloads import Workload

# A broken pod's successor is Ready too, until it first fails or its log shows the error again.
_STEADY = timedelta(minutes=2)
_HIDDEN_BY_A_RESTART = (Stage.LEADERSHIP, Stage.WORK)


def aftermath_of(record: OpenFinding, rules: RuleSet, view: LiveView) -> Aftermath | None:
    """None if the fault is still there, or if the check could not read all that it asked for."""
    view.api.gaps = Gaps()  # those of this check alone
    now = datetime.now(UTC)
    others: list[Finding] = []
    try:
        leads = _named(record, [scan.kind for scan in rules.scans])
        present = list(filter(None, (get_if_installed(ref, view) for ref in leads)))
        for obj in present:
            examination = rules.examine(obj, view, now)
            if examination.errors or record.key in map(key_of, examination.findings):
                return None
            others += examination.findings
        down = next(_still_down(record, present, rules, view, now), "")
    except OpmedicError:
        return None
    if view.api.gaps.missed or view.api.gaps.login_failure:
        return None
    but = f"{others[0].rule} is found on {others[0].subject.ref}" if others else down
    says = f"this fault is gone, but {but}" if but else "the fault is gone"
    return Aftermath(says, is_back=not down, has_successor=bool(others))


def _still_down(
    record: OpenFinding, present: list[Object], rules: RuleSet, view: View, now: datetime
) -> Iterator[str]:
    """That no rule finds anything proves nothing: a new pod may not have failed yet."""
    rule = rules.rules[record.summary.rule]
    if recovery := rule.recovery:
        for target in _named(record, [recovery.kind])[:1]:
            yield from _if_pending(recovery.check(target, view))
        return
    judges_operators = any(each.is_about_operators for each in rules.rules.values())
    needs_time = record.summary.kind == POD.name or rule.stage in _HIDDEN_BY_A_RESTART
    for obj in (each for each in present if not each.is_being_deleted):
        operator = rules.state_of(obj, view, now) if judges_operators else None
        if operator and operator.state not in (State.HEALTHY, State.WAITING):
            yield f"{obj.ref} is {operator.state}: {operator.why}"
        if isinstance(obj, CatalogSource) and record.lasts_under == Name(**obj.ref.summary()):
            yield from _if_pending(catalog_serves(obj.ref, view))
        if isinstance(obj, Workload) and needs_time:
            yield from _just_started(obj.pods(view), now)


def _if_pending(state: RecoveryState) -> list[str]:
    return [state.says] if state.progress == Progress.PENDING else []


def _just_started(pods: list[Pod], now: datetime) -> Iterator[str]:
    for pod in pods:
        ready = pod.condition("Ready")
        if ready.status == "True" and ready.since and now < ready.since + _STEADY:
            yield f"pod {pod.name} has only just become Ready"


def _named(record: OpenFinding, kinds: list[AnyKind]) -> list[AnyRef]:
    """Several objects can lead to one finding, which lasts while any of them still does."""
    by_name = {kind.name: kind for kind in kinds}
    checked = [Name(**record.checked)] if record.checked else []
    names = [record.lasts_under or record.summary, *checked, *record.summary.names]
    refs = (by_name[e.kind].ref(e.namespace, e.name) for e in names if e.kind in by_name)
    return list(dict.fromkeys(refs))
