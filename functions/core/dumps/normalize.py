"""Turns a saved object into what the API server would give, and refuses an impossible one."""

import json
from typing import Any

from functions.core.dumps.limits import BadContent
from functions.core.model.objects import NAMESPACE_NAME, AnyKind

Raw = dict[str, Any]

# Events are served in a second group too, with other names for the same fields.
EVENTS_GROUP = "events.k8s.io"
_CORE_EVENT_FIELDS = {
    "regarding": "involvedObject",
    "note": "message",
    "reportingController": "reportingComponent",
    "deprecatedSource": "source",
    "deprecatedCount": "count",
    "deprecatedFirstTimestamp": "firstTimestamp",
    "deprecatedLastTimestamp": "lastTimestamp",
}


def normalize(raw: Raw, kind: AnyKind, line: int) -> Raw:
    """Never changes `raw`: a YAML alias may share any part of it with another object."""
    obj = raw | {"metadata": _metadata(raw["metadata"], kind, line)}
    if str(obj.get("apiVersion")).startswith(f"{EVENTS_GROUP}/"):
        obj = {_CORE_EVENT_FIELDS.get(key, key): value for key, value in obj.items()}
    for part in ("spec", "status", "data", "binaryData"):
        _mapping(obj, part, kind, line)
    if isinstance(conditions := (obj.get("status") or {}).get("conditions"), list):
        obj["status"] = obj["status"] | {"conditions": [_condition(each) for each in conditions]}
    return obj


def _metadata(raw: Raw, kind: AnyKind, line: int) -> Raw:
    metadata = {key: value for key, value in raw.items() if value is not None}
    for key in metadata.keys() & {"name", "namespace", "uid", "resourceVersion"}:
        metadata[key] = _text(metadata[key])
    # It would look gone from its real namespace.
    if (namespace := metadata.get("namespace")) and not NAMESPACE_NAME.fullmatch(namespace):
        raise BadContent(
            f"this {kind.name} is in {namespace[:80]!r}, which is not a valid namespace name", line
        )
    if labels := _mapping(raw, "labels", kind, line):
        metadata["labels"] = {key: _text(value) for key, value in labels.items()}
    if annotations := _mapping(raw, "annotations", kind, line):
        metadata["annotations"] = {key: _text(value) for key, value in annotations.items()}
    return metadata


def _mapping(parent: Raw, key: str, kind: AnyKind, line: int) -> Raw:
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
