from collections.abc import Iterator
from dataclasses import replace

from functions.core.model.findings import Finding, Link
from functions.core.model.operators import (
    Stage,
    Unproved,
    overdue,
    unchecked,
)
from functions.core.model.rule import Context, Said
from functions.core.operators.allowances import MOMENT, START
from functions.core.operators.olm_messages import PlanError, plan_error_in
from functions.core.operators.olm_v0 import OlmV0
from functions.core.operators.recognised import with_recognised
from functions.core.operators.refusals import refusal_in
from functions.core.operators.rule import operator_rule
from functions.core.resources.cluster import CRD
from functions.core.resources.csvs import CSV
from functions.core.resources.install_plans import INSTALL_PLAN, InstallPlan
from functions.core.resources.subscriptions import Subscription
from functions.operator_stuck import resolution, unpack_jobs
from functions.operator_stuck.commands import approving
from functions.operator_stuck.function import EXPLAIN_OPERATOR
from functions.operator_stuck.plans import facts_of

_LOOK_AGAIN = (
    "group-not-noticed",
    "Check that the namespace has exactly one OperatorGroup, and that its service account exists. "
    "Then annotate the plan, so that OLM looks again.",
)
_CURES: dict[PlanError | None, tuple[str, str]] = {
    PlanError.NO_GROUP: _LOOK_AGAIN,
    PlanError.SEVERAL_GROUPS: _LOOK_AGAIN,
    PlanError.NO_ACCOUNT: _LOOK_AGAIN,
    PlanError.NO_RIGHTS: (
        "installer-lacks-rights",
        "Grant the permissions that the plan's message names to the account that OLM uses for the "
        "install.",
    ),
    PlanError.CONVERSION_WEBHOOK: (
        "conversion-fails",
        "Bring back the conversion webhook of the CRD, which the running version serves.",
    ),
}


@operator_rule(
    EXPLAIN_OPERATOR,
    Stage.PLAN,
    only=OlmV0,
    gets=(CRD, *resolution.GETS),
    lists=resolution.LISTS,
    # A plan makes the CSV first, so its pod may wait for a Secret or a role that is still to come.
    explains=("failing-operator-pod",),
)
def blocked_install_plan(operator: OlmV0, context: Context) -> Iterator[Said]:
    sub, plan, csv = operator.subscription, operator.plan, operator.csv
    if not sub or (plan and plan.is_unpacking):
        return
    if plan and plan.awaits_approval:
        yield from _approved_too_early(operator, plan)
    elif plan and _never_runs(operator, sub, plan):
        yield _blank(operator, plan)
    elif plan and plan.is_unfinished and (finding := _held(operator, plan)):
        yield finding
    elif unpack_jobs.is_unpacking(operator):
        return  # that stage keeps the time
    elif plan and plan.phase == "Failed":
        yield overdue(f"plan {plan.name} has failed")
    elif plan and plan.is_unfinished:
        since = [plan.started or sub.last_updated, *(group.updated for group in operator.groups)]
        yield operator.for_a_while(f"plan {plan.name} is {plan.phase}", START, plan.created, *since)
    elif not csv or sub.current_csv not in ("", csv.name, csv.replaces):
        yield _not_installed(operator, sub)


def _never_runs(operator: OlmV0, sub: Subscription, plan: InstallPlan) -> bool:
    if not plan.is_blank or not operator.has_lasted(2 * MOMENT, plan.created):
        return False
    if sub.csv(sub.current_csv, operator.view):
        return False  # a restore from a backup drops the status of a plan that has done its work
    plans = operator.view.list(INSTALL_PLAN, operator.namespace)
    return not any(p.phase == "Installing" and sub.current_csv in p.csv_names for p in plans)


def _blank(operator: OlmV0, plan: InstallPlan) -> Finding:
    says = f"plan {plan.name} has no status: OLM created it, and then failed to write its steps"
    remedy = (
        f"Delete InstallPlan {plan.name}; it has installed nothing. Then remove status.state and "
        "status.currentCSV from each Subscription that waits for it, as `opmedic repair` does."
    )
    return _on(plan, operator, "no-status", says, remedy)


