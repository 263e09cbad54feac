from collections.abc import Iterator
from dataclasses import dataclass

from functions.core.model.findings import Facts, Finding, Grace, Link
from functions.core.model.objects import shortened
from functions.core.model.operators import (
    Stage,
    State,
    Unproved,
)
from functions.core.model.rule import Context
from functions.core.operators.operator import Operator
from functions.core.operators.rule import operator_rule
from functions.core.resources.csvs import Csv
from functions.core.resources.install_plans import InstallPlan
from functions.core.resources.subscriptions import SUBSCRIPTION
from functions.operator_stuck.commands import nudging
from functions.operator_stuck.function import EXPLAIN_OPERATOR


@dataclass(frozen=True)
class OverdueFacts(Facts):
    why: str


# With no stage, it is explained by whatever any other rule finds.
@operator_rule(EXPLAIN_OPERATOR, None)
def unexplained_operator(operator: Operator, context: Context) -> Iterator[Finding]:
    unproved = (each for each in context.ask(list(Stage)) if isinstance(each, Unproved))
    if not (late := next((each for each in unproved if each.state == State.STUCK), None)):
        return
    root, quote = operator.root, "; ".join(filter(None, [late.quote, *_quotes(operator)]))
    unsettled = [Link(w.ref, w.describe()) for w in operator.workloads if not w.is_settled]
    remedy = "Start from these messages, the Events of the namespace, and the installer's logs."
    if can_nudge := root.kind == SUBSCRIPTION:
        remedy += " If the cause is gone already, annotate the Subscription: OLM then looks again."
    yield Finding(
        root,
        problem="This operator has not become healthy in time, and opmedic does not know why.",
        evidence=late.why,
        remedy=remedy,
        code="overdue",
        facts=OverdueFacts(late.why),
        chain=(*operator.chain, *(each for each in unsettled[:1] if each.ref != root.ref)),
        commands=(nudging(root),) if can_nudge else (),
        grace=Grace.BEFORE_REPORT,
        quote=shortened(quote),
    )


def _quotes(operator: Operator) -> Iterator[str]:
    """What the objects of its chain say."""
    for each in filter(None, (operator.view.get(link.ref) for link in operator.chain)):
        if isinstance(each, InstallPlan):
            yield f"plan {each.name}: {each.error}" if each.error else ""
        elif isinstance(each, Csv):
            is_said = each.phase != "Succeeded" and each.status.message
            yield f"CSV {each.name}: {each.status.cause()}" if is_said else ""
        else:
            shown = (c for c in each.conditions if c.status == "True" and c.message)
            yield from (f"{c.type}: {c.cause()}" for c in shown)
