from collections.abc import Iterator
from dataclasses import replace

from functions.core.model.findings import Finding, Link
from functions.core.model.rule import rule
from functions.core.operators.allowances import MOMENT, START
from functions.core.operators.olm_messages import PlanError, plan_error_in
from functions.core.operators.pod_faults import advice_on_refusal
from functions.core.resources.cluster import CRD
from functions.core.resources.install_plans import InstallPlan
from functions.core.resources.subscriptions import SUBSCRIPTION
from functions.operator_stuck import state
from functions.operator_stuck.approvals import approving
from functions.operator_stuck.checks import GETS, LISTS, operator_check
from functions.operator_stuck.function import EXPLAIN_OPERATOR
from functions.operator_stuck.install import Install


@rule(
    EXPLAIN_OPERATOR,
    SUBSCRIPTION,
    gets=(*GETS, CRD),
    lists=LISTS,
    explains=(
        *("unmet-requirement", "failing-operator-pod", "blocked-upgrade", "unexplained-operator"),
    ),
)
@operator_check
def blocked_install_plan(install: Install) -> Iterator[Finding]:
    plan = install.plan
    if not plan or not plan.is_unfinished:
        return
    if plan.awaits_approval and (twin := state.approved_twin(plan, install)):
        finding = _on(
            *(plan, install),
            f"plan {twin.name} was approved before OLM had given it a status, so it never runs, "
            f"and {plan.name} waits for approval in its place",
            f"Approve {plan.name}. Have your script wait for the phase RequiresApproval.",
        )
        yield replace(finding, commands=(approving(plan),))
    if plan.phase != "Installing" or plan.is_unpacking:
        return
    waiting = [step.name for step in plan.steps if step.status == "WaitingForApi"]
    if not install.has_lasted(START, plan.created, *(g.updated for g in install.groups)) and (
        plan_error_in(plan.error) in (PlanError.NO_GROUP, PlanError.NO_ACCOUNT)
    ):
        return  # OLM has yet to notice that the group is mended
    # OLM fails a plan after a minute of most errors, so one that outlasts that is there to stay.
    if plan.error and install.has_lasted(2 * MOMENT, plan.created, plan.started):
        yield _on(plan, install, plan.error, advice_on_refusal(plan.error))
    elif waiting and install.has_lasted(START, plan.created, plan.started):
        crd = install.view.get(CRD.ref("", waiting[0]))
        causes = [each.cause() for each in crd.conditions if each.status == "False"] if crd else []
        finding = _on(
            *(plan, install),
            "; ".join(
                [f"it waits for CRD {waiting[0]} to be Established (WaitingForApi)", *causes]
            ),
            "Read the CRD's conditions; most often another CRD has one of its names. Mind that "
            "deleting a CRD deletes all its objects.",
        )
        link = Link(CRD.ref("", waiting[0]), "; ".join(causes) or "not Established")
        yield replace(finding, chain=(*install.chain_to_plan, link))


def _on(plan: InstallPlan, install: Install, says: str, remedy: str) -> Finding:
    return Finding(
        plan,
        problem=f"The plan for {', '.join(plan.csv_names)} neither finishes nor fails.",
        evidence=says,
        remedy=f"{remedy} OLM then goes on by itself.",
        chain=(*install.head, Link(plan.ref, says)),
        affects=tuple(each.ref for each in install.waiting_for(plan)),
    )
