"""Whether all the files are of one cluster. Merged, one's lock would lack the other's pod."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta

from functions.core.dumps.limits import BadInput
from functions.core.model.fields import Fields
from functions.core.model.objects import Object
from functions.core.resources.cluster import NAMESPACE
from functions.core.resources.config_maps import CONFIG_MAP

ROOT_CA = "kube-root-ca.crt"  # a ConfigMap that every namespace has
_NEVER_DELETED = ("kube-system", "kube-public", "default")
_ONE_SITTING = timedelta(hours=1)
_ADVICE = "Diagnose each of them by itself."


class Origin:
    def __init__(self) -> None:
        # What a cluster has one of, with each value that was seen and the files that have it.
        self._marks: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
        self._authorities: dict[str, tuple[str, str, str]] = {}
        self._nodes: tuple[set[str], str] | None = None
        self._collections: list[tuple[datetime, str]] = []
        self._names: dict[str, str] = {}
        self._conflict = ""

    def take_object(self, obj: Object, raw: Fields, file: str) -> None:
        if obj.kind == NAMESPACE and obj.name in _NEVER_DELETED and obj.uid:
            self._marks[f"the uid of namespace {obj.name}"][obj.uid].append(file)
        elif (obj.kind, obj.name) == (CONFIG_MAP, ROOT_CA) and (ca := raw.text("data", "ca.crt")):
            uid, known, first = self._authorities.setdefault(obj.namespace, (obj.uid, ca, file))
            if uid != obj.uid and known != ca:  # a new namespace or a rotation changes only one
                self._differ(first, file, "the certificate authority")

    def take_all_nodes(self, nodes: Sequence[Object], file: str) -> None:
        if uids := {node.uid for node in nodes} - {""}:
            self._nodes = self._nodes or (uids, file)
            if uids.isdisjoint(self._nodes[0]):
                self._differ(self._nodes[1], file, "every Node")

    def take_id(self, cluster_id: str, file: str) -> None:
        self._marks["the cluster's id"][cluster_id].append(file)

    def take_collection(self, cluster: str, time: datetime | None, file: str) -> None:
        self._names.setdefault(cluster, file)
        self._collections += [(time, file)] if time else []

    def require_one_cluster(self) -> None:
        for what, values in self._marks.items():
            if len(values) > 1:
                first, second, *_ = values.values()
                self._differ(first[0], second[0], what)
        # One cluster can go by two names, so these count only if no uid has shown it to be one.
        is_known = any(len(files) > 1 for each in self._marks.values() for files in each.values())
        if len(self._names) > 1 and not is_known:
            one, other, *_ = self._names.values()
            self._differ(one, other, "the cluster's name")
        if self._conflict:
            raise BadInput(self._conflict, _ADVICE)
        if self._collections:
            (start, oldest), (end, newest) = min(self._collections), max(self._collections)
            if end - start > _ONE_SITTING:
                problem = f"{oldest} and {newest} were saved more than an hour apart"
                raise BadInput(f"{problem}, so they do not show one state", _ADVICE)

    def _differ(self, first: str, second: str, what: str) -> None:
        files = f"{first} is" if first == second else f"{first} and {second} are"
        self._conflict = self._conflict or f"{files} of different clusters: {what} differs"
