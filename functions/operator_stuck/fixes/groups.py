"""A namespace needs exactly one OperatorGroup, whose targets suit every operator in it."""

from collections.abc import Iterator, Sequence

from functions.core.cures.cure import Case, cure
from functions.core.cures.steps import (
    by_hand,
    change,
    create,
    delete,
    edit,
    expect,
    nudge,
    wait_for,
)
from functions.core.model.fixes import FixStep
from functions.core.operators.olm_v0 import successor_of
from functions.core.resources.cluster import NAMESPACE
from functions.core.resources.csvs import CSV, Csv
from functions.core.resources.install_plans import INSTALL_PLAN
from functions.core.resources.operator_groups import OPERATOR_GROUP, OperatorGroup, modes_for
from functions.operator_stuck import group_faults

_RULE = "operator-group"
_ALL = "all"
_MODES = ("OwnNamespace", "SingleNamespace", "MultiNamespace", "AllNamespaces")


@cure(_RULE, "no-group", proved=True)
def create_a_group(case: Case) -> Iterator[FixStep]:
    namespace = case.finding.subject.namespace
    if case.view.list(OPERATOR_GROUP, namespace) or not case.view.covers(OPERATOR_GROUP, namespace):
        return  # there may be one that does not work, and a second would make it worse
    if (targets := _Targets(case, namespace).choose()) is not None:
        yield create(
            OPERATOR_GROUP.ref(namespace, namespace),
            f"Create OperatorGroup {namespace}, which targets {_in_words(targets)}.",
            like=case.finding.subject,
            spec={"targetNamespaces": targets} if targets else {},
        )


@cure(_RULE, "several-groups", proved=True)
def keep_one_group(case: Case) -> Iterator[FixStep]:
    listed = case.view.list(OPERATOR_GROUP, case.finding.subject.namespace)
    groups = {each.name: each for each in sorted(listed, key=lambda each: each.name)}
    kept = case.pick(
        "keep",
        f"Which OperatorGroup should stay? {'; '.join(map(_describe, groups.values()))}.",
        groups,
        outline="Delete the other OperatorGroups.",
    )
    for other in groups.values():
        if other is not kept:
            is_limit = other.service_account not in ("", kept.service_account)
            limit = f"OLM no longer installs with only the rights of {other.service_account}."
            is_moved = set(other.targets) != set(kept.targets)
            moved = f"The operators here then follow {kept.name}, which {kept.describe()}."
            says = f"Delete OperatorGroup {other.name}, which {other.describe()}."
            yield delete(other, says, loses=limit if is_limit else moved if is_moved else "")


@cure(
    _RULE,
    "unsupported-install-mode",
    "needs-all-namespaces",
    "no-targets",
    "api-in-two-groups",
    proved=True,
)
def change_the_targets(case: Case) -> Iterator[FixStep]:
    group = case.finding.subject
    if not isinstance(group, OperatorGroup):
        return
    if (targets := _Targets(case, group.namespace).choose()) is None:
        return
    changes = (
        change("spec.targetNamespaces", group.listed_targets, targets or None),
        change("spec.selector", dict(group.written_selector), None),
    )
    yield edit(
        group,
        f"Have OperatorGroup {group.name} target {_in_words(targets)}.",
        *(each for each in changes if each.old != each.new),
    )
    if case.finding.code == "no-targets":
        says = f"Wait until OperatorGroup {group.name} lists its namespaces."
        yield wait_for(group.ref, says, expect("status.namespaces"))
        yield from _waking_the_plans(case, group)


@cure(_RULE, "bad-duration", proved=True)
def correct_the_duration(case: Case) -> Iterator[FixStep]:
    group = case.finding.subject
    if isinstance(group, OperatorGroup):
        key, _, old = group_faults.bad_annotation(group).partition("=")
        new = case.ask(
            "duration",
            f"What should {key} be?",
            hint=f"It is {old} now.",
            check=lambda answer: (
                "give a unit of h, m or s, such as 10m"
                if group_faults.go_duration(answer) is None
                else ""
            ),
        )
        says = f"Set the annotation {key} of OperatorGroup {group.name} to {new}."
        yield edit(group, says, change(("metadata", "annotations", key), old, new))


