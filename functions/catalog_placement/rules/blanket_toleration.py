from collections.abc import Iterator, Mapping
from typing import Any

from functions.catalog_placement.function import PLACE_CATALOG_PODS
from functions.catalog_placement.ownership import Ownership
from functions.catalog_placement.scheduling import BARRING_EFFECTS, is_for_any_key
from functions.core.model.fields import Fields
from functions.core.model.findings import Finding
from functions.core.model.rule import Context, rule
from functions.core.model.view import View
from functions.core.resources.catalogs import CATALOG_SOURCE, CatalogSource, pods_of
from functions.core.resources.pods import POD

_INSTEAD = (
    "name only the taints that the pod needs, as in "
    "`tolerations: [{key: node-role.kubernetes.io/infra, operator: Exists, effect: NoSchedule}]`."
)


@rule(PLACE_CATALOG_PODS, CATALOG_SOURCE, stage=None, lists=(POD,), explains=("dead-catalog-pod",))
def blanket_toleration(source: CatalogSource, view: View, context: Context) -> Iterator[Finding]:
    # Only reports: nobody but the administrator knows which taints the pod needs to tolerate.
    if not source.runs_a_pod:
        return
    if _tolerates_every_taint(source.pod_config):
        is_users = "tolerations" in Ownership(source).users_fields
        where = "the CatalogSource's spec.grpcPodConfig" if is_users else "the placement policy"
        yield _finding(source, "spec.grpcPodConfig", f"In {where}, {_INSTEAD}")
        return
    for pod in pods_of(source.ref, view):
        if not pod.is_being_deleted and _tolerates_every_taint(pod.placement):
            remedy = (
                "OLM up to 0.16 adds this toleration itself: upgrade it. Otherwise see whether a "
                "webhook or the namespace's defaults add it, then delete the pod. In the placement "
                f"policy, {_INSTEAD}"
            )
            yield _finding(source, f"pod {pod.name}", remedy)
            return


def _tolerates_every_taint(placement: Mapping[str, Any]) -> bool:
    tolerations = Fields(placement).each("tolerations")
    effects = {each.text("effect") for each in tolerations if is_for_any_key(each)}
    return "" in effects or effects.issuperset(BARRING_EFFECTS)


def _finding(source: CatalogSource, holder: str, remedy: str) -> Finding:
    return Finding(
        source,
        code="tolerates-every-taint",
        problem=f"The pod of catalog {source.name} tolerates every taint, so it lands on failing "
        "nodes and stays there.",
        evidence=f"{holder} has a toleration with operator Exists and no key",
        remedy=remedy,
    )
