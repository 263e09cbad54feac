from collections.abc import Iterator
from dataclasses import dataclass

from functions.core.model.findings import Facts, Finding, Link
from functions.core.model.objects import Ref
from functions.core.model.once import grouped
from functions.core.model.operators import Stage
from functions.core.model.rule import Context
from functions.core.operators.allowances import MOMENT
from functions.core.operators.olm_v0 import OlmV0
from functions.core.operators.rule import operator_rule
from functions.core.resources.install_plans import INSTALL_PLAN
from functions.core.resources.subscriptions import GENERATED_BY, Subscription
from functions.operator_stuck.commands import unannotating
from functions.operator_stuck.function import EXPLAIN_OPERATOR


@dataclass(frozen=True)
class GeneratedByFacts(Facts):
    subscriptions: tuple[Ref[Subscription], ...]  # each must lose the annotation


@operator_rule(EXPLAIN_OPERATOR, Stage.RESOLUTION, only=OlmV0)
def stale_generated_by(operator: OlmV0, context: Context) -> Iterator[Finding]:
    if not operator.subscription:
        return
    generated = grouped(operator.subscriptions, _is_generated).get(True, ())
    stale = [each for each in generated if _stops_olm(each, operator)]
    if not (first := min(stale, key=lambda each: each.name, default=None)):
        return
    says = f"its annotation {GENERATED_BY} names plan {first.generated_by}, which does not exist"
    yield Finding(
        first,
        problem=f"OLM looks for a deleted plan and gives up, so nothing in namespace "
        f"{first.namespace} installs or upgrades.",
        evidence=f"{says}, and its status names no other",
        remedy=f"Remove the annotation {GENERATED_BY} from Subscription "
        f"{', '.join(each.name for each in stale)}. OLM then continues by itself.",
        code="generating-plan-gone",
        facts=GeneratedByFacts(tuple(each.ref for each in stale)),
        chain=(*(operator.head if operator.ref != first.ref else ()), Link(first.ref, says)),
        affects=operator.everyone,
        blocks=tuple(sorted(each.name for each in operator.subscriptions if each not in stale)),
        commands=tuple(unannotating(each, GENERATED_BY) for each in stale),
        assumes_missing=((INSTALL_PLAN, first.namespace),),
    )


def _is_generated(sub: Subscription) -> bool:
    return bool(sub.generated_by)


def _stops_olm(sub: Subscription, operator: OlmV0) -> bool:
    """OLM reads the annotation only while the status names no plan. Else it is harmless."""
    if sub.plan_name or sub.legacy_plan_name or sub.is_being_deleted:
        return False
    view = operator.view
    return (
        operator.has_lasted(MOMENT, sub.created, sub.last_updated)
        and not view.get(INSTALL_PLAN.ref(sub.namespace, sub.generated_by))
        and not view.was_refused(INSTALL_PLAN, sub.namespace)
    )