@cure(_RULE, "no-service-account", proved=False)
def create_the_account(case: Case) -> Iterator[FixStep]:
    """Only printed: with its name, an account gets every right that is bound to that name."""
    group = case.finding.subject
    if isinstance(group, OperatorGroup):
        metadata = {"name": group.service_account, "namespace": group.namespace}
        yield by_hand(
            f"Create service account {group.service_account}, and give it the rights to install.",
            {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata},
        )
        yield nudge(group, f"Annotate OperatorGroup {group.name}, so that OLM looks at it now.")
        yield from _waking_the_plans(case, group)


class _Targets:
    """The namespaces that a group may target, where none means all."""

    def __init__(self, case: Case, namespace: str) -> None:
        view = case.view
        self._case, self._namespace = case, namespace
        csvs = [each for each in view.list(CSV, namespace) if not successor_of(each, view)]
        self._modes = [mode for mode in _MODES if all(_supports(each, mode) for each in csvs)]
        self._is_known = bool(csvs)
        apis = {api.key for each in csvs for api in each.owned_apis}
        groups = view.list(OPERATOR_GROUP) if apis else ()
        # OLM takes an operator down if a group with a common namespace provides its API.
        self._rivals = [e for e in groups if e.namespace != namespace and apis & e.provided_apis]

    def choose(self) -> list[str] | None:
        """None if no targets would do."""
        modes = [each for each in self._modes if each != "AllNamespaces" or not self._rivals]
        if not modes or self._shared([self._namespace]):
            return None
        supported = f" The operators here support {', '.join(modes)}." if self._is_known else ""
        answer = self._case.ask(
            "targets",
            f"Which namespaces should the operators in {self._namespace} watch?",
            choices=[_ALL] if modes == ["AllNamespaces"] else (),
            hint=f"Give their names, separated by commas, or {_ALL}. OLM gives the operators their "
            f"rights in each.{supported}",
            check=lambda answer: self._objection(_parsed(answer)),
        )
        return _parsed(answer)

    def _objection(self, targets: Sequence[str]) -> str:
        if invalid := [each for each in targets if not NAMESPACE.ref("", each).is_valid]:
            return f"{invalid[0]!r} is not the name of a namespace"
        if _ALL in targets:
            return f"give either {_ALL} or names"
        if lacking := [e for e in modes_for(targets, self._namespace) if e not in self._modes]:
            return (
                f"that needs the install mode {lacking[0]}, which an operator here does not support"
            )
        return self._shared(targets)

    def _shared(self, targets: Sequence[str]) -> str:
        for rival in self._rivals:
            theirs = {rival.namespace, *rival.targets}
            if not targets or "" in theirs or theirs.intersection(targets):
                return f"OperatorGroup {rival.namespace}/{rival.name} provides the same API there"
        return ""


def _supports(csv: Csv, mode: str) -> bool:
    return any(each.type == mode and each.is_supported for each in csv.install_modes)


def _parsed(answer: str) -> list[str]:
    names = list(dict.fromkeys(each.strip() for each in answer.split(",")))
    return [] if names == [_ALL] else names


def _in_words(targets: Sequence[str]) -> str:
    return ", ".join(targets) or "all namespaces"


def _describe(group: OperatorGroup) -> str:
    account = f", and installs as {group.service_account}" if group.service_account else ""
    return f"{group.name} {group.describe()}{account}"


def _waking_the_plans(case: Case, group: OperatorGroup) -> Iterator[FixStep]:
    for plan in case.view.list(INSTALL_PLAN, group.namespace):
        if plan.phase == "Installing":
            yield nudge(plan, f"Annotate InstallPlan {plan.name}, so that OLM looks at it now.")
