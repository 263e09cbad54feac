"""Which workloads are operators, judged by their rights.

An operator watches a custom resource and writes its status. An application that only reads or
creates one does not, and an administrator's `*` names no group. Broken RBAC would hide an operator
just when it matters, so the roles that were plainly made for a workload count too.
"""

import enum
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from functions.core.model.errors import Forbidden, NotInstalled
from functions.core.model.objects import Object
from functions.core.model.view import TolerantView, View
from functions.core.operators.accounts import Account, Rbac
from functions.core.resources.cluster import CRD, Crd
from functions.core.resources.csvs import CSV, OWNER_LABEL
from functions.core.resources.extensions import EXTENSION_LABEL
from functions.core.resources.rbac import CLUSTER_ROLE_BINDING, ROLE_BINDING, PolicyRule, Role
from functions.core.resources.workloads import Workload

OPERATOR_LABEL = "opmedic/operator"
OLM_ITSELF = (
    "olm-operator",
    "catalog-operator",
    "operator-controller-controller-manager",
    "catalogd-controller-manager",
)
_NAME, _PART_OF = "app.kubernetes.io/name", "app.kubernetes.io/part-of"
# Many programs write the status of these, and none of them owns the group.
_SHARED_GROUP = re.compile(r"gateway\.networking\.(x-)?k8s\.io|(group)?snapshot\.storage\.k8s\.io")
_PLATFORM_GROUP = re.compile(r"[^.]*|.*\.(k8s|openshift)\.io")
_SAYS_OPERATOR = re.compile(r"(^|-)(operator|controller)($|-)")
_PLAINLY_OPERATOR = re.compile(r"(^|-)(operator|controller-manager)($|-)")
_FOR_PEOPLE = "rbac.authorization.k8s.io/aggregate-to-"


class Certainty(enum.IntEnum):
    NONE = 0
    UNBOUND = 1  # a role that was made for it would make it sure
    PROBABLE = 2  # it writes a custom resource, but not its status
    SURE = 3
    DECLARED = 4


@dataclass(frozen=True)
class Recognition:
    certainty: Certainty
    crds: tuple[str, ...] = ()  # by name; one that its roles name may not be installed


def is_from_olm(workload: Workload) -> bool:
    labels = workload.labels
    return OWNER_LABEL in labels or EXTENSION_LABEL in labels or bool(workload.owner(CSV))


def is_left_out(workload: Workload) -> bool:
    """Neither an operator of its own, nor a part of one."""
    is_opmedic = "opmedic" in (workload.label(_PART_OF), workload.pod_labels.get(_NAME))
    is_olms = is_from_olm(workload) or workload.name in OLM_ITSELF
    return is_opmedic or is_olms or _mark(workload) == "false"


def may_be_an_operator(workload: Workload) -> bool:
    """From the object alone. Every application of a namespace shares its default account."""
    is_likely = _mark(workload) == "true" or says_operator(workload)
    return (is_likely or workload.account != "default") and not is_left_out(workload)


def says_operator(workload: Workload) -> bool:
    return bool(_SAYS_OPERATOR.search(workload.name))


def recognise(workload: Workload, view: View) -> Recognition:
    if not may_be_an_operator(workload):
        return Recognition(Certainty.NONE)
    found = by_its_rights(workload, view)
    return Recognition(Certainty.DECLARED, found.crds) if _mark(workload) == "true" else found


def by_its_rights(workload: Workload, view: View) -> Recognition:
    account = account_of(workload, view)
    bound = _judge(workload, [r for each in account.own_grants for r in each.rules], view)
    if bound.certainty:
        return bound
    roles = (each for each in account.likely_roles if _was_made_for(each, workload))
    unbound = _judge(workload, [r for each in roles for r in account.rbac.rules_of(each)], view)
    if unbound.certainty == Certainty.SURE:
        return Recognition(Certainty.UNBOUND, unbound.crds)
    return _without_its_role(workload, account, view) or bound


def _without_its_role(workload: Workload, account: Account, view: View) -> Recognition | None:
    """With its main role gone, only its name is left, and a CRD or a binding that fits the name."""
    wide = [each for each in account.own_grants if not each.binding.namespace]
    if workload.owners or not says_operator(workload) or not account.rbac.is_whole:
        return None
    if any(each.role for each in wide):
        return None
    crds, stem = view.index(crds_in, ""), _SAYS_OPERATOR.split(workload.name)[0]
    groups = crds.by_label.get(stem, set()) - view.index(_groups_reconciled, "")
    names = tuple(f"{plural}.{group}" for group in sorted(groups) for plural in crds.plurals[group])
    signs = bool(names), any(_is_its_main_role(each.binding.role_name, workload) for each in wide)
    # Jenkins and many an ingress call themselves controllers, so that word needs both signs.
    is_one = any(signs) if _PLAINLY_OPERATOR.search(workload.name) else all(signs)
    return Recognition(Certainty.UNBOUND, names) if is_one else None


def _is_its_main_role(name: str, workload: Workload) -> bool:
    """Unlike `x-psp`, whose binding often outlives it."""
    fillers = f"cluster|role|clusterrole|manager|controller|{re.escape(workload.namespace)}"
    prefixes = "|".join(map(re.escape, _role_prefixes(workload)))
    return bool(re.fullmatch(f"({prefixes})(-({fillers}))*", name))


def _groups_reconciled(view: View, _namespace: str) -> set[str]:
    """An index of the groups that a bound role lets somebody watch."""
    rbac, tolerant = view.index(Rbac, ""), TolerantView(view)
    bindings = (*tolerant.list(CLUSTER_ROLE_BINDING), *tolerant.list(ROLE_BINDING))
    roles = filter(None, (rbac.roles.get(each.role) for each in bindings if each.accounts))
    rules = (rule for role in roles for rule in rbac.rules_of(role) if rule.has_verb("watch"))
    return {group for rule in rules for group in rule.groups}


