from collections.abc import Iterator
from dataclasses import dataclass

from functions.core.model.findings import Facts, Finding, Link
from functions.core.model.objects import AnyRef, shortened
from functions.core.model.rule import Context
from functions.core.operators.olm_csv_messages import Relapse, relapse_in
from functions.core.operators.olm_v0 import OlmV0
from functions.core.operators.recognised import reason_of
from functions.core.operators.rule import operator_rule
from functions.operator_stuck.flaps import endless_fall
from functions.operator_stuck.function import EXPLAIN_OPERATOR

_WRITERS = "Look for a GitOps tool, a policy engine, a second olm-operator or the operator itself."
_REMEDIES = {
    Relapse.DEPLOYMENT_CHANGED: "Stop anything else that changes its Deployment. The Deployment's "
    f"managedFields name each writer. {_WRITERS} Make such changes in the Subscription's "
    "spec.config.",
    Relapse.DEPLOYMENT_DELETED: f"Stop whatever deletes its Deployment. {_WRITERS}",
    Relapse.WEBHOOK_CHANGED: "Stop whatever changes or deletes its webhook configurations, or the "
    f"conversion of its CRDs. {_WRITERS}",
    Relapse.API_UNAVAILABLE: "Its APIService keeps becoming unavailable. Read that one's "
    "conditions, and check the network from the control plane to the operator's pods.",
    None: "opmedic does not know why. Start from the CSV's status.conditions, and the logs of "
    "olm-operator.",
}


@dataclass(frozen=True)
class FlapFacts(Facts):
    csv: AnyRef


# With no stage, it gives way to any rule that finds what makes the CSV fall.
@operator_rule(EXPLAIN_OPERATOR, None, only=OlmV0, explains=("unexplained-operator",))
def flapping_csv(operator: OlmV0, context: Context) -> Iterator[Finding]:
    csv = operator.csv
    if not csv or csv.is_leaving or csv.is_being_deleted:
        return
    if fall := endless_fall(csv, operator.now):
        says, quote = f"it keeps falling back from Succeeded: {reason_of(fall)}", fall.message
        relapse = relapse_in(quote)
        yield Finding(
            csv,
            problem=f"OLM reinstalls {csv.name} again and again.",
            evidence=says,
            remedy=_REMEDIES[relapse],
            code=relapse.name.lower().replace("_", "-") if relapse else "unknown-cause",
            facts=FlapFacts(csv.ref),
            chain=(*operator.chain[:-1], Link(csv.ref, says, shortened(quote))),
            quote=shortened(quote),
        )
