from collections.abc import Iterator
from dataclasses import dataclass

from functions.core.model.findings import Facts, Finding, Link
from functions.core.model.objects import Object, shortened
from functions.core.model.operators import Stage
from functions.core.model.rule import Context
from functions.core.operators import olm_csv_messages, olm_v1_messages
from functions.core.operators.olm_v0 import OlmV0
from functions.core.operators.olm_v1 import OlmV1
from functions.core.operators.operator import Operator
from functions.core.operators.rule import operator_rule
from functions.core.resources.cluster_versions import THE_CLUSTER_VERSION
from functions.operator_stuck.function import EXPLAIN_OPERATOR


@dataclass(frozen=True)
class ClusterUpgradeFacts(Facts):
    requested: str  # empty if it was asked for by image
    highest_allowed: str  # empty if it is not known


@operator_rule(EXPLAIN_OPERATOR, Stage.UPGRADE, gets=(THE_CLUSTER_VERSION,))
def blocked_cluster_upgrade(operator: Operator, context: Context) -> Iterator[Finding]:
    subject = _limiting(operator)
    cluster = operator.view.get(THE_CLUSTER_VERSION) if subject else None
    # Upgradeable=False alone is a notice: nobody may want that upgrade, and patches still go on.
    if not subject or not cluster or not cluster.has_unaccepted_request or cluster.is_forced:
        return
    for refusal in cluster.refusals:
        if (limit := _limit_of(subject, refusal.message)) is None:
            continue
        target = cluster.requested or "the requested release"
        allows = f"allows OpenShift up to {limit}" if limit else "is too low, or invalid"
        says = f"the upgrade to {target} is refused: olm.maxOpenShiftVersion of {subject.name} "
        says += allows
        yield Finding(
            subject,
            problem=f"Operator {operator.package} blocks the cluster upgrade that was requested.",
            evidence=says,
            remedy=f"{_how_to_upgrade(operator)} a version that allows {target}, or uninstall it. "
            "The cluster upgrade then starts by itself. Do not force it: the operator may break.",
            code="max-openshift-version",
            facts=ClusterUpgradeFacts(cluster.requested, limit),
            chain=(*operator.chain, Link(cluster.ref, says)),
            quote=shortened(refusal.message, 600),
        )
        return


def _limiting(operator: Operator) -> Object | None:
    """What may have a limit. One that is being replaced stops blocking by itself."""
    if isinstance(operator, OlmV0):
        return operator.csv if operator.csv and operator.csv.limits_openshift else None
    return operator.root if isinstance(operator, OlmV1) and operator.is_installed else None


def _limit_of(subject: Object, message: str) -> str | None:
    if subject.namespace:
        return olm_csv_messages.openshift_limit_of(f"{subject.namespace}/{subject.name}", message)
    return "" if olm_v1_messages.blocks_cluster_upgrade(subject.name, message) else None


def _how_to_upgrade(operator: Operator) -> str:
    if not isinstance(operator, OlmV0):
        return "Set spec.source.catalog to"
    if operator.plan and operator.plan.awaits_approval:
        return f"Approve plan {operator.plan.name}, and go on to"
    return "Set the Subscription's spec.channel to one with" if operator.subscription else "Install"