def account_of(workload: Workload, view: View) -> Account:
    rbac = Rbac.of(view, workload.namespace)
    marked = view.index(_roles_by_mark, rbac.namespace)
    marks = [("name", each) for each in _role_prefixes(workload)] + [("release", workload.release)]
    likely = {
        role.ref: role
        for mark in marks
        for home in ("", workload.namespace, "kube-system")
        for role in marked.get((home, *mark), ())
        if mark[0] == "name" or role.is_released_with(workload)
    }
    return Account(workload.namespace, workload.account, rbac, tuple(likely.values()))


def _mark(workload: Workload) -> str:
    return workload.label(OPERATOR_LABEL).lower()


def _role_prefixes(workload: Workload) -> set[str]:
    """Kubebuilder gives `x-controller-manager` the role `x-manager-role`."""
    names = {workload.name, workload.account} - {"default"}
    return names | {f"{name.removesuffix('controller-manager')}manager-role" for name in names}


def _roles_by_mark(view: View, namespace: str) -> dict[tuple[str, str, str], list[Role]]:
    """By their namespace, and by their release or each beginning of their name."""
    marked = defaultdict(list)
    for role in view.index(Rbac, namespace).roles.values():
        if any(key.startswith(_FOR_PEOPLE) for key in role.labels):
            continue
        words = role.name.split("-")
        for length in range(1, len(words) + 1):
            marked[role.namespace, "name", "-".join(words[:length])].append(role)
        if role.release:
            marked[role.namespace, "release", role.release].append(role)
    return marked


def _was_made_for(role: Role, workload: Workload) -> bool:
    """The role `postgres-operator` was not made for the database `postgres`."""
    if says_operator(workload):
        return True
    # Charts put the release's name before those of cluster-scoped objects.
    names = workload.name, workload.account, f"{workload.release}-{workload.name}"
    is_named_alike = role.name in names or role.name.startswith(f"{workload.name}-controller")
    return is_named_alike and (role.is_released_with(workload) or not role.release)


def _judge(workload: Workload, rules: Sequence[PolicyRule], view: View) -> Recognition:
    if not (by_group := _by_group(rules)):
        return Recognition(Certainty.NONE)
    crds, wild = view.index(crds_in, ""), by_group.pop("*", [])
    reconciled, written = [], []
    for group, its in by_group.items():
        # An operator whose CRDs are missing is still an operator, if its name says so too.
        is_trusted = says_operator(workload) or not crds.was_read
        named = _named_in(its) if is_trusted and not _PLATFORM_GROUP.fullmatch(group) else []
        installed = crds.plurals.get(group, [])
        for plural in _allowed(its, ["watch"], group, installed or named):
            if any(_writes(its, group, f"{plural}/{part}") for part in ("status", "finalizers")):
                reconciled.append(f"{plural}.{group}")
            elif installed and _writes(its, group, plural):
                written.append(f"{plural}.{group}")
    if reconciled:
        return Recognition(Certainty.SURE, tuple(each for each in reconciled if each[0] != "*"))
    names = {workload.name, workload.label(_NAME), workload.label(_PART_OF)} if wild else set()
    for group in sorted({group for name in names for group in crds.by_label.get(name, ())}):
        watched = _allowed(wild, ["watch"], group, crds.plurals[group])
        written += [f"{each}.{group}" for each in watched if _writes(wild, group, each)]
    return Recognition(Certainty.PROBABLE if written else Certainty.NONE, tuple(written))


def _by_group(rules: Iterable[PolicyRule]) -> dict[str, list[PolicyRule]]:
    """Of the groups that a CRD of its own can have."""
    by_group = defaultdict(list)
    for rule in rules:
        for group in rule.groups:
            if (group == "*" or "." in group) and not _SHARED_GROUP.fullmatch(group):
                by_group[group].append(rule)
    return by_group


def _named_in(rules: Iterable[PolicyRule]) -> list[str]:
    return sorted({each.partition("/")[0] for rule in rules for each in rule.resources})


def _allowed(
    rules: Sequence[PolicyRule], verbs: Sequence[str], group: str, resources: Iterable[str]
) -> Iterator[str]:
    return (r for r in resources if any(e.allows(v, group, r) for e in rules for v in verbs))


def _writes(rules: Sequence[PolicyRule], group: str, resource: str) -> bool:
    return any(_allowed(rules, ["update", "patch"], group, [resource]))


@dataclass
class Crds:
    """An index. A CRD's name is its plural and its group, so its metadata is enough."""

    was_read: bool
    labelled: list[Object]  # by OLM v1
    plurals: dict[str, list[str]]  # by group
    by_label: dict[str, set[str]]  # groups, by each label of their domain
    converted: set[str] = field(default_factory=set)  # those that may have a conversion webhook
    deleted: dict[str, datetime] = field(default_factory=dict)  # those that are terminating


def crds_in(view: View, _namespace: str) -> Crds:
    try:
        listed = view.metadata(CRD)
    except (Forbidden, NotInstalled):
        return Crds(False, [], {}, {})
    labelled = [each for each in listed if EXTENSION_LABEL in each.labels]
    crds = Crds(bool(listed) or view.covers(CRD), labelled, defaultdict(list), defaultdict(set))
    crds.converted.update(e.name for e in listed if isinstance(e, Crd) and e.may_have_a_webhook)
    crds.deleted.update((e.name, e.deletion_time) for e in listed if e.deletion_time)
    for plural, _, group in (each.name.partition(".") for each in listed):
        crds.plurals[group].append(plural)
        for label in group.split(".")[:-1]:
            crds.by_label[label].add(group)
    return crds
