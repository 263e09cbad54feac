"""Whose messages `opmedic collect` saves. Those of other people's workloads stay in the cluster."""

from collections.abc import Iterable

from functions.core.model.objects import AnyKind, AnyRef, Object
from functions.core.operators.recognition import OLM_ITSELF, OPERATOR_LABEL
from functions.core.resources.config_maps import CONFIG_MAP, ConfigMap
from functions.core.resources.csvs import OWNER_LABEL, Csv
from functions.core.resources.extensions import EXTENSION_LABEL
from functions.core.resources.pods import POD
from functions.core.resources.records import EVENT, Event, Lease
from functions.core.resources.workloads import DEPLOYMENT, JOB, REPLICA_SET

# Each after the kinds that tell whether it belongs to an operator.
_WORKLOADS = (DEPLOYMENT.name, "StatefulSet", "DaemonSet", REPLICA_SET.name, JOB.name, POD.name)
_LAST = (*_WORKLOADS, EVENT.name)
_OLM_GROUPS = ("operators.coreos.com", "olm.operatorframework.io")
_OPERATOR_LABELS = (OWNER_LABEL, EXTENSION_LABEL)
_LONGEST_POD_PREFIX = 58


def in_order(kinds: Iterable[AnyKind]) -> list[AnyKind]:
    return sorted(kinds, key=lambda kind: _LAST.index(kind.name) if kind.name in _LAST else -1)


class Quotable:
    """Ask it about every object, with the kinds `in_order`."""

    def __init__(self) -> None:
        self._known: set[tuple[str, str, str]] = set()  # by kind, namespace and name
        self._unpack_pods: set[tuple[str, str]] = set()  # by namespace and how their names begin

    def add(self, workloads: Iterable[AnyRef]) -> None:
        self._known.update((each.kind.name, each.namespace, each.name) for each in workloads)

    def includes(self, obj: Object) -> bool:
        if isinstance(obj, Event):
            return self._is_about_an_operator(obj)
        if obj.kind.name not in _WORKLOADS:
            self._note_workloads_of(obj)
            return True
        if is_included := self._serves_an_operator(obj):
            self._known.add((obj.kind.name, obj.namespace, obj.name))
            if obj.kind == JOB:
                self._unpack_pods.add((obj.namespace, f"{obj.name}-"[:_LONGEST_POD_PREFIX]))
        return is_included

    def has_included(self, obj: Object) -> bool:
        return (obj.kind.name, obj.namespace, obj.name) in self._known

    def _note_workloads_of(self, obj: Object) -> None:
        if isinstance(obj, Csv) and not obj.is_copy:
            self._known.update((DEPLOYMENT.name, obj.namespace, d.name) for d in obj.deployments)
        elif isinstance(obj, Lease):
            self._note_leader(obj.namespace, obj.holder)
        elif isinstance(obj, ConfigMap):
            holder = obj.holder.name if obj.holder and obj.is_lock else ""
            self._note_leader(obj.namespace, holder or obj.leader_record.text("holderIdentity"))

    def _note_leader(self, namespace: str, identity: str) -> None:
        """What elects a leader is a controller, whoever installed it."""
        if pod := identity.partition("_")[0]:
            self._known.add((POD.name, namespace, pod))
            self._known.add((DEPLOYMENT.name, namespace, pod.rsplit("-", 2)[0]))

    def _serves_an_operator(self, obj: Object) -> bool:
        return (
            any((each.kind, obj.namespace, each.name) in self._known for each in obj.owners)
            or any(each.api_version.startswith(_OLM_GROUPS) for each in obj.owners)
            or (obj.kind.name, obj.namespace, obj.name) in self._known
            or any(label in obj.labels for label in _OPERATOR_LABELS)
            or obj.labels.get(OPERATOR_LABEL) == "true"
            or (obj.kind == DEPLOYMENT and obj.name in OLM_ITSELF)
            or (obj.kind == JOB and obj.owner(CONFIG_MAP) is not None)
        )

    def _is_about_an_operator(self, event: Event) -> bool:
        name = event.about_name
        return (
            (event.about_kind, event.namespace, name) in self._known
            or (event.about_kind, event.reason) == ("Namespace", "ResolutionFailed")
            # A Job deletes its pod at the deadline, and the pod's Events stay.
            or (event.about_kind == POD.name and (event.namespace, name[:-5]) in self._unpack_pods)
        )
