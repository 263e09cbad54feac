"""Resources whose finalizers nobody removes, because their operator was uninstalled first."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from functions.core.model.findings import Facts, Finding, Link
from functions.core.model.objects import AnyRef, Object
from functions.core.model.sentences import some
from functions.core.model.view import TolerantView, View
from functions.core.operators import cluster_messages
from functions.core.operators.accounts import Rbac
from functions.core.operators.allowances import DEADLINE, has_lasted
from functions.core.operators.custom_resources import resources_of
from functions.core.operators.namespaces import is_in_a_deleted_namespace
from functions.core.operators.products import workloads_in
from functions.core.operators.recognition import by_its_rights, crds_in, may_be_an_operator
from functions.core.resources.cluster import CRD, NAMESPACE, Namespace
from functions.core.resources.csvs import CSV
from functions.core.resources.custom import CustomResource
from functions.core.resources.services import WEBHOOK_KINDS, WebhookConfiguration
from functions.operator_stuck.causes.backlog import custom_finalizers, last_answer

REMOVE_FINALIZERS = (
    "remove the finalizer from those objects. Anything that it would have cleaned up, such as "
    "cloud resources, is then left behind."
)


@dataclass(frozen=True)
class UninstallFacts(Facts):
    finalizers: tuple[str, ...] = ()
    resources: tuple[str, ...] = ()  # those that are left, as kubectl takes them
    objects: tuple[AnyRef, ...] = ()  # if they were read


def operators_by_crd(source: View, _namespace: str) -> dict[str, Object]:
    """An index. Each is a CSV or a workload."""
    view = TolerantView(source)
    workloads = (e for e in workloads_in(view, "") if may_be_an_operator(e) and e.is_available)
    csvs = (e for e in view.list(CSV) if e.phase == "Succeeded" and not e.is_being_deleted)
    found: dict[str, Object] = {crd: e for e in workloads for crd in by_its_rights(e, view).crds}
    return found | {crd.name: csv for csv in csvs for crd in csv.owned_crds}


def _groups_with_roles(view: View, _namespace: str) -> set[str] | None:
    """An index. An uninstall takes the operator's roles with it, and leaves its CRDs."""
    rbac = view.index(Rbac, "")
    rules = (rule for role in rbac.roles.values() for rule in role.rules)
    return {group for rule in rules for group in rule.groups} if rbac.is_whole else None


def abandoned_resources(listed: Object, view: TolerantView, now: datetime) -> Iterator[Finding]:
    """`listed` is a CRD's metadata. The CRDs of one group give one finding, on the first."""
    group, known = listed.name.partition(".")[2], view.index(_groups_with_roles, "")
    has_no_roles = known is not None and group not in known and view.reach().includes(group)
    if not (has_no_roles or listed.is_being_deleted) or _left_of(listed.name, view, now) is None:
        return
    names = {listed.name, *(f"{e}.{group}" for e in view.index(crds_in, "").plurals.get(group, []))}
    left = {e: its for e in sorted(names) if (its := _left_of(e, view, now)) is not None}
    kinds, held = tuple(left), [resource for each in left.values() for resource in each]
    if not (crd := view.get(CRD.ref("", kinds[0]))):
        return
    finalizers = tuple(dict.fromkeys(f for e in held for f in custom_finalizers(e.finalizers)))
    says = (
        f"the finalizer {some(finalizers)} keeps {some(each.ref for each in held)}"
        if held
        else f"{some(kinds)} cannot finish terminating while resources are left"
    )
    finding = Finding(
        crd,
        problem=f"Deleted resources of {group} are stuck terminating, and no operator for them "
        "was found.",
        evidence=says,
        remedy="Install the operator again, so that it can clean up. If it is gone for good, "
        + REMOVE_FINALIZERS,
        code="finalizer-without-operator",
        facts=UninstallFacts(finalizers, kinds, tuple(each.ref for each in held)),
        commands=(("get", ",".join(kinds), "--all-namespaces"),),
    )
    yield behind_webhooks(finding, kinds, view)