def _approved_too_early(operator: OlmV0, plan: InstallPlan) -> Iterator[Finding]:
    plans = operator.view.list(INSTALL_PLAN, operator.namespace)
    idle = (each for each in plans if each.is_approved and not each.has_status)
    if twin := next((each for each in idle if set(each.csv_names) == set(plan.csv_names)), None):
        says = (
            f"plan {twin.name} was approved before OLM had given it a status, so it never runs, "
            f"and {plan.name} waits for approval in its place"
        )
        remedy = f"Approve {plan.name}. Have your script wait for the phase RequiresApproval."
        finding = _on(plan, operator, "approved-too-early", says, remedy)
        yield replace(finding, commands=(approving(plan),))


def _held(operator: OlmV0, plan: InstallPlan) -> Finding | None:
    if plan.phase != "Installing":
        return None
    if not operator.has_lasted(START, plan.created, *(g.updated for g in operator.groups)) and (
        plan_error_in(plan.error) in (PlanError.NO_GROUP, PlanError.NO_ACCOUNT)
    ):
        return None  # OLM has yet to notice that the group is fixed
    # OLM fails a plan after a minute of most errors, so one that outlasts that is there to stay.
    if plan.error and operator.has_lasted(2 * MOMENT, plan.created, plan.started):
        says = with_recognised("a step keeps failing", plan.error)
        code, remedy = _cure_for(plan.error)
        return _on(plan, operator, code, says, remedy, plan.error)
    awaited = next((step.name for step in plan.steps if step.status == "WaitingForApi"), "")
    if not awaited or not operator.has_lasted(START, plan.created, plan.started):
        return None
    crd = operator.view.get(CRD.ref("", awaited))
    causes = "; ".join(c.cause() for c in crd.conditions if c.status == "False") if crd else ""
    says = f"it waits for CRD {awaited} to be Established (WaitingForApi)"
    remedy = (
        "Read the CRD's conditions; most often another CRD has one of its names. Deleting a CRD "
        "deletes all its objects."
    )
    finding = _on(plan, operator, "crd-not-established", says, remedy, causes)
    link = Link(CRD.ref("", awaited), "not Established", causes)
    return replace(finding, chain=(*operator.chain_to_plan, link))


def _cure_for(error: str) -> tuple[str, str]:
    """The code and the remedy."""
    refusal, kind = refusal_in(error), plan_error_in(error)
    if kind in _CURES:
        return _CURES[kind]
    if refusal.code != "refused" or kind == PlanError.REFUSED:
        return refusal.code, refusal.advice
    return "unknown-error", "opmedic does not know this error. Start from the plan's message."


def _not_installed(operator: OlmV0, sub: Subscription) -> Unproved:
    view, plan = operator.view, operator.plan
    # If the plan is not in the input, report the plan as missing, not the CSV.
    is_pending = sub.state == "UpgradePending" and not plan
    if sub.current_csv and not view.covers(CSV, operator.namespace) and not is_pending:
        return unchecked(CSV)
    if sub.plan_name and not plan and not view.covers(INSTALL_PLAN, operator.namespace):
        return unchecked(INSTALL_PLAN)
    # Its time starts again when something that it has waited for is fixed.
    catalogs = filter(None, map(view.get, [sub.catalog, *resolution.blamed_catalogs(operator)]))
    since = [sub.created, sub.last_updated, plan.created if plan else None]
    since += [each.connection_changed for each in catalogs]
    since += [group.created for group in operator.groups]
    return operator.for_a_while(f"{sub.current_csv or 'it'} is not installed", START, *since)


def _on(
    plan: InstallPlan, operator: OlmV0, code: str, says: str, remedy: str, quote: str = ""
) -> Finding:
    return Finding(
        plan,
        problem=f"The plan for {', '.join(plan.csv_names)} neither finishes nor fails.",
        evidence=says,
        remedy=f"{remedy} OLM then continues by itself.",
        code=code,
        facts=facts_of(plan),
        chain=(*operator.head, Link(plan.ref, says, quote)),
        affects=tuple(each.ref for each in operator.waiting_for(plan)),
        quote=quote,
    )
