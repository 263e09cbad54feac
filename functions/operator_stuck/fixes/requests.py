from collections.abc import Iterator

from functions.core.cures.cure import Case, cure
from functions.core.cures.steps import change
from functions.core.model.fixes import FixStep, Item
from functions.core.resources.options import Program
from functions.core.resources.quotas import amount
from functions.operator_stuck.fixes.pod_spec import POD_SPEC, failing_pod

# A unit that was left out, or m for M, gives a request of next to nothing.
_LEAST = {"cpu": "1m", "memory": "1Mi", "ephemeral-storage": "1Mi"}


@cure("failing-operator-pod", "no-room", proved=True)
def lower_the_requests(case: Case) -> Iterator[FixStep]:
    """Of the container that asks for the most of what is short."""
    failing = failing_pod(case)
    if not (failing and failing.is_configurable and failing.workload.programs):
        return
    short = [each for each in _LEAST if f"Insufficient {each}" in failing.fault.quote]
    programs, sub = failing.workload.programs, failing.subscription
    largest = {
        resource: max(programs, key=lambda each: amount(_request(each, resource)))
        for resource in short
    }
    lowered: dict[str, dict[str, str]] = {}
    for resource, program in largest.items():
        if not (old := _request(program, resource)):
            continue
        new = sub.resources.get("requests", {}).get(resource) if sub else None
        if not (new and amount(new) < amount(old)):  # else OLM has held it back
            new = _ask_for_less_than(old, resource, program, case)
        lowered.setdefault(program.name, {})[resource] = new
    if not lowered or (sub and len(lowered) > 1):  # a Subscription has one value for them all
        return
    changed = [(each, lowered[each.name]) for each in programs if each.name in lowered]
    yield from failing.in_its_subscription(changed[0][0], "requests", changed[0][1])
    yield from failing.in_its_workload(
        f"lower the requests of container {', '.join(lowered)}",
        *(
            change(
                (*POD_SPEC, "containers", Item(program.name), "resources", "requests", resource),
                program.resources.get("requests", {}).get(resource),
                new,
            )
            for program, requests in changed
            for resource, new in requests.items()
        ),
    )


def _request(program: Program, resource: str) -> str:
    """Without a request, the limit is one."""
    given = {**program.resources.get("limits", {}), **program.resources.get("requests", {})}
    return str(given.get(resource, ""))


def _ask_for_less_than(old: str, resource: str, program: Program, case: Case) -> str:
    least = _LEAST[resource]
    objection = f"give at least {least} and less than {old}"
    return case.ask(
        resource,
        f"How much {resource} should container {program.name} request?",
        hint=f"It requests {old} now, and no node has that much free.",
        check=lambda answer: "" if amount(least) <= amount(answer) < amount(old) else objection,
    )
