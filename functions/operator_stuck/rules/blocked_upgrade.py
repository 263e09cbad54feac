from collections.abc import Iterator
from dataclasses import dataclass, replace

from functions.core.model.findings import Facts, Finding, Link
from functions.core.model.objects import shortened
from functions.core.model.operators import (
    Stage,
)
from functions.core.model.rule import Context, Said
from functions.core.operators import olm_csv_messages
from functions.core.operators.allowances import DEADLINE, START
from functions.core.operators.olm_v0 import OlmV0, successor_of
from functions.core.operators.pods.faults import worst_fault
from functions.core.operators.recognised import reason_of
from functions.core.operators.rule import operator_rule
from functions.core.resources.cluster import NODE
from functions.core.resources.csvs import CSV, OPERATOR_CONDITION, Csv
from functions.core.resources.pods import POD
from functions.core.resources.records import EVENT
from functions.operator_stuck import unpack_jobs
from functions.operator_stuck.function import EXPLAIN_OPERATOR

_BY_ITSELF = "OLM then continues by itself."
_FORCE = (
    "spec.overrides in its OperatorCondition forces the upgrade, which can destroy the data that "
    "the operator is protecting."
)


@dataclass(frozen=True)
class UpgradeFacts(Facts):
    old: str  # the names of the CSVs
    new: str = ""


@operator_rule(
    EXPLAIN_OPERATOR,
    Stage.UPGRADE,
    only=OlmV0,
    gets=(OPERATOR_CONDITION, NODE),
    lists=(POD, EVENT),
)
def blocked_upgrade(operator: OlmV0, context: Context) -> Iterator[Said]:
    csv, sub = operator.csv, operator.subscription
    is_planned = operator.plan or unpack_jobs.is_unpacking(operator)
    if sub and sub.state == "UpgradeAvailable" and not is_planned:
        why = "its channel has a newer version (UpgradeAvailable), but OLM creates no plan for it"
        yield operator.for_a_while(why, 2 * DEADLINE, sub.created, sub.last_updated)
    if not csv and sub and not (operator.plan and operator.plan.is_unfinished):
        left = (each for each in sub.csvs_of_package(operator.view) if each.phase == "Replacing")
        csv = next((each for each in left if not successor_of(each, operator.view)), None)
    if not csv or not operator.has_lasted(START, csv.unsettled_since):
        return
    if csv.status.reason == "OperatorConditionNotUpgradeable" and not operator.blocking_csv:
        yield _not_upgradeable(operator, csv)
    elif old := operator.blocking_csv:
        yield _broken_predecessor(operator, old, csv)
    elif csv.phase == "Replacing" and not operator.view.was_refused(CSV, csv.namespace):
        says = "it is Replacing, but no CSV replaces it"
        head = operator.head if sub else ()
        yield Finding(
            csv,
            problem="The successor of this CSV is gone. OLM neither upgrades nor manages this CSV.",
            evidence=says,
            remedy=f"Name {csv.name} in the Subscription's status.installedCSV and currentCSV, so "
            "that OLM plans the upgrade again; or reinstall, and keep the CRDs.",
            code="successor-gone",
            facts=UpgradeFacts(csv.name),
            quote=shortened(csv.status.message),
            chain=(*head, Link(csv.ref, says)),
            assumes_missing=((CSV, csv.namespace),),
        )


def _broken_predecessor(operator: OlmV0, old: Csv, new: Csv) -> Finding:
    says = f"{old.name} is {old.phase or 'without a phase'}: {reason_of(old.status)}"
    unmet = [each for each in old.requirements if not each.is_met]
    pods = list(_failing_pods(replace(operator, root=old)))
    causes = [*(each.describe() for each in unmet), *(f"pod {p.ref.name}: {p.says}" for p in pods)]
    quotes = [old.status.message, *(each.details for each in unmet), *(pod.quote for pod in pods)]
    return Finding(
        old,
        problem=f"This broken version blocks its successor, {new.name}: OLM only replaces a CSV "
        "that is Succeeded.",
        evidence="; ".join([says, *causes]),
        remedy=f"Fix it, or delete CSV {old.name}, which keeps its CRDs and their objects. "
        "OLM then continues by itself.",
        code="broken-predecessor",
        facts=UpgradeFacts(old.name, new.name),
        chain=(*operator.chain, Link(old.ref, says), *pods[:1]),
        quote=shortened("; ".join(filter(None, quotes))),
    )


def _failing_pods(operator: OlmV0) -> Iterator[Link]:
    for deployment in operator.deployments:
        if fault := worst_fault(deployment.pods(operator.view), operator.view, operator.now):
            yield fault.link


def _not_upgradeable(operator: OlmV0, csv: Csv) -> Said:
    ref = OPERATOR_CONDITION.ref(csv.namespace, csv.replaces)
    condition = operator.view.get(ref)
    override = condition.override if condition else None
    if override and override.status == "True":
        return operator.for_a_while("an override allows its upgrade", START, override.since)
    problem = f"The running version, {csv.replaces}, says that it is not upgradeable."
    says, quote = csv.status.reason, csv.status.message
    if override:
        code, quote = "held-by-override", override.message
        problem = f"An administrator's override blocks the upgrade to {csv.name}."
        says = f"spec.overrides of OperatorCondition {ref.name} has Upgradeable, and it is not True"
        remedy = f"Remove the override once whoever set it agrees. {_BY_ITSELF}"
    elif olm_csv_messages.tells_of_an_outdated_condition(quote):
        code = "outdated-condition"
        problem = f"OLM waits for {csv.replaces} to say again whether it is upgradeable."
        remedy = (
            "Check that the running operator works, because only that operator updates its "
            f"condition. {_BY_ITSELF} {_FORCE}"
        )
    else:
        code, remedy = (
            "not-upgradeable",
            f"Do as the running operator's message says. {_BY_ITSELF} {_FORCE}",
        )
        if condition and condition.upgradeable.status == "False":
            says = f"Upgradeable=False, {reason_of(condition.upgradeable)}"
            quote = condition.upgradeable.message
    own = None if override else operator.view.get(OPERATOR_CONDITION.ref(csv.namespace, csv.name))
    if own and own.override.status == "True":
        remedy += f" The override on {csv.name} has no effect: OLM reads the one on {ref.name}."
    return Finding(
        csv,
        problem=problem,
        evidence=says,
        remedy=remedy,
        code=code,
        facts=UpgradeFacts(csv.replaces, csv.name),
        quote=shortened(quote),
        chain=(*operator.chain, *([Link(ref, says)] if ref.name else [])),
    )
