"""The placement that a catalog should have, and what stands in the way."""

from dataclasses import dataclass

from functions.catalog_placement.architectures import ANNOTATION, annotated_architectures
from functions.catalog_placement.ownership import Ownership
from functions.catalog_placement.placement import Placement, overrides_of
from functions.catalog_placement.policy import Policy
from functions.catalog_placement.pruning import pruned_fields
from functions.catalog_placement.scheduling import why_no_node_fits
from functions.core.model.objects import Ref, Scope
from functions.core.model.view import View
from functions.core.resources.catalogs import CatalogSource
from functions.core.resources.cluster import NODE, PRIORITY_CLASS
from functions.core.resources.workloads import DEPLOYMENT


@dataclass(frozen=True)
class Hindrance:
    code: str
    evidence: str
    remedy: str
    assumes_missing: tuple[Scope, ...] = ()


@dataclass(frozen=True)
class Plan:
    placement: Placement  # whole, with the user's fields
    hindrance: Hindrance | None = None


def plan(policy: Policy, ownership: Ownership, view: View) -> Plan:
    users, users_fields = ownership.users_placement, ownership.users_fields
    own = {field: value for field, value in ownership.current.items() if field not in users_fields}
    # Even when hindered, opmedic withdraws from a user's fields: that only lifts constraints.
    unmoved = users | own
    asked = _asked(policy, ownership.source, view)
    if isinstance(asked, Hindrance):
        return Plan(unmoved, asked)

    overrides = overrides_of(ownership.source)
    taken = users_fields | overrides.keys()
    wanted = {field: value for field, value in asked.items() if field not in taken}
    pruned = pruned_fields({f: value for f, value in wanted.items() if value != own.get(f)}, view)
    wanted = {field: value for field, value in wanted.items() if field not in pruned}
    wanted |= {field: own[field] for field in pruned if field in own}
    if refusal := _missing_class(wanted, view) or _no_node(unmoved, users | wanted, view):
        return Plan(unmoved, refusal)
    # If the user's PriorityClass is gone, the pod still runs, but OLM could not make a new one.
    if wanted != own and (refusal := _missing_class(users | overrides, view)):
        return Plan(unmoved, refusal)
    return Plan(users | wanted, _too_old(pruned) if pruned else None)


def _asked(policy: Policy, source: CatalogSource, view: View) -> Placement | Hindrance:
    try:
        architectures = annotated_architectures(source)
    except ValueError as error:
        return Hindrance(
            "unknown-architecture",
            f"in the annotation {ANNOTATION}, {error}",
            "Correct the annotation, as in amd64,arm64, or remove it.",
        )
    deployment = view.get(policy.inherit_from) if policy.inherit_from else None
    if policy.inherit_from and not deployment:
        return Hindrance(
            "nothing-to-inherit",
            f"the policy inherits from {policy.inherit_from}, which does not exist",
            "Correct inheritFrom in the placement policy.",
            ((DEPLOYMENT, policy.inherit_from.namespace),),
        )
    return policy.placement(source.namespace, deployment, architectures)


def _missing_class(placement: Placement, view: View) -> Hindrance | None:
    name = placement.get("priorityClassName")
    if not name or view.get(Ref(PRIORITY_CLASS, "", str(name))):
        return None
    return Hindrance(
        "no-priority-class",
        f"PriorityClass {name} does not exist, so OLM could not create the catalog's pod",
        "Create the PriorityClass, or correct priorityClassName in the placement policy (or on "
        "the CatalogSource, if its spec.grpcPodConfig or its annotation names the class).",
        ((PRIORITY_CLASS, ""),),
    )


def _no_node(before: Placement, after: Placement, view: View) -> Hindrance | None:
    # Even if no node fits now either: a pod runs on after its node is cordoned, tainted or
    # relabelled, and OLM deletes it at any change.
    why = why_no_node_fits(after, view.list(NODE)) if before != after else ""
    if not why:
        return None
    return Hindrance(
        "no-node-fits",
        f"no node satisfies the placement, so it would leave the catalog with no pod: {why}",
        "Label a node for it or tolerate that node's taints, or loosen the placement policy or "
        "the CatalogSource's own spec.grpcPodConfig.",
    )


def _too_old(pruned: dict[str, str]) -> Hindrance:
    return Hindrance(
        "olm-too-old",
        f"the CatalogSource CRD has no {' and no '.join(dict.fromkeys(pruned.values()))}, "
        f"so the API server would prune {' and '.join(pruned)}",
        "Upgrade OLM (affinity and architectures need 0.26, the other fields 0.20), or take that "
        "out of the policy. For one architecture, kubernetes.io/arch in nodeSelector is enough.",
    )
