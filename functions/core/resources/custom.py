"""Operators' own resources: their metadata and status, and of their spec only what pauses them."""

from dataclasses import dataclass
from datetime import datetime
from typing import Self

from functions.core.model.evidence import Served
from functions.core.model.face import Face, Field, Kept, exists, moment, part, parts, text
from functions.core.model.objects import OBJECT_NAME, Explained, Kind, Object
from functions.core.model.once import cached_property

_KOPF_MARK = "/last-handled-configuration"  # an operator may choose the prefix
_ANNOTATIONS = "metadata.annotations"


def _is_true(path: str) -> Field[bool]:
    return Field(path, lambda value: value is True, Kept())


def _generation(value: object) -> int | None:
    """Argo Rollouts writes it as a string."""
    is_number = isinstance(value, str) and value.isascii() and value.isdecimal() and len(value) < 19
    return int(str(value)) if is_number else value if isinstance(value, int) else None


class ManagerEntry(Face):
    """An entry of managedFields: when one manager last changed the object."""

    manager = text("manager")
    time = moment("time")
    has_spec = exists("fieldsV1.f:spec")
    has_status = exists("fieldsV1.f:status")


class CustomResource(Object):
    writes = parts("metadata.managedFields", ManagerEntry)
    status = part("status", Explained)
    _observed = Field("status.observedGeneration", _generation, Kept())
    _phase = Field("status.phase", lambda value: value, Kept())
    _state = Field("status.state", lambda value: value, Kept())
    _suspend = _is_true("spec.suspend")
    _paused = _is_true("spec.paused")
    _pause = _is_true("spec.pause")
    _strimzi = text(_ANNOTATIONS, "strimzi.io/pause-reconciliation")
    _crossplane = text(_ANNOTATIONS, "crossplane.io/paused")
    _keda = text(_ANNOTATIONS, "autoscaling.keda.sh/paused")
    _elastic = text(_ANNOTATIONS, "eck.k8s.elastic.co/managed")

    @property
    def phase(self) -> str:
        """Empty unless it is the one word that it should be."""
        words = (each for each in (self._phase, self._state) if isinstance(each, str))
        return next((each for each in words if each.isalpha() and len(each) < 64), "")

    @property
    def observed_generation(self) -> int | None:
        """Without one on top, the newest of its conditions: an old one is often left as it was."""
        if self._observed is not None:
            return self._observed
        return max(
            filter(None, (each.observed_generation for each in self.conditions)), default=None
        )

    @cached_property
    def is_paused(self) -> bool:
        rabbitmq = str(self.labels.get("rabbitmq.com/pauseReconciliation"))
        marks = self._strimzi, self._crossplane, self._keda, rabbitmq
        return (
            any([self._suspend, self._paused, self._pause])
            or "true" in map(str.lower, marks)
            or self._elastic.lower() == "false"
            or "cluster.x-k8s.io/paused" in self.annotations
        )

    @property
    def was_handled_by_kopf(self) -> bool:
        return any(key.endswith(_KOPF_MARK) for key in self.annotations)

    @property
    def spec_written(self) -> datetime | None:
        return max((each.time for each in self.writes if each.has_spec and each.time), default=None)

    @property
    def status_written(self) -> datetime | None:
        return max((e.time for e in self.writes if e.has_status and e.time), default=None)


@dataclass(frozen=True)
class CustomKind(Kind[CustomResource]):
    """Known only from the cluster, so two that are alike are equal."""

    has_status_subresource: bool = False

    @classmethod
    def of(cls, served: Served) -> Self | None:
        """None unless a cluster could have those names."""
        group, version, plural, name, is_namespaced, has_status = served
        if not all(map(OBJECT_NAME.fullmatch, (group, version, plural, name.lower()))):
            return None
        api = f"{group}/{version}"
        return cls(api, name, plural, CustomResource, has_status, namespaced=is_namespaced)
