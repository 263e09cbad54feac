from collections.abc import Iterator
from decimal import Decimal

from functions.core.cures.cure import Case, cure
from functions.core.cures.steps import change, delete, edit
from functions.core.model.fixes import FixStep, Item
from functions.core.operators.olm_v0 import OlmV0
from functions.core.operators.operator import Operator
from functions.core.operators.pods.causes import PodFault
from functions.core.operators.workload import WorkloadOperator
from functions.core.resources.options import Program
from functions.core.resources.quotas import amount
from functions.core.resources.subscriptions import Subscription
from functions.core.resources.workloads import StatefulSet

_MEBIBYTE = Decimal(2**20)


@cure("failing-operator-pod", "out-of-memory", proved=True)
def raise_the_memory_limit(case: Case) -> Iterator[FixStep]:
    fault, operator = case.finding.facts, case.operator
    sub = operator.subscription if isinstance(operator, OlmV0) else None
    if not (isinstance(fault, PodFault) and operator):
        return
    workload = next((each for each in operator.workloads if each.has_made(fault.pod)), None)
    programs = workload.programs if workload else []
    program = next((each for each in programs if each.name == fault.container), None)
    if not (workload and program and program.memory_limit):
        return
    if not sub and (workload.owners or not isinstance(operator, WorkloadOperator)):
        return  # its owner would put the old limit back

    old = program.memory_limit
    if sub and amount(sub.memory_limit) > amount(old):  # raised already, but OLM has held it back
        new = sub.memory_limit
    else:
        new = _ask_for_more_than(old, case)
        yield from [_in_subscription(sub, operator, program, new)] if sub else []
    containers = ("spec", "template", "spec", "containers")
    yield edit(
        workload,
        f"Set the memory limit of container {program.name} in {workload.kind.name} "
        f"{workload.name} to {new}{', since OLM does not update one that is down' if sub else ''}.",
        change((*containers, Item(program.name), "resources", "limits", "memory"), old, new),
    )
    if isinstance(workload, StatefulSet):
        says = f"Delete pod {fault.pod.name}: a StatefulSet does not replace one that is not Ready."
        yield delete(fault.pod, says)


def _ask_for_more_than(old: str, case: Case) -> str:
    twice = f"{2 * amount(old) / _MEBIBYTE:.0f}Mi"
    objection = f"give more than {old}, with a unit, such as {twice}"
    return case.ask(
        "memory",
        "What should the new memory limit be?",
        hint=f"It is {old} now. Twice that is {twice}.",
        check=lambda answer: "" if amount(answer) > amount(old) else objection,
    )


def _in_subscription(
    sub: Subscription, operator: Operator, program: Program, limit: str
) -> FixStep:
    """OLM replaces all of each container's resources with these, so the others are carried over."""
    says = (
        f"Set the memory limit in Subscription {sub.name} to {limit}, where it outlasts upgrades."
    )
    if sub.resources:
        return edit(
            sub, says, change("spec.config.resources.limits.memory", sub.memory_limit, limit)
        )
    whole = {**program.resources, "limits": {**program.resources["limits"], "memory": limit}}
    everyone = (each for workload in operator.workloads for each in workload.programs)
    others = ", ".join(each.name for each in everyone if each.resources != program.resources)
    loses = others and f"OLM gives these resources to every container, so also to {others}."
    return edit(sub, says, change("spec.config.resources", None, whole), loses=loses)
