"""What the garbage collector would delete along with a CSV or a Deployment.

An operator may make itself the owner of a custom resource or a claim, and a bundle may ship one.
"""

from collections.abc import Iterator

from functions.core.kube.api import Api
from functions.core.kube.live import objects
from functions.core.model.fixes import FixStep, Verb
from functions.core.model.objects import AnyKind, Kind, Object, Query
from functions.core.resources.cluster import CRD
from functions.core.resources.csvs import CSV, Csv
from functions.core.resources.workloads import DEPLOYMENT
from functions.fixing import documents

_CLAIM = Kind("v1", "PersistentVolumeClaim", "persistentvolumeclaims", Object)


def taken_along(api: Api, step: FixStep) -> str:
    """Why this step would delete data, or nothing. An owner's dependents are in its namespace."""
    target, kinds = step.target, {each.name: each for each in (CSV, DEPLOYMENT)}
    if not (step.verb == Verb.DELETE and target and target.kind in kinds):
        return ""
    obj = api.get(kinds[target.kind].ref(target.namespace, target.name))
    if not obj or obj.uid != target.uid or obj.is_being_deleted:
        return ""
    whole = documents.read(api, target)
    if whole and documents.value_at(whole, ("spec", "cleanup", "enabled")):
        return f"{target} has spec.cleanup.enabled, which asks OLM to delete its custom resources"
    going = {obj.uid}
    for kind in (DEPLOYMENT, _CLAIM, *_custom_kinds(api, obj)):
        listed = objects(api, Query(kind, target.namespace, metadata_only=True))
        for each in (e for e in listed if any(owner.uid in going for owner in e.owners)):
            if kind != DEPLOYMENT:
                return (
                    f"to delete {target} would delete {each.ref} too. "
                    "To keep that, remove its ownerReferences first"
                )
            going.add(each.uid)
    return ""


def _custom_kinds(api: Api, obj: Object) -> Iterator[AnyKind]:
    owner = obj.owner(CSV)
    csv = obj if isinstance(obj, Csv) else api.get(owner) if owner else None
    for name in dict.fromkeys(each.name for each in csv.owned_crds) if csv else ():
        crd = api.get(CRD.ref("", name))
        if crd and (kind := crd.custom_kind) and kind.namespaced:
            yield kind
