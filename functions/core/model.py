"""Kubernetes objects as rules see them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

OBJECT_NAME = re.compile(r"[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?")


@dataclass(frozen=True)
class Kind:
    api_version: str
    name: str
    plural: str
    namespaced: bool = True

    @property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]

    @property
    def resource(self) -> str:
        """As RBAC and kubectl spell it, such as `subscriptions.operators.coreos.com`."""
        return f"{self.plural}.{self.group}" if self.group else self.plural


@dataclass(frozen=True)
class Ref:
    """An object by name. The uid, where known, is a note and no part of the identity."""

    kind: Kind
    namespace: str
    name: str
    uid: str = field(default="", compare=False)

    def __str__(self) -> str:
        scope = f"{self.namespace}/" if self.namespace else ""
        return f"{self.kind.name} {scope}{self.name}"


class Fields:
    """Decoded JSON. A field that is missing, or of the wrong type, reads as empty."""

    __slots__ = ("raw",)

    def __init__(self, raw: Mapping[str, Any]) -> None:
        self.raw = raw

    def at(self, *path: str) -> Any:
        value: Any = self.raw
        for key in path:
            value = value.get(key) if isinstance(value, dict) else None
        return value

    def text(self, *path: str) -> str:
        value = self.at(*path)
        return value if isinstance(value, str) else ""

    def mapping(self, *path: str) -> Mapping[str, Any]:
        value = self.at(*path)
        return value if isinstance(value, dict) else {}

    def sequence(self, *path: str) -> list[Any]:
        value = self.at(*path)
        return value if isinstance(value, list) else []

    def each(self, *path: str) -> list["Fields"]:
        return [Fields(item) for item in self.sequence(*path) if isinstance(item, dict)]

    def time(self, *path: str) -> datetime | None:
        try:
            moment = datetime.fromisoformat(self.text(*path))
        except ValueError:
            return None
        return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


class Object(Fields):
    __slots__ = ("kind",)

    def __init__(self, kind: Kind, raw: Mapping[str, Any]) -> None:
        self.raw = raw
        self.kind = kind

    def __repr__(self) -> str:
        return f"<{self.ref}>"  # never the content: a pod's env can hold secrets

    @property
    def name(self) -> str:
        return self.text("metadata", "name")

    @property
    def namespace(self) -> str:
        return self.text("metadata", "namespace")

    @property
    def uid(self) -> str:
        return self.text("metadata", "uid")

    @property
    def version(self) -> str:
        return self.text("metadata", "resourceVersion")

    @property
    def ref(self) -> Ref:
        return Ref(self.kind, self.namespace, self.name, self.uid)

    @property
    def labels(self) -> Mapping[str, Any]:
        return self.mapping("metadata", "labels")

    @property
    def annotations(self) -> Mapping[str, Any]:
        return self.mapping("metadata", "annotations")

    @property
    def phase(self) -> str:
        return self.text("status", "phase")

    @property
    def is_being_deleted(self) -> bool:
        return bool(self.at("metadata", "deletionTimestamp"))

    @property
    def owners(self) -> list[Fields]:
        return self.each("metadata", "ownerReferences")

    def owner(self, kind: Kind) -> Ref | None:
        for owner in self.owners:
            group = owner.text("apiVersion").rpartition("/")[0]
            if (group, owner.text("kind")) == (kind.group, kind.name) and owner.text("name"):
                return Ref(kind, self.namespace, owner.text("name"), owner.text("uid"))
        return None

    def condition(self, type_: str) -> Fields:
        """The status condition of that type, or an empty one."""
        conditions = self.each("status", "conditions")
        return next((each for each in conditions if each.text("type") == type_), Fields({}))

    def shows(self, type_: str) -> bool:
        return self.condition(type_).text("status") == "True"


def timestamp(moment: datetime) -> str:
    return moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
