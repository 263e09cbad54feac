from collections.abc import Iterator

from functions.core.model.findings import Finding, Link
from functions.core.model.operators import (
    Stage,
    waiting,
)
from functions.core.model.rule import Context, Said
from functions.core.operators.olm_v0 import OlmV0
from functions.core.operators.rule import operator_rule
from functions.operator_stuck.commands import approving
from functions.operator_stuck.function import EXPLAIN_OPERATOR
from functions.operator_stuck.plans import facts_of


@operator_rule(EXPLAIN_OPERATOR, Stage.PLAN, only=OlmV0)
def inherited_approval(operator: OlmV0, context: Context) -> Iterator[Said]:
    sub, plan = operator.subscription, operator.plan
    if not sub or not plan or not plan.awaits_approval:
        return
    if sub.is_manual:
        yield waiting(f"plan {plan.name} waits for approval")
        return
    manual = min(
        (s for s in operator.subscriptions if s.is_manual), key=lambda s: s.name, default=None
    )
    chain = operator.chain_to_plan
    if manual:
        says = f"{manual.name} is Manual, which makes every plan of its namespace Manual"
        lasting = " To prevent this, give the Manual Subscription a namespace of its own."
        chain = (*chain, Link(manual.ref, says))
    else:
        says = (
            "it was created when a Subscription here was Manual, and switching to Automatic does "
            "not approve it"
        )
        lasting, chain = "", (*operator.head, Link(plan.ref, f"{plan.phase}: {says}"))
    yield Finding(
        manual or sub,
        problem="An Automatic Subscription waits for an approval that it never asked for.",
        evidence=f"plan {plan.name} waits for approval: {says}",
        remedy=f"Approve the plan if you want all that it installs: {', '.join(plan.csv_names)}. "
        f"OLM then continues by itself.{lasting}",
        code="manual-neighbour" if manual else "plan-from-before-switch",
        facts=facts_of(plan),
        chain=chain,
        affects=tuple(each.ref for each in operator.waiting_for(plan) if not each.is_manual),
        commands=(approving(plan),),
    )
