"""Kinds, objects and references to them."""

import enum
import re
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Generic, Self, TypeVar

from functions.core.model.face import (
    Face,
    Field,
    Json,
    Kept,
    flag,
    has_content,
    mapping,
    moment,
    number,
    parts,
    text,
    texts,
)
from functions.core.model.fields import of_type
from functions.core.model.once import cached_property

OBJECT_NAME = re.compile(r"[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?")
NAMESPACE_NAME = re.compile(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?")
_LONG_ANNOTATION = 256
_LONG_MESSAGE = 1200

AnyObject = TypeVar("AnyObject", bound="Object", covariant=True)
Other = TypeVar("Other", bound="Object")


class Listing(enum.Enum):
    """How a walk through the cluster answers what rules ask about a kind."""

    WHOLE = enum.auto()  # from one list
    METADATA = enum.auto()  # from one list of metadata; an object is read if a rule needs more
    ON_DEMAND = enum.auto()  # most of them concern no rule, so only what is asked for is read


@dataclass(frozen=True, eq=False)
class Kind(Generic[AnyObject]):
    """All that opmedic knows of a kind. The face says which fields are kept."""

    api_version: str
    name: str
    plural: str
    face: type[AnyObject]
    _: KW_ONLY
    namespaced: bool = True
    short_names: tuple[str, ...] = ()
    listing: Listing = Listing.WHOLE
    # Only objects that match it are listed: a label key to have, or `!key` to lack.
    selector: str = ""
    # For METADATA: a rule that needs more of one will need it of most, so a walk lists them whole.
    is_read_together: bool = False
    # A server of its own has it, so a rule may go on when that one is down.
    is_aggregated: bool = False

    @property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]

    @property
    def resource(self) -> str:
        """As RBAC and kubectl spell it, such as `subscriptions.operators.coreos.com`."""
        return f"{self.plural}.{self.group}" if self.group else self.plural

    @property
    def plural_name(self) -> str:
        """Such as NetworkPolicies."""
        stem = len(self.name) - 1
        return self.name[:stem] + self.plural[stem:]

    @property
    def is_optional(self) -> bool:
        """A custom resource, which a cluster may lack."""
        return "." in self.group and not self.group.endswith(".k8s.io")

    def parse(self, json: Mapping[str, Any]) -> AnyObject:
        return self.face(self, self.face.kept().of(json))

    def ref(self, namespace: str, name: str, uid: str = "") -> "Ref[AnyObject]":
        return Ref(self, namespace if self.namespaced else "", name, uid)


@dataclass(frozen=True)
class Ref(Generic[AnyObject]):
    """An object by name. It may carry a uid, which is ignored when two are compared."""

    kind: Kind[AnyObject]
    namespace: str
    name: str
    uid: str = field(default="", compare=False)

    def __str__(self) -> str:
        scope = f"{self.namespace}/" if self.namespace else ""
        return f"{self.kind.name} {scope}{self.name}"

    def summary(self) -> dict[str, str]:
        return {"kind": self.kind.name, "namespace": self.namespace, "name": self.name}

    @property
    def is_valid(self) -> bool:
        """Whether a cluster could have an object of this name."""
        is_in_scope = not self.kind.namespaced or NAMESPACE_NAME.fullmatch(self.namespace)
        return bool(is_in_scope and OBJECT_NAME.fullmatch(self.name))


@dataclass(frozen=True)
class Query(Generic[AnyObject]):
    """A list: of every namespace if it has none, and narrowed by the API server's selectors."""

    kind: Kind[AnyObject]
    namespace: str = ""
    label: str = ""
    fields: str = ""
    metadata_only: bool = False
    may_be_widened: bool = False  # whoever asks goes on to pick what fits


AnyKind = Kind["Object"]
AnyRef = Ref["Object"]
Question = AnyRef | Query["Object"]
Scope = tuple[AnyKind, str]  # a kind in a namespace


def shortened(words: str, limit: int = _LONG_MESSAGE) -> str:
    """Cuts out the middle: a wrapped error starts with what failed, and ends with why."""
    words = words.strip()
    half = (limit - len(" ... ")) // 2
    return words if len(words) <= limit else f"{words[:half]} ... {words[-half:]}"


class Explained(Face):
    """A status, a condition or a container's state."""

    reason = text("reason")
    message = text("message")

    def cause(self, limit: int = _LONG_MESSAGE) -> str:
        """Its reason and message, cut to fit in evidence."""
        return shortened(": ".join(filter(None, [self.reason, self.message])), limit)


class Condition(Explained):
    type = text("type")
    status = text("status")
    since = moment("lastTransitionTime")
    updated = moment("lastUpdateTime")
    observed_generation = number("observedGeneration")


class Owner(Face):
    api_version = text("apiVersion")
    kind = text("kind")
    name = text("name")
    uid = text("uid")

    def is_a(self, kind: AnyKind) -> bool:
        return (self.api_version.rpartition("/")[0], self.kind) == (kind.group, kind.name)


def _without_long_values(annotations: Json) -> Json:
    return {
        key: "..." if len(of_type(str, value)) > _LONG_ANNOTATION else value
        for key, value in annotations.items()
    }


class Object(Face):
    name = text("metadata.name")
    namespace = text("metadata.namespace")
    uid = text("metadata.uid")
    resource_version = text("metadata.resourceVersion")
    generation = number("metadata.generation")
    created = moment("metadata.creationTimestamp")
    deletion_time = moment("metadata.deletionTimestamp")
    is_being_deleted = flag("metadata.deletionTimestamp")
    finalizers = texts("metadata.finalizers")
    owners = parts("metadata.ownerReferences", Owner)
    labels = mapping("metadata.labels")
    # A value that can be long is read through a field of its own, which keeps it whole.
    annotations: Field[Mapping[str, Any]] = Field(
        "metadata.annotations",
        lambda value: of_type(dict, value),
        Kept(summary=_without_long_values),
    )
    has_status = has_content("status")
    conditions = parts("status.conditions", Condition)

    def __init__(self, kind: Kind[Self], json: Mapping[str, Any]) -> None:
        self._json = json
        self.kind = kind

    def __bool__(self) -> bool:
        return True

    def __repr__(self) -> str:
        return f"<{self.ref}>"

    @cached_property
    def ref(self) -> Ref[Self]:
        return self.kind.ref(self.namespace, self.name, self.uid)

    @property
    def age_order(self) -> float:
        """Sorts the oldest first."""
        return self.created.timestamp() if self.created else 0

    @property
    def list_key(self) -> str:
        """Lists come in the order of this key."""
        return f"{self.namespace}/{self.name}"

    def owner(self, kind: Kind[Other]) -> Ref[Other] | None:
        owners = (owner for owner in self.owners if owner.is_a(kind) and owner.name)
        return next((kind.ref(self.namespace, each.name, each.uid) for each in owners), None)

    def condition(self, type_: str) -> Condition:
        """The status condition of that type, or an empty one."""
        return next((each for each in self.conditions if each.type == type_), Condition({}))

    def shows(self, type_: str) -> bool:
        return self.condition(type_).status == "True"

    def has_label(self, label: str) -> bool:
        """`label` is a key to have, or `!key` to lack."""
        return not label or (label.removeprefix("!") in self.labels) != label.startswith("!")
