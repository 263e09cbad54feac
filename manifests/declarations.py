"""What the chart needs to know of the functions: their rights, sources and Triggers."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from functions.core.engine.rights import NOTIFY_RIGHTS, RECORD_RIGHTS, cluster_rights
from functions.core.engine.rule_set import RuleSet
from functions.core.model.actions import Right
from functions.core.model.announcements import Announced
from functions.core.model.function import Function, Trigger
from functions.core.model.objects import AnyKind
from functions.core.model.rule import Scan
from functions.core.model.settings import Mode, Settings
from functions.core.resources.workloads import WORKLOAD_KINDS
from functions.diagnosis.installed import WORKLOADS
from functions.registry import FUNCTIONS, PACKAGES, RULES, load_rules

Json = dict[str, Any]

_VERBS = ("get", "list", "watch", "create", "update", "patch", "delete")
_OLM_OF_GROUP = {"operators.coreos.com": "v0", "olm.operatorframework.io": "v1"}
_DELETED = "dev.knative.apiserver.resource.delete"
# A function that scales to zero would be woken by the deletion of its own pod.
_NOT_OPMEDICS_OWN = {"key": "app.kubernetes.io/name", "operator": "NotIn", "values": ["opmedic"]}
# Objects are named after what they watch. A name that was released must stay, because
# `kubectl apply` would leave the old object behind.
_SHORT_NAMES = {
    "operators.coreos.com": "olm",
    "olm.operatorframework.io": "olm-v1",
    "olm.catalogSource": "catalog",
    "catalogsources": "catalogs",
    "installplans": "plans",
    "clusterserviceversions": "csvs",
}


@dataclass(frozen=True)
class Watch:
    """One trigger of one function."""

    function: Function
    trigger: Trigger[Any]

    @property
    def kind(self) -> AnyKind:
        return self.trigger.kind

    @property
    def label(self) -> str:
        """Beyond the kind's own selector, which every source of that kind has."""
        return "" if self.trigger.label == self.kind.selector else self.trigger.label

    @property
    def subject(self) -> str:
        """A custom group's kinds share a source. One that is missing stops that source alone."""
        if self.kind in WORKLOAD_KINDS:
            return "deployments"
        return _short(self.kind.group if self.kind.is_optional else self.kind.plural)

    @property
    def source(self) -> str:
        """A Trigger cannot see labels, so each label gets a source of its own."""
        if self.kind in WORKLOAD_KINDS:
            return "operator-deployments"
        if self.label:
            return f"{_short(self.label)}-{self.subject}"
        return self.subject if self.kind.is_optional else f"all-{self.subject}"

    @property
    def olm(self) -> list[str]:
        return _olm_of(self.trigger) or _olm_needed_by(self.function)


def declarations(functions: Sequence[Function] = tuple(FUNCTIONS.values())) -> Json:
    watches = [Watch(function, each) for function in functions for each in function.triggers]
    rights = set().union(*(cluster_rights(each, _rules_of(each)) for each in functions))
    return {
        "functions": [_function(each, watches) for each in functions],
        "sources": [_source(name, its, watches) for name, its in _by("source", watches).items()],
        "watchers": [_watcher(name, its) for name, its in _by("subject", watches).items()],
        "announcements": [str(each) for each in Announced],
        "recordRights": rbac_rules(RECORD_RIGHTS),
        "notifyRights": rbac_rules(NOTIFY_RIGHTS),
        "diagnoseRights": rbac_rules(_diagnose_rights(rights | RECORD_RIGHTS)),
    }


def rbac_rules(rights: Iterable[Right]) -> list[Json]:
    verbs: dict[tuple[str, str, str], set[str]] = defaultdict(set)
    for right in rights:
        resource = "/".join(filter(None, [right.kind.plural, right.subresource]))
        verbs[right.kind.group, resource, right.name].add(right.verb)
    return [
        {
            "apiGroups": [group],
            "resources": [resource],
            **({"resourceNames": [name]} if name else {}),
            "verbs": sorted(verbs[group, resource, name], key=_VERBS.index),
        }
        for group, resource, name in sorted(verbs)
    ]


def _rules_of(function: Function) -> RuleSet:
    """Even those that are off by default, which a setting can turn on."""
    return load_rules(Settings(modes=dict.fromkeys(RULES, Mode.REPORT)), [function])


