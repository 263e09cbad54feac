"""An InstallPlan that waits for an approval, or that never runs."""

from collections import defaultdict
from collections.abc import Iterator

from functions.core.cures.cure import Case, cure
from functions.core.cures.steps import edit, expect, nudge
from functions.core.model.fixes import FixStep, ValueChange
from functions.core.resources.install_plans import InstallPlan
from functions.core.resources.subscriptions import SUBSCRIPTION, Subscription
from functions.operator_stuck.install_steps import dropping, pinning, planning_again
from functions.operator_stuck.plans import PlanFacts


def _approve(case: Case) -> Iterator[FixStep]:
    if not (plan := _plan(case)):
        return
    # An operator is Manual so that nobody installs or upgrades it in passing.
    manual = [
        each.current_csv
        for each in _waiting_for(plan, case)
        if each.is_manual and each.installed_csv != each.current_csv
    ]
    yield edit(
        plan,
        f"Approve InstallPlan {plan.name}. It installs {_contents(plan)}.",
        ValueChange(("spec", "approved"), False, True),
        only_if=[
            expect("status.phase", "RequiresApproval"),
            expect("spec.clusterServiceVersionNames", plan.csv_names),
        ],
        loses=f"It installs {', '.join(manual)}, which a Manual Subscription holds."
        if manual
        else "",
    )


approve_for_the_automatic = cure(
    "inherited-approval", "manual-neighbour", "plan-from-before-switch", proved=True
)(_approve)
approve_the_second_plan = cure("blocked-install-plan", "approved-too-early", proved=True)(_approve)


@cure("blocked-install-plan", "no-status", proved=True)
def replace_the_blank_plan(case: Case) -> Iterator[FixStep]:
    if not (plan := _plan(case)):
        return
    view = case.view
    waiting = [e for e in _waiting_for(plan, case) if not e.csv(e.current_csv, view)]
    if not waiting or any(each.state != "UpgradePending" for each in waiting):
        return
    for sub in waiting:
        if sub.installed_csv and not sub.csv(sub.installed_csv, view):
            yield from pinning(sub, sub.current_csv)
    yield from map(planning_again, waiting)
    yield dropping(plan)  # last, since OLM may answer it by changing their status


@cure("blocked-install-plan", "group-not-noticed", proved=False)
def wake_the_plan(case: Case) -> Iterator[FixStep]:
    if plan := _plan(case):
        yield nudge(plan, f"Annotate InstallPlan {plan.name}, so that OLM looks at it now.")


def _plan(case: Case) -> InstallPlan | None:
    facts = case.finding.facts
    return case.view.get(facts.plan) if isinstance(facts, PlanFacts) else None


def _waiting_for(plan: InstallPlan, case: Case) -> list[Subscription]:
    subs = case.view.list(SUBSCRIPTION, plan.namespace)
    return sorted((e for e in subs if e.current_csv in plan.csv_names), key=lambda e: e.name)


def _contents(plan: InstallPlan) -> str:
    """Every object, since OLM grants whatever a plan lists."""
    by_kind = defaultdict(list)
    for step in plan.steps:
        if step.name not in plan.csv_names or step.kind != "ClusterServiceVersion":
            by_kind[step.kind].append(step.name)
    parts = "; ".join(f"{kind} {', '.join(names)}" for kind, names in by_kind.items())
    return ", ".join(plan.csv_names) + (f", with {parts}" if parts else "")
