"""What a fix may do, whatever a cure or a saved file asks for. All that is not listed is refused.

Nobody deletes a CRD, a namespace, a volume or a custom resource, grants a permission or reads a
Secret. That also rules out the ways round: deleting a ClusterExtension takes its CRDs along, and
deleting a StatefulSet can take its volumes. OLM grants whatever a CSV or a plan lists.
"""

from collections.abc import Sequence

from functions.core.model.fixes import FixStep, Need, Target, ValueChange, Verb
from functions.core.resources.quotas import amount

_OLM, _OLM_V1 = ".operators.coreos.com", ".olm.operatorframework.io"
_CSV, _PLAN, _QUOTA = f"clusterserviceversions{_OLM}", f"installplans{_OLM}", "resourcequotas"
_CREATED = {
    *(f"{plural}{_OLM}" for plural in ("subscriptions", "operatorgroups", "catalogsources")),
    f"clustercatalogs{_OLM_V1}",
}
_OF_OLM = {*_CREATED, _CSV, _PLAN, f"operatorconditions{_OLM}"}
_WORKLOADS = {"deployments.apps", "statefulsets.apps"}
_LOST_IF_DELETED = {
    _CSV,
    "validatingwebhookconfigurations.admissionregistration.k8s.io",
    "mutatingwebhookconfigurations.admissionregistration.k8s.io",
    "apiservices.apiregistration.k8s.io",
    "configmaps",  # a lock, or an unpacked bundle
}
_MAY = {
    Verb.CREATE: _CREATED,
    Verb.PATCH: {*_OF_OLM, *_WORKLOADS, "replicasets.apps", f"clusterextensions{_OLM_V1}", _QUOTA},
    Verb.PATCH_STATUS: _OF_OLM,
    Verb.RESTART: _WORKLOADS,
    Verb.DELETE: {*_OF_OLM, *_LOST_IF_DELETED, "deployments.apps", "pods", "jobs.batch"},
}
# Without its finalizers, such an object would be deleted with all that it holds.
_KEEP_THEIR_FINALIZERS = {
    "namespaces",
    "persistentvolumes",
    "persistentvolumeclaims",
    "customresourcedefinitions.apiextensions.k8s.io",
}
_NEVER_CHANGED = {
    "permissions",
    "clusterPermissions",
    "serviceAccount",
    "serviceAccountName",
    "plan",
    "ownerReferences",
    "persistentVolumeClaimRetentionPolicy",
}
# To replace one of these whole is to replace some of the above.
_NEVER_REPLACED = {"metadata", "spec", "install", "template", "deployments"}


def refusal(step: FixStep, open_needs: Sequence[Need] = ()) -> str:
    """Why nobody may take this step, or nothing."""
    if step.verb == Verb.BY_HAND:
        return ""
    if not (target := step.target) or not target.ref.is_valid:
        return "it names no valid object"
    resource = target.ref.kind.resource
    if resource == "secrets":
        return "opmedic never touches a Secret"
    if not step.writes:
        return ""
    if step.changes_finalizers:
        return _of_finalizers(step, resource)
    if resource not in _MAY[step.verb]:
        return f"a fix may not {step.verb.replace('-', ' the ')} {target.ref.kind.plural_name}"
    if step.verb == Verb.DELETE and resource in _LOST_IF_DELETED and not step.loses:
        return "it does not say what can be lost"
    if step.verb == Verb.CREATE and not _creates_only(step, target):
        return "its manifest is of another object"
    placeholders = [need.placeholder for need in open_needs]
    return next(filter(None, (_of_change(e, resource, placeholders) for e in step.changes)), "")


def _of_finalizers(step: FixStep, resource: str) -> str:
    change, *others = step.changes
    if resource in _KEEP_THEIR_FINALIZERS:
        return "that would delete a CRD, a namespace or a volume"
    if others or change.path[2:] or not set(change.new or ()) < set(change.old or ()):
        return "a finalizer may only be removed, in a step of its own"
    return "" if step.loses else "it does not say what can be lost"


def _creates_only(step: FixStep, target: Target) -> bool:
    named = [
        (each["apiVersion"], each["kind"], each["metadata"]["name"]) for each in step.manifests
    ]
    return named == [(target.api_version, target.kind, target.name)]


def _of_change(change: ValueChange, resource: str, placeholders: list[str]) -> str:
    keys = [each for each in change.path if isinstance(each, str)]
    is_whole_plan = resource == _PLAN and keys == ["status"]
    if _NEVER_CHANGED.intersection(keys) or keys[-1] in _NEVER_REPLACED or is_whole_plan:
        return "that could grant a permission, or delete other objects"
    if resource == _QUOTA and change.new not in placeholders:
        is_a_limit = keys[:-1] == ["spec", "hard"] and change.old is not None
        if not (is_a_limit and amount(change.new) > amount(change.old)):
            return "a quota may only be raised"
    return ""
