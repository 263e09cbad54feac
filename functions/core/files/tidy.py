"""Makes a saved object what the rules expect, without the bulk that none of them reads."""

import json
from typing import Any

from functions.core.files.limits import BadContent
from functions.core.kinds import CATALOG_SOURCE, CSV, DEPLOYMENT, INSTALL_PLAN, NODE, POD
from functions.core.model import Kind
from functions.core.settings import NAMESPACE_NAME

Raw = dict[str, Any]

_POD_BULK = ("volumes", "securityContext", "imagePullSecrets")
_CONTAINER_BULK = (
    *("args", "command", "env", "envFrom", "lifecycle", "ports", "resources", "securityContext"),
    *("livenessProbe", "readinessProbe", "startupProbe", "volumeMounts"),
)
_POD_SPEC = (
    *_POD_BULK,
    *(f"{part}.{key}" for part in ("containers", "initContainers") for key in _CONTAINER_BULK),
)
_BULK = {
    POD: (
        *(f"spec.{path}" for path in _POD_SPEC),
        *(f"status.containerStatuses.{key}" for key in ("resources", "user", "volumeMounts")),
    ),
    DEPLOYMENT: tuple(f"spec.template.spec.{path}" for path in _POD_SPEC),
    NODE: ("status.images",),
    INSTALL_PLAN: ("status.plan",),
    CSV: ("spec", "status.conditions", "status.requirementStatus"),
}
_BULK_PATHS = {kind: [path.split(".") for path in paths] for kind, paths in _BULK.items()}

_LONG_ANNOTATION = 256
_ANNOTATIONS_READ = ("opmedic/", "operatorframework.io/properties")


def tidy(raw: Raw, kind: Kind, line: int) -> Raw:
    """Never changes `raw`: a YAML alias may share any part of it with another object."""
    obj = raw | {"metadata": _metadata(raw["metadata"], kind, line)}
    for part in ("spec", "status", "data", "binaryData"):
        _mapping(obj, part, kind, line)
    for path in _BULK_PATHS.get(kind, ()):
        obj = _without(obj, path)
    for part in ("data", "binaryData"):
        if obj.get(part):  # only whether there is any matters
            obj[part] = dict.fromkeys(obj[part], "")
    if isinstance(conditions := (obj.get("status") or {}).get("conditions"), list):
        obj["status"] = obj["status"] | {"conditions": [_condition(each) for each in conditions]}
    return obj


def _metadata(raw: Raw, kind: Kind, line: int) -> Raw:
    metadata = {key: value for key, value in raw.items() if value is not None}
    for key in metadata.keys() & {"name", "namespace", "uid", "resourceVersion"}:
        metadata[key] = _text(metadata[key])
    # It would look gone from its real namespace.
    if (namespace := metadata.get("namespace")) and not NAMESPACE_NAME.fullmatch(namespace):
        raise BadContent(f"this {kind.name} is in {namespace[:80]!r}, no namespace name", line)
    if labels := _mapping(raw, "labels", kind, line):
        metadata["labels"] = {key: _text(value) for key, value in labels.items()}
    if annotations := _mapping(raw, "annotations", kind, line):
        metadata["annotations"] = {key: _text(value) for key, value in annotations.items()}
    if kind != CATALOG_SOURCE:  # there both tell whose placement it is
        metadata.pop("managedFields", None)
        for key, text in metadata.get("annotations", {}).items():
            if len(text) > _LONG_ANNOTATION and not key.startswith(_ANNOTATIONS_READ):
                metadata["annotations"][key] = "..."
    return metadata


def _mapping(parent: Raw, key: str, kind: Kind, line: int) -> Raw:
    value = parent.get(key)
    if not isinstance(value, dict | None):
        raise BadContent(f"the `{key}` of this {kind.name} is not a mapping", line)
    return value or {}


def _text(value: Any) -> str:
    """What stood there before YAML took an unquoted `true` or `123` for something else."""
    return value if isinstance(value, str) else "" if value is None else json.dumps(value)


def _condition(condition: Any) -> Any:
    if isinstance(condition, dict) and isinstance(condition.get("status"), bool):
        return condition | {"status": str(condition["status"])}
    return condition


def _without(value: Any, path: list[str]) -> Any:
    if isinstance(value, list):
        return [_without(each, path) for each in value]
    if not isinstance(value, dict) or path[0] not in value:
        return value
    if len(path) == 1:
        return {key: each for key, each in value.items() if key != path[0]}
    return value | {path[0]: _without(value[path[0]], path[1:])}
