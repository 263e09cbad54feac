"""A ResourceQuota that has no room for an operator's pod, or for the pod that unpacks it."""

from collections.abc import Iterator, Mapping
from decimal import Decimal

from functions.core.cures.cure import Case, cure
from functions.core.cures.steps import change, edit, expect, nudge, wait_for
from functions.core.model.fixes import FixStep
from functions.core.model.objects import AnyRef
from functions.core.operators.refusals import RefusalFacts, refusal_in
from functions.core.operators.unpack_causes import QUOTA_NEEDS, UnpackCause
from functions.core.resources.quotas import RESOURCE_QUOTA, ResourceQuota, amount
from functions.core.resources.workloads import Workload

_MEBIBYTE = 2**20


@cure("failing-operator-pod", "over-quota", proved=True)
def make_room_for_its_pods(case: Case) -> Iterator[FixStep]:
    workload, refusal = case.finding.subject, case.finding.facts
    if not (isinstance(workload, Workload) and isinstance(refusal, RefusalFacts)):
        return
    quota = _listed(RESOURCE_QUOTA.ref(workload.namespace, refusal.by), case)
    maker = workload.pod_maker(case.view)
    if not maker or not (quota or case.view.covers(RESOURCE_QUOTA, workload.namespace)):
        return
    if quota:
        missing = max(1, (workload.wanted or 1) - (workload.existing or 0))
        yield from _raise(quota, dict(refusal.asked), missing, case)
    yield nudge(maker, f"Annotate {maker.kind.name} {maker.name}, so that it tries again now.")


def _make_room_for_an_unpack(case: Case) -> Iterator[FixStep]:
    """A Job that runs tries again by itself. One that has failed then gets its safe repair."""
    cause = case.finding.facts
    if not (isinstance(cause, UnpackCause) and cause.code == "over-quota"):
        return
    named = (each.ref for each in cause.links if each.ref.kind == RESOURCE_QUOTA)
    if quota := next((_listed(each, case) for each in named), None):
        yield from _raise(quota, dict(refusal_in(cause.quote).asked or QUOTA_NEEDS), 1, case)


for_a_running_unpack = cure("blocked-unpack", "over-quota", proved=True)(_make_room_for_an_unpack)
for_a_failed_unpack = cure("failed-bundle-unpack", "pod-refused", proved=True)(
    _make_room_for_an_unpack
)


def _listed(ref: AnyRef, case: Case) -> ResourceQuota | None:
    """The installed functions may list quotas, but not get one."""
    return next((e for e in case.view.list(RESOURCE_QUOTA, ref.namespace) if e.ref == ref), None)


def _raise(
    quota: ResourceQuota, asked: Mapping[str, str], pods: int, case: Case
) -> Iterator[FixStep]:
    """Nothing if it has room by now."""
    least = {e: amount(quota.used.get(e, 0)) + pods * amount(asked[e]) for e in asked}
    short = [e for e in asked if e in quota.limits and amount(quota.limits[e]) < least[e]]
    if not short:
        return
    new = {
        each: _ask(f"quota-{each}" if short[1:] else "quota", quota, each, least[each], case)
        for each in short
    }
    words = " and ".join(f"{each} to {limit}" for each, limit in new.items())
    yield edit(
        quota,
        f"In ResourceQuota {quota.name}, raise {words}.",
        *(change(("spec", "hard", each), quota.limits[each], new[each]) for each in short),
    )
    in_force = (expect(("status", "hard", each), new[each]) for each in short)
    yield wait_for(quota.ref, "Wait until the new quota is in force.", *in_force)


def _ask(key: str, quota: ResourceQuota, resource: str, least: Decimal, case: Case) -> str:
    is_size = least >= _MEBIBYTE and not least % _MEBIBYTE
    needed = f"{least / _MEBIBYTE:.0f}Mi" if is_size else f"{least.normalize():f}"
    return case.ask(
        key,
        f"How much of {resource} should ResourceQuota {quota.name} allow?",
        hint=f"It allows {quota.limits[resource]} now, and {needed} is the least that is enough.",
        check=lambda answer: "" if amount(answer) >= least else f"give at least {needed}",
    )
