"""Ruling work out cheaply. A screen never justifies a write: suspects are read again, live.

The rules themselves do the screening, on a view that knows little. An object is a suspect if they
find something, or ask what that view cannot answer.
"""

import contextlib
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from functions.core.api import Api, Query
from functions.core.errors import ApiError
from functions.core.kinds import CRD, CSV, DEPLOYMENT, INSTALL_PLAN, NODE, POD, PRIORITY_CLASS
from functions.core.live import list_key, objects
from functions.core.model import Kind, Object, Ref
from functions.core.pods import CATALOG_LABEL
from functions.core.rule import Concern, Context
from functions.core.subscriptions import NOT_A_COPY
from functions.core.view import MemoryView, View

# What is listed once for the whole sweep, and the fields kept of it.
_LISTED = {
    NODE: (Query(NODE), ["metadata.labels", "spec", "status.conditions"]),
    INSTALL_PLAN: (Query(INSTALL_PLAN), ["spec.clusterServiceVersionNames", "status.phase"]),
    POD: (
        Query(POD, label=CATALOG_LABEL),
        ["metadata.labels", "metadata.ownerReferences", "spec.tolerations"],
    ),
    CSV: (Query(CSV, label=NOT_A_COPY, metadata_only=True), []),
}
# Named by the policy, so there are few.
_READ_SINGLY = (CRD, DEPLOYMENT, PRIORITY_CLASS)
_MAX_NODES_IN_A_SELECTOR = 50


class Unanswered(Exception):
    pass


def is_suspect(concern: Concern, obj: Object, view: View, context: Context) -> bool:
    try:
        return any(concern.findings(obj, view, context))
    except Exception:  # whatever went wrong, the live check meets it again and reports it
        return True


class BlindView:
    """For an event's payload, which must be judged with no API call."""

    def get(self, ref: Ref) -> Object | None:
        raise Unanswered

    def list(self, kind: Kind, namespace: str = "", label: str = "") -> Sequence[Object]:
        raise Unanswered

    def covers(self, kind: Kind, namespace: str = "") -> bool:
        return True


class Snapshot(BlindView):
    """Answers what healthy objects ask from one list for each kind, read on first use."""

    def __init__(self, api: Api, namespace: str = "") -> None:
        self._api = api
        self._namespace = namespace
        self._listed: dict[Kind, MemoryView | None] = {}
        self._singles: dict[Ref, Object | None] = {}

    def get(self, ref: Ref) -> Object | None:
        if ref.kind == POD:
            return self._running_pod(ref)
        if ref.kind in _READ_SINGLY:
            if ref not in self._singles:
                self._singles[ref] = self._api.get(ref)
            return self._singles[ref]
        return self._all(ref.kind).get(ref)

    def list(self, kind: Kind, namespace: str = "", label: str = "") -> Sequence[Object]:
        if kind == CSV:  # their packages and phases are not kept
            raise Unanswered
        if kind == POD and label != CATALOG_LABEL:
            raise Unanswered
        return self._all(kind).list(kind, namespace, label)

    def _all(self, kind: Kind) -> MemoryView:
        if kind in _LISTED and kind not in self._listed:
            self._listed[kind] = None  # a list that fails is not tried for every object
            query, paths = _LISTED[kind]
            query = Query(kind, self._namespace, query.label, "", query.metadata_only)
            self._listed[kind] = MemoryView(_slim(obj, paths) for obj in objects(self._api, query))
        if view := self._listed.get(kind):
            return view
        raise Unanswered

    def _running_pod(self, ref: Ref) -> Object:
        uid = self._running_on_ready_nodes.get(f"{ref.namespace}/{ref.name}")
        if not uid:
            raise Unanswered
        metadata = {"namespace": ref.namespace, "name": ref.name, "uid": uid}
        return Object(POD, {"metadata": metadata, "status": {"phase": "Running"}})

    @cached_property
    def _running_on_ready_nodes(self) -> dict[str, str]:
        """The selector says all that the rules ask of a healthy holder, so metadata will do."""
        uids: dict[str, str] = {}
        with contextlib.suppress(ApiError, Unanswered):  # a part of the list is still true
            unready = [node.name for node in self.list(NODE) if not node.shows("Ready")]
            if len(unready) <= _MAX_NODES_IN_A_SELECTOR:
                terms = ["status.phase=Running", *(f"spec.nodeName!={name}" for name in unready)]
                query = Query(POD, self._namespace, fields=",".join(terms), metadata_only=True)
                uids.update((list_key(pod), pod.uid) for pod in objects(self._api, query))
        return uids


def _slim(obj: Object, paths: list[str]) -> Object:
    raw: dict[str, Any] = {"metadata": {"namespace": obj.namespace, "name": obj.name}}
    for *parents, key in (path.split(".") for path in paths):
        if (value := obj.at(*parents, key)) is not None:
            (raw.setdefault(parents[0], {}) if parents else raw)[key] = value
    return Object(obj.kind, raw)
