"""Which version of each operator runs on which clusters of a fleet, and in what state."""

from collections import defaultdict
from dataclasses import dataclass

from functions.core.model.objects import AnyRef
from functions.core.model.operators import State
from functions.diagnosis.fleet import Fleet

_MOST_NAMED = 3


@dataclass(frozen=True)
class Spread:
    """The clusters on which one operator has the same version and state."""

    operator: AnyRef
    state: State
    version: str
    contexts: list[str]
    where: str  # their names, or a few words if they are all the rest


def operators_by_cluster(fleet: Fleet) -> list[Spread]:
    """The worst operator first. A column for each cluster would not fit thirty of them."""
    found: dict[AnyRef, dict[tuple[State, str], list[str]]] = defaultdict(dict)
    for report in fleet.reports:
        for each in report.operators:
            contexts = found[each.ref].setdefault((each.state, each.version), [])
            contexts.append(report.provenance.cluster)
    operators = [_spreads(ref, groups, fleet) for ref, groups in found.items()]
    operators.sort(key=lambda s: (_rank(s[0].state), s[0].operator.namespace, s[0].operator.name))
    return [spread for spreads in operators for spread in spreads]


def _spreads(ref: AnyRef, groups: dict[tuple[State, str], list[str]], fleet: Fleet) -> list[Spread]:
    keys = sorted(groups, key=lambda key: (_rank(key[0]), len(groups[key]), key[1]))
    is_everywhere = sum(map(len, groups.values())) == len(fleet.reports)
    noun = "clusters" if len(fleet.reports) == len(fleet.members) else "diagnosed clusters"

    def where(key: tuple[State, str]) -> str:
        contexts = groups[key]
        if is_everywhere and key == keys[-1] and len(contexts) > _MOST_NAMED:
            return f"{'the other' if keys[1:] else 'all'} {len(contexts)} {noun}"
        return ", ".join(contexts)

    return [Spread(ref, *key, groups[key], where(key)) for key in keys]


def _rank(state: State) -> int:
    return list(State).index(state)
