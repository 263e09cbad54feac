"""What `opmedic collect` saves of an object: its kept fields, less whatever may be secret."""

import json
import re
from typing import Any

from functions.core.model.face import FREE_TEXT, Json, Kept, json_of
from functions.core.model.fields import parse_json
from functions.core.model.marks import shareable_value
from functions.core.model.masking import masked
from functions.core.model.objects import Object
from functions.core.resources.catalogs import CATALOG_SOURCE, LAST_APPLIED

# No face is meant to keep these. They go even if one keeps the whole of something around them.
_NEVER_SAVED = frozenset({"args", "command", "manifest"})
# Their keys are the user's, and may be any of those words.
_LABEL_MAPS = frozenset({"labels", "matchLabels", "nodeSelector", "selector"})
# opmedic's own, which no diagnosis of files reads. Older releases put whole messages there.
_RECORD = "opmedic/record"
# A caBundle is public, unless a key was pasted with it. PRIVATE in base64, at each alignment.
_PRIVATE_KEY = re.compile("UFJJVkFU|UklWQVRF|SVZBVEUg")


def shareable(obj: Object, with_messages: bool) -> Json:
    left_out = _NEVER_SAVED if with_messages else _NEVER_SAVED | {"message"}
    saved: Json = _cleaned(dict(json_of(obj)), obj.kind.face.kept(), left_out)
    annotations = saved.get("metadata", {}).get("annotations") or {}
    if _RECORD in annotations:
        annotations[_RECORD] = ""
    if applied := annotations.get(LAST_APPLIED):
        # It is a copy of the whole object. Rules ask it only who has set a catalog's placement.
        placement = {"grpcPodConfig": parse_json(applied).at("spec", "grpcPodConfig")}
        is_read = obj.kind == CATALOG_SOURCE and placement["grpcPodConfig"]
        annotations[LAST_APPLIED] = json.dumps({"spec": placement}) if is_read else ""
    return saved


def _cleaned(value: Any, kept: Kept, left_out: frozenset[str]) -> Any:
    if isinstance(value, list):
        return [_cleaned(item, kept, left_out) for item in value]
    if not isinstance(value, dict):
        return value
    cleaned: Json = {}
    for key, child in value.items():
        declared = kept.children.get(key, Kept())
        if key == "annotations" and isinstance(child, dict):
            cleaned[key] = _annotations(child, declared)
        elif key == "env" and isinstance(child, list):
            cleaned[key] = [{"name": each.get("name")} for each in child if isinstance(each, dict)]
        elif key == "caBundle" and _PRIVATE_KEY.search(str(child)):
            cleaned[key] = "omitted"
        elif key in _LABEL_MAPS:
            cleaned[key] = child
        elif key not in left_out:
            is_free = key in FREE_TEXT and isinstance(child, str)
            cleaned[key] = masked(child) if is_free else _cleaned(child, declared, left_out)
    return cleaned


def _annotations(annotations: Json, declared: Kept) -> Json:
    """The keys tell a lock from a ConfigMap, and an opt-out may be off or have an end."""
    return {
        key: value if key in declared.children else shareable_value(key, str(value))
        for key, value in annotations.items()
    }
