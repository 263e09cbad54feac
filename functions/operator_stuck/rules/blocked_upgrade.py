from collections.abc import Iterator
from dataclasses import replace

from functions.core.model.findings import Finding, Link
from functions.core.model.rule import rule
from functions.core.operators import olm_messages
from functions.core.operators.allowances import START
from functions.core.operators.pod_faults import worst_fault
from functions.core.resources.csvs import CSV, OPERATOR_CONDITION, Csv
from functions.operator_stuck.checks import GETS, LISTS, V0_OPERATORS, operator_check
from functions.operator_stuck.function import EXPLAIN_OPERATOR
from functions.operator_stuck.install import Install, successor_of


@rule(
    EXPLAIN_OPERATOR,
    *V0_OPERATORS,
    gets=(*GETS, OPERATOR_CONDITION),
    lists=LISTS,
    explains=("unexplained-operator",),
)
@operator_check
def blocked_upgrade(install: Install) -> Iterator[Finding]:
    csv, sub = install.csv, install.subscription
    if not csv and sub and not (install.plan and install.plan.is_unfinished):
        left = (each for each in sub.csvs_of_package(install.view) if each.phase == "Replacing")
        csv = next((each for each in left if not successor_of(each, install.view)), None)
    if not csv or not install.has_lasted(START, csv.unsettled_since):
        return
    if csv.status.reason == "OperatorConditionNotUpgradeable" and not install.blocking_csv:
        yield _not_upgradeable(install, csv)
    elif old := install.blocking_csv:
        says = f"{old.name} is {old.phase or 'without a phase'}: {old.status.cause()}"
        causes = [each.describe() for each in old.requirements if not each.is_met]
        pods = list(_failing_pods(replace(install, operator=old)))
        yield Finding(
            old,
            problem=f"This broken version blocks its successor, {csv.name}: only a Succeeded CSV "
            "steps aside.",
            evidence="; ".join([says, *causes, *(f"pod {p.ref.name}: {p.says}" for p in pods)]),
            remedy=f"Mend it, or delete CSV {old.name}, which keeps its CRDs and their objects. "
            "OLM then goes on by itself.",
            chain=(*install.chain_to_csv, Link(old.ref, says), *pods[:1]),
        )
    elif csv.phase == "Replacing" and not install.view.was_refused(CSV, csv.namespace):
        says = f"it is Replacing ({csv.status.message}), but no CSV replaces it"
        head = install.head if sub else ()
        yield Finding(
            csv,
            problem="The successor of this CSV is gone. OLM neither upgrades nor looks after it.",
            evidence=says,
            remedy=f"Name {csv.name} in the Subscription's status.installedCSV and currentCSV, so "
            "that OLM plans the upgrade again; or reinstall, and keep the CRDs.",
            chain=(*head, Link(csv.ref, says)),
            assumes_missing=((CSV, csv.namespace),),
        )


def _failing_pods(install: Install) -> Iterator[Link]:
    for deployment in install.deployments:
        if fault := worst_fault(deployment.pods(install.view), install.view, install.now):
            yield Link(fault.pod.ref, fault.says)


def _not_upgradeable(install: Install, csv: Csv) -> Finding:
    ref = OPERATOR_CONDITION.ref(csv.namespace, csv.replaces)
    condition = install.view.get(ref)
    says = csv.status.message
    if olm_messages.tells_of_an_outdated_condition(says):
        remedy = "The running operator must renew its condition, so check that it works."
    else:
        remedy = "Do as the running operator's message says."
        if condition and condition.upgradeable.status == "False":
            says = f"Upgradeable=False, {condition.upgradeable.cause()}"
    return Finding(
        csv,
        problem=f"The running version, {csv.replaces}, says that it is not upgradeable.",
        evidence=says,
        remedy=f"{remedy} OLM then goes on by itself. spec.overrides in its OperatorCondition "
        "forces the upgrade, which can destroy the data that the operator is protecting.",
        chain=(*install.chain_to_csv, *([Link(ref, says)] if ref.name else [])),
    )
