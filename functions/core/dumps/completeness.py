"""Where a dump shows that it has every object of a kind, so that one which is missing is gone.

A scope here is a kind in one namespace or in EVERY_NAMESPACE, as a cluster-scoped kind always is.

kubectl prints the same List for whole kinds, for a selector and for a few names. So a List is whole
only if it holds something that the other two would not give.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

from functions.core.dumps.layout import EVERY_NAMESPACE, DumpPlace, Tool, namespace_listed
from functions.core.dumps.notes import Notes
from functions.core.dumps.origin import ROOT_CA
from functions.core.model.objects import AnyKind, Object, Scope
from functions.core.resources.cluster import NAMESPACE, NODE
from functions.core.resources.config_maps import CONFIG_MAP
from functions.core.resources.csvs import CSV
from functions.core.resources.install_plans import INSTALL_PLAN
from functions.core.resources.operator_groups import OPERATOR_GROUP
from functions.core.resources.pods import POD, Pod
from functions.core.resources.subscriptions import Subscription

_OLM_GROUPS = ("operators.coreos.com", "olm.operatorframework.io")
# With OLM's kinds, what a must-gather asks for in the whole cluster.
_GATHERED_WHOLE = ("nodes", "apiservices.apiregistration.k8s.io", "leases.coordination.k8s.io")
_IN_EVERY_LIST = ((CONFIG_MAP, ROOT_CA), (NAMESPACE, "kube-system"))
_GROUP_MEMBER_LABEL = "olm.operatorgroup.uid/"


def scope(kind: AnyKind, namespace: str) -> Scope:
    return kind, namespace if kind.namespaced else EVERY_NAMESPACE


@dataclass
class Contents:
    """What one file holds."""

    path: str
    place: DumpPlace | None
    objects: set[Scope] = field(default_factory=set)
    lists: set[Scope] = field(default_factory=set)
    whole: set[Scope] = field(default_factory=set)  # though no typed list says so

    def add_list(
        self, kind: AnyKind | None, items: Sequence[Object], is_from_kubectl: bool
    ) -> None:
        """`kind` is that of a typed list. A plain List does not say what was asked for."""
        if kind:
            where = self.place.namespace if self.place else namespace_listed(self.path, kind)
            self.lists.add(scope(kind, where))
        elif _may_be_selected(items):
            return
        # kubectl takes no names with -A.
        is_whole = _shows_whole_kinds(items) or (not is_from_kubectl and _is_a_saved_state(items))
        if kind or is_whole or _spans_namespaces(items):
            self.whole.update(scope(obj.kind, obj.namespace) for obj in items)
        self.lists.update(_asked_of_every_namespace(items))

    def add_loose(self, objects: Sequence[Object]) -> None:
        """Those that are in no List, as when the output of several commands is joined."""
        if not _may_be_selected(objects) and _shows_whole_kinds(objects):
            self.whole.update(scope(obj.kind, obj.namespace) for obj in objects)


def complete_scopes(files: Collection[Contents], notes: Notes) -> set[Scope]:
    trees: dict[tuple[Tool, str], list[Contents]] = defaultdict(list)
    complete: set[Scope] = set()
    for file in files:
        complete |= file.lists
        if not file.place:
            complete |= file.whole
        else:
            complete |= set() if file.place.name else file.objects
            trees[file.place.tool, file.place.root].append(file)
    for (tool, root), tree in trees.items():
        complete.update(_SHOWN_BY_TREE[tool](root, tree, notes))
    absent = (each for each in notes.omissions if each.cause == "not-installed")
    return complete | {(each.kind, EVERY_NAMESPACE) for each in absent}


def _inspected(root: str, tree: list[Contents], notes: Notes) -> Iterator[Scope]:
    """It writes a file for each object, whether it was asked for a kind or for a few names."""

    def is_gathered_whole(kind: AnyKind) -> bool:
        return kind.group in _OLM_GROUPS or kind.resource in _GATHERED_WHOLE

    found = {each for file in tree for each in file.objects if is_gathered_whole(each[0])}
    if any(file.lists for file in tree):  # of whole namespaces, as every must-gather image asks
        yield from found
    if root in notes.must_gathers:
        groups = {kind.group for kind, _ in found}  # a step that failed has left nothing
        if _OLM_GROUPS[0] in groups:
            groups.update(_OLM_GROUPS)  # its step for OLM v1 leaves nothing where that is unused
        whole = (kind for kind in notes.kinds if is_gathered_whole(kind) and kind.group in groups)
        yield from ((kind, EVERY_NAMESPACE) for kind in whole)


def _bundled(root: str, tree: list[Contents], notes: Notes) -> Iterator[Scope]:
    """It lists every custom resource, and writes no file for a namespace that has none."""
    listed = {each for file in tree for each in file.lists}
    if not any(kind.group in _OLM_GROUPS for kind, _ in listed):
        return
    errors = notes.bundle_errors.get(root, "")
    for kind in notes.kinds:
        if kind.group in _OLM_GROUPS and kind.resource not in errors:
            yield from (scope(kind, namespace) for each, namespace in listed if each == POD)


def _sent_to_insights(root: str, tree: list[Contents], notes: Notes) -> Iterator[Scope]:
    """It has every Node, and a choice of the rest."""
    return (each for file in tree for each in file.objects if each[0] == NODE)


_SHOWN_BY_TREE = {
    Tool.INSPECT: _inspected,
    Tool.SUPPORT_BUNDLE: _bundled,
    Tool.INSIGHTS: _sent_to_insights,
}


def _shows_whole_kinds(items: Sequence[Object]) -> bool:
    """Every list of ConfigMaps or Namespaces has these, and nobody asks for them by name."""
    return any((obj.kind, obj.name) in _IN_EVERY_LIST for obj in items)


def _is_a_saved_state(items: Sequence[Object]) -> bool:
    """A List that a script has made of a state with its surroundings is not about a few names."""
    kinds = {obj.kind for obj in items}
    has_an_install = sum(kind.group in _OLM_GROUPS for kind in kinds) > 2
    return has_an_install or (len(kinds) > 1 and not kinds.isdisjoint([NAMESPACE, NODE]))


def _spans_namespaces(items: Sequence[Object]) -> bool:
    return len({obj.namespace for obj in items if obj.kind.namespaced} - {""}) > 1


def _asked_of_every_namespace(items: Sequence[Object]) -> Iterator[Scope]:
    """kubectl takes one namespace or all, so a list with two of them came from `-A`."""
    namespaces: dict[AnyKind, set[str]] = defaultdict(set)
    for obj in items:
        if obj.kind.namespaced:
            namespaces[obj.kind].add(obj.namespace)
    if not _spans_namespaces(items):
        return
    # Without the Namespaces, it may as well be a few objects that someone has put together.
    is_snapshot = any(obj.kind == NAMESPACE for obj in items)
    for kind, found_in in namespaces.items():
        if is_snapshot or len(found_in) > 1:
            yield kind, EVERY_NAMESPACE
    if is_snapshot:
        yield from ((OPERATOR_GROUP, name) for name in _showing_no_operator_group(items))


def _may_be_selected(items: Sequence[Object]) -> bool:
    """By `-l`, or by `--field-selector` with a name, or with a phase or a node for Pods."""
    if len(items) < 2 or any(all(key in obj.labels for obj in items) for key in items[0].labels):
        return True
    pods = [obj for obj in items if isinstance(obj, Pod)]
    if len(pods) == len(items):  # no other kind has those fields
        phases, nodes = {pod.phase for pod in pods}, {pod.node_name for pod in pods}
        return len(nodes) == 1 or len(phases) == 1 or "Running" not in phases
    return len({obj.name for obj in items}) == 1


def _showing_no_operator_group(items: Sequence[Object]) -> set[str]:
    """A List cannot show a kind of which the cluster has none, but OLM's silence can.

    These namespaces have a Subscription that OLM has seen and done nothing for, and no trace of
    an OperatorGroup.
    """
    waiting: set[str] = set()
    traces: set[str] = set()
    for obj in items:
        if obj.kind == NAMESPACE and any(key.startswith(_GROUP_MEMBER_LABEL) for key in obj.labels):
            traces.add(obj.name)
        elif obj.kind in (CSV, INSTALL_PLAN):
            traces.add(obj.namespace)
        elif isinstance(obj, Subscription):
            is_at_work = obj.state or any(each.status == "True" for each in obj.conditions)
            (traces if is_at_work or not obj.has_status else waiting).add(obj.namespace)
    return waiting - traces