def _left_of(name: str, view: TolerantView, now: datetime) -> list[CustomResource] | None:
    """None if nothing is stuck. A CRD may be stuck on resources that were not read."""
    if name in view.index(operators_by_crd, ""):
        return None
    read = (each for kind in resources_of([name], view) for each in kind.objects)
    held = [each for each in read if _is_abandoned(each, view, now)]
    deleted = view.index(crds_in, "").deleted.get(name)
    return held if held or has_lasted(DEADLINE, now, deleted) else None


def _is_abandoned(resource: CustomResource, view: TolerantView, now: datetime) -> bool:
    if not custom_finalizers(resource.finalizers) or not resource.deletion_time:
        return False
    is_reported = is_in_a_deleted_namespace(resource, view)
    return not is_reported and has_lasted(
        DEADLINE, now, resource.deletion_time, last_answer(resource)
    )


def behind_webhooks(finding: Finding, resources: Sequence[str], view: TolerantView) -> Finding:
    """Its chain goes on to a webhook that is left, and refuses the removal of a finalizer."""
    for configuration in (each for kind in WEBHOOK_KINDS for each in view.list(kind)):
        if any(_refuses_updates(configuration, each, view) for each in resources):
            link = Link(configuration.ref, "refuses the removal of finalizers")
            return replace(finding, chain=(*finding.links, link))
    return finding


def _refuses_updates(configuration: WebhookConfiguration, resource: str, view: View) -> bool:
    plural, _, group = resource.partition(".")
    return any(
        {group, "*"} & {*rule.groups}
        and {plural, "*", "*/*"} & {*rule.resources}
        and {"UPDATE", "*"} & {*rule.operations}
        and not view.get(hook.service.ref)
        for hook in configuration.webhooks
        if hook.fails_closed and hook.service.name
        for rule in hook.rules
    )


def finalizers_of(namespace: Namespace) -> list[str]:
    held = namespace.condition("NamespaceFinalizersRemaining")
    message = held.message if held.status == "True" else ""
    return custom_finalizers(cluster_messages.remaining_finalizers(message))


def with_held_finalizers(finding: Finding, view: TolerantView) -> Finding:
    """For the finding on such a webhook: deleting it is only the first half of the cure."""
    configuration = finding.subject
    if not isinstance(configuration, WebhookConfiguration):
        return finding
    held = [*_namespaces_held_by(configuration, view)] or [*_resources_held_by(configuration, view)]
    if not held:
        return finding
    return replace(
        finding,
        evidence=f"{finding.evidence}; it also refuses the removal of finalizers, and {some(held)}",
        remedy=f"{finding.remedy} If you deleted it, then {REMOVE_FINALIZERS}",
    )


def _namespaces_held_by(configuration: WebhookConfiguration, view: View) -> Iterator[str]:
    for namespace in view.list(NAMESPACE):
        left = namespace.condition("NamespaceContentRemaining").message
        if (finalizers := finalizers_of(namespace)) and any(
            _refuses_updates(configuration, each, view)
            for each in cluster_messages.remaining_resources(left)
        ):
            yield f"namespace {namespace.name} is stuck Terminating on {some(finalizers)}"


def _resources_held_by(configuration: WebhookConfiguration, view: View) -> Iterator[str]:
    rules = (rule for hook in configuration.webhooks for rule in hook.rules)
    groups = sorted(
        {group for rule in rules for group in rule.groups if view.reach().includes(group)}
    )
    plurals = view.index(crds_in, "").plurals
    names = (f"{plural}.{group}" for group in groups for plural in plurals.get(group, []))
    crds = (each for each in names if _refuses_updates(configuration, each, view))
    for each in (each for kind in resources_of(crds, view) for each in kind.objects):
        if each.is_being_deleted and (finalizers := custom_finalizers(each.finalizers)):
            yield f"{each.ref} waits for {some(finalizers)}"
