from collections.abc import Iterator
from decimal import Decimal

from functions.core.cures.cure import Case, cure
from functions.core.cures.steps import change
from functions.core.model.fixes import FixStep, Item
from functions.core.resources.quotas import amount
from functions.operator_stuck.fixes.pod_spec import POD_SPEC, failing_pod

_MEBIBYTE = Decimal(2**20)


@cure("failing-operator-pod", "out-of-memory", proved=True)
def raise_the_memory_limit(case: Case) -> Iterator[FixStep]:
    failing = failing_pod(case)
    if not (failing and failing.is_configurable):
        return
    named = (each for each in failing.workload.programs if each.name == failing.fault.container)
    if not (program := next(named, None)) or not (old := program.memory_limit):
        return
    sub = failing.subscription
    new = sub.resources.get("limits", {}).get("memory") if sub else None
    if not (new and amount(new) > amount(old)):  # else it was raised, and OLM has held that back
        new = _ask_for_more_than(old, case)
    yield from failing.in_its_subscription(program, "limits", {"memory": new})
    limit = (*POD_SPEC, "containers", Item(program.name), "resources", "limits", "memory")
    yield from failing.in_its_workload(
        f"set the memory limit of container {program.name} to {new}", change(limit, old, new)
    )


def _ask_for_more_than(old: str, case: Case) -> str:
    twice = f"{2 * amount(old) / _MEBIBYTE:.0f}Mi"
    objection = f"give more than {old}, with a unit, such as {twice}"
    return case.ask(
        "memory",
        "What should the new memory limit be?",
        hint=f"It is {old} now. Twice that is {twice}.",
        check=lambda answer: "" if amount(answer) > amount(old) else objection,
    )
