"""What a file's path says about it, in the folders that the collecting tools write."""

import enum
import re
from collections.abc import Collection
from dataclasses import dataclass

from functions.core.model.objects import AnyKind

YAML_SUFFIXES = (".yaml", ".yml")
EVERY_NAMESPACE = "*"


class Tool(enum.Enum):
    INSPECT = enum.auto()  # `oc adm inspect`, whose tree a must-gather and `opmedic collect` share
    SUPPORT_BUNDLE = enum.auto()  # troubleshoot.sh
    INSIGHTS = enum.auto()  # OpenShift's Insights operator


@dataclass(frozen=True)
class DumpPlace:
    """Where a tool keeps objects."""

    tool: Tool
    root: str
    kind: AnyKind | None  # None if no rule reads it
    namespace: str
    name: str  # of the file's one object; empty for a list
    resource: str = ""  # such as widgets.example.com, where the path has a group


_CANDIDATE = re.compile(r"(\.(ya?ml|json|txt|out)|/[^./]+)$", re.IGNORECASE)
_PACKED = re.compile(r"\.(zip|tar|t[gx]z|tbz2?|(tar|ya?ml|json)\.(gz|bz2|xz))$", re.IGNORECASE)
# A container's log, or the ._NAME that macOS packs beside each file
_NO_DUMP = re.compile(r"/(logs\.txt|\._[^/]*)$")

_NAMESPACE, _NAME = r"(?P<namespace>[^/.]+)", r"(?P<name>[^/]+)"
_PLACES = [
    (tool, re.compile(f"/{pattern}$"), type_)
    for tool, pattern, type_ in (
        (
            Tool.INSPECT,
            rf"(namespaces/{_NAMESPACE}|(?P<all>all-namespaces)|cluster-scoped-resources)"
            r"/(?P<group>core|apps|autoscaling|batch|policy|[^/]+\.[^/]+)"
            rf"/(?P<type>[a-z0-9]+)(/{_NAME})?\.(yaml|json)",
            "",
        ),
        (Tool.INSPECT, rf"namespaces/{_NAMESPACE}/pods/{_NAME}/(?P=name)\.(yaml|json)", "pods"),
        (Tool.INSPECT, rf"namespaces/{_NAME}/(?P=name)\.yaml", "namespaces"),
        (
            Tool.SUPPORT_BUNDLE,
            r"cluster-resources/custom-resources/(?P<type>[a-z0-9]+)\.(?P<group>[^/]+)"
            rf"(/{_NAMESPACE})?\.(yaml|json)",
            "",
        ),
        (Tool.SUPPORT_BUNDLE, rf"cluster-resources/(?P<type>[a-z-]+)(/{_NAMESPACE})?\.json", ""),
        (Tool.INSIGHTS, rf"config/(pod|running_containers)/{_NAMESPACE}/{_NAME}\.json", "pods"),
        (Tool.INSIGHTS, rf"config/crd/{_NAME}\.json", "customresourcedefinitions"),
        (
            Tool.INSIGHTS,
            rf"config/(?P<type>node|subscriptions|[a-z]+webhookconfigurations)/{_NAME}\.json",
            "",
        ),
    )
]


def place_of(path: str, kinds: Collection[AnyKind]) -> DumpPlace | None:
    for tool, pattern, type_ in _PLACES:
        if not (found := pattern.search(path)):
            continue
        parts = {key: value for key, value in found.groupdict().items() if value}
        kind = _kind_called(parts.get("type", type_), parts.get("group"), kinds)
        if kind or "group" in parts:  # with neither, the folders may be a user's own
            namespace = EVERY_NAMESPACE if "all" in parts else parts.get("namespace", "")
            resource = f"{parts['type']}.{parts['group']}" if "." in parts.get("group", "") else ""
            root = path[: found.start() + 1]
            return DumpPlace(tool, root, kind, namespace, parts.get("name", ""), resource)
    return None


def _kind_called(word: str, group: str | None, kinds: Collection[AnyKind]) -> AnyKind | None:
    """A support bundle writes `network-policy` and `custom-resource-definitions`."""
    word = word.replace("-", "")
    group = "" if group in ("core", "events.k8s.io") else group
    named = (kind for kind in kinds if word in (kind.plural, kind.name.lower()))
    return next((kind for kind in named if group in (None, kind.group)), None)


def is_clutter(path: str) -> bool:
    return bool(_NO_DUMP.search(path))


def is_packed(path: str) -> bool:
    return bool(_PACKED.search(path))


def may_hold_objects(path: str) -> bool:
    return bool(_CANDIDATE.search(path))


def namespace_listed(path: str, kind: AnyKind) -> str:
    """The namespace that an empty list outside a tool's tree is about. Only its path can tell."""
    # NAMESPACE/pods.json from `kubectl cluster-info dump`; NAMESPACE.pods.json from list_file
    found = re.search(rf"/([^/.]+)[/.]{kind.plural}\.(json|yaml)$", path)
    return found[1] if found else ""


def list_file(kind: AnyKind, namespace: str) -> str:
    """A file name under which even an empty list shows what was collected."""
    return f"{namespace}.{kind.plural}.json" if namespace else f"{kind.plural}.json"


def list_path(kind: AnyKind, namespace: str) -> str:
    """Where `opmedic collect` puts a list: of every namespace, if given none."""
    scope = f"namespaces/{namespace}" if namespace else "all-namespaces"
    scope = scope if kind.namespaced else "cluster-scoped-resources"
    return f"{scope}/{kind.group or 'core'}/{kind.plural}.json"
