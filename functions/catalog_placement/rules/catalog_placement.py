from collections.abc import Iterator
from datetime import timedelta

import yaml

from functions.catalog_placement.function import PLACE_CATALOG_PODS
from functions.catalog_placement.ownership import Ownership
from functions.catalog_placement.placement import overrides_of
from functions.catalog_placement.plan import Plan, plan
from functions.catalog_placement.policy import Policy
from functions.catalog_placement.pruning import CATALOG_CRD
from functions.catalog_placement.recovery import SERVES_FROM_ITS_NEW_PLACE
from functions.core.model.actions import Right
from functions.core.model.findings import Finding, Repair
from functions.core.model.rule import Context, rule
from functions.core.model.settings import Mode
from functions.core.model.view import View
from functions.core.resources.catalogs import CATALOG_SOURCE, CatalogSource
from functions.core.resources.cluster import NODE, PRIORITY_CLASS
from functions.core.resources.pods import PLACEMENT_FIELDS
from functions.core.resources.workloads import DEPLOYMENT

# Until then, whoever made the write may still be about to hand it over. A time further in the
# future comes from a wrong clock, and is not waited for.
_HANDOVER_TIME = timedelta(seconds=30)


@rule(
    PLACE_CATALOG_PODS,
    CATALOG_SOURCE,
    stage=None,
    default=Mode.REPAIR,
    gets=(DEPLOYMENT, PRIORITY_CLASS, CATALOG_CRD),
    lists=(NODE,),
    writes=(Right("patch", CATALOG_SOURCE),),
    recovery=SERVES_FROM_ITS_NEW_PLACE,
)
def catalog_placement(source: CatalogSource, view: View, context: Context) -> Iterator[Finding]:
    # Safe because it leaves the user's fields alone, and moves a pod only where a node can take it.
    if not isinstance(context.policy, Policy) or not source.runs_a_pod:
        return
    ownership = Ownership(source)
    planned = plan(context.policy, ownership, view)
    since = ownership.managing_since
    if source.is_openshift_default:
        if planned.placement != ownership.current or planned.hindrance:
            yield _left_to_openshift(source, planned)
    elif planned.placement != ownership.current:
        yield _misplaced(ownership, planned)
    elif since and abs(context.now - since) > _HANDOVER_TIME and (handover := ownership.handover()):
        yield Finding(
            source,
            code="handover-pending",
            problem=f"A server-side apply to catalog {source.name} could conflict with opmedic.",
            evidence="a placement was interrupted, so managedFields still lists opmedic as a "
            "manager",
            remedy="Remove opmedic's entry from managedFields. The placement stays as it is.",
            repair=Repair((handover,)),
        )
    elif hindrance := planned.hindrance:
        yield Finding(
            source,
            code=hindrance.code,
            problem=f"Catalog {source.name} cannot be placed as the policy asks.",
            evidence=hindrance.evidence,
            remedy=hindrance.remedy,
            assumes_missing=hindrance.assumes_missing,
        )


def _left_to_openshift(source: CatalogSource, planned: Plan) -> Finding:
    hindrance = planned.hindrance
    return Finding(
        source,
        code="openshift-default",
        problem=f"Catalog {source.name} cannot be placed as the policy asks.",
        evidence="it is a default catalog of OpenShift, whose marketplace operator puts back its "
        "whole spec after any change" + (f"; {hindrance.evidence}" if hindrance else ""),
        remedy="Disable this source in the OperatorHub object `cluster`, and create a "
        "CatalogSource of your own under another name. Or leave it where it is, and annotate it "
        '`opmedic/ignore: "true"`.',
        assumes_missing=hindrance.assumes_missing if hindrance else (),
    )


def _misplaced(ownership: Ownership, planned: Plan) -> Finding:
    source, placement = ownership.source, planned.placement
    changes = [
        _describe(field, ownership, planned)
        for field in PLACEMENT_FIELDS
        if placement.get(field) != ownership.current.get(field)
    ]
    remedy = "Change spec.grpcPodConfig; " + (
        "for a configmap catalog, delete the pod to apply it."
        if source.serves_a_config_map
        else "OLM then replaces the pod."
    )
    if placement.keys() - ownership.users_fields:
        manifest = yaml.safe_dump({"spec": {"grpcPodConfig": placement}}, sort_keys=False)
        remedy += f" If a GitOps tool reverts it, commit this there:\n{manifest.rstrip()}"
    return Finding(
        source,
        code="misplaced",
        problem=f"The pod of catalog {source.name} is not placed as the policy asks.",
        evidence="; ".join(changes + ([planned.hindrance.evidence] if planned.hindrance else [])),
        remedy=remedy,
        repair=Repair((ownership.patch_to(placement),)),
    )


def _describe(field: str, ownership: Ownership, planned: Plan) -> str:
    if field in ownership.users_fields:
        return f"{field} is now the user's, but still holds parts that opmedic set"
    if field in overrides_of(ownership.source):
        return f"{field}, which opmedic set, is overridden by the CatalogSource's annotation"
    if field not in ownership.current:
        return f"{field} is unset"
    if field not in planned.placement:
        return f"{field}, which opmedic set, is no longer in the policy"
    return f"{field}, which opmedic set, differs from the policy"