def _function(function: Function, watches: list[Watch]) -> Json:
    rules = _rules_of(function)
    return {
        "name": function.target.replace("_", "-"),
        "target": function.target,
        "source": f"functions/{PACKAGES[function.target]}/main.py",
        "olm": _olm_needed_by(function),
        "readsPlacement": function.load_policy is not None,
        "canRepair": {name: rule.can_repair for name, rule in rules.rules.items()},
        "triggers": [_trigger(each, watches) for each in watches if each.function is function],
        "rights": rbac_rules(cluster_rights(function, rules)),
        "reads": sorted(each.value for each in rules.evidence),
        "watchRights": rbac_rules(
            Right(verb, each.kind) for each in function.triggers for verb in ("list", "watch")
        ),
    }


def _trigger(watch: Watch, watches: list[Watch]) -> Json:
    name, attributes = _short(watch.kind.plural), {"kind": watch.kind.name}
    if sum((each.function, each.kind) == (watch.function, watch.kind) for each in watches) > 1:
        name = f"{_short(watch.label or 'all')}-{name}"
    if _has_other_sources(watch, watches):
        attributes["watch"] = watch.source
    if watch.trigger.deletions_only:
        name, attributes["type"] = f"deleted-{name}", _DELETED
    return {"name": name, "olm": watch.olm, "attributes": attributes}


def _source(name: str, its: list[Watch], watches: list[Watch]) -> Json:
    return {
        "name": name,
        "watcher": its[0].subject,
        "olm": _olm_of_any(its),
        "namespaced": any(each.kind.namespaced for each in its),
        "marked": any(_has_other_sources(each, watches) for each in its),
        "resources": [_resource(same[0]) for same in _by("kind", its).values()],
    }


def _resource(watch: Watch) -> Json:
    resource: Json = {"apiVersion": watch.kind.api_version, "kind": watch.kind.name}
    # On the label's key: the value is empty on a catalog's update pod.
    expressions: list[Json] = [
        {"key": label.lstrip("!"), "operator": "DoesNotExist" if label[0] == "!" else "Exists"}
        for label in (watch.kind.selector, watch.label)
        if label
    ]
    if (watch.kind.name == "Pod" or watch.kind in WORKLOAD_KINDS) and not watch.label:
        expressions.append(_NOT_OPMEDICS_OWN)
    return resource | ({"selector": {"matchExpressions": expressions}} if expressions else {})


def _watcher(name: str, its: list[Watch]) -> Json:
    rights = {Right(verb, each.kind) for each in its for verb in ("get", "list", "watch")}
    return {"name": name, "olm": _olm_of_any(its), "rights": rbac_rules(rights)}


def _diagnose_rights(rights: set[Right]) -> set[Right]:
    """The command line may list a kind that a function only gets, and reads the install."""
    kinds = {right.kind for right in rights if right.verb in ("get", "list")}
    return {Right(verb, kind) for kind in (*kinds, *WORKLOADS) for verb in ("get", "list")}


def _has_other_sources(watch: Watch, watches: list[Watch]) -> bool:
    return any(
        each.kind.name == watch.kind.name and each.source != watch.source for each in watches
    )


def _olm_of(wanted: Trigger[Any] | Scan) -> list[str]:
    """The OLM without which no such object exists. Empty if any cluster may have one."""
    olm = "v0" if wanted.label.startswith("olm.") else _OLM_OF_GROUP.get(wanted.kind.group)
    return [olm] if olm else []


def _olm_needed_by(function: Function) -> list[str]:
    """It has work where any one of these runs. Empty if one of its rules has work anywhere."""
    scans = [scan for rule in RULES.values() if rule.function is function for scan in rule.scans]
    needs = [*map(_olm_of, function.triggers), *map(_olm_of, scans)]
    return sorted({olm for each in needs for olm in each}) if all(needs) else []


def _olm_of_any(watches: list[Watch]) -> list[str]:
    if not all(each.olm for each in watches):
        return []
    return sorted({olm for each in watches for olm in each.olm})


def _by(attribute: str, watches: list[Watch]) -> dict[Any, list[Watch]]:
    groups = defaultdict(list)
    for watch in watches:
        groups[getattr(watch, attribute)].append(watch)
    return groups


def _short(words: str) -> str:
    return _SHORT_NAMES.get(words) or re.sub(r"[^a-z0-9]+", "-", words.replace("!", "no-").lower())
