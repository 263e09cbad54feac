"""Puts a saved cluster state into the API server."""

import json
import re
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from graphlib import TopologicalSorter

from functions.sandbox.client import AdminClient, Object, address
from functions.sandbox.waiting import wait_until

_SET_BY_THE_SERVER = {
    "creationTimestamp",
    "deletionGracePeriodSeconds",
    "deletionTimestamp",
    "generation",
    "managedFields",
    "resourceVersion",
    "uid",
}
_UID_FIELD = re.compile(r'("uu?id": ")([^"]*)')


def load(client: AdminClient, objects: Iterable[Object]) -> list[Object]:
    """Create the objects and return them as stored, in the same order.

    Each gets a new uid and creationTimestamp. References among them follow the new uids.
    """
    saved = list(objects)
    new_uids: dict[str, str] = {}
    stored: dict[int, Object] = {}

    for index in _owners_first(saved):
        metadata = saved[index]["metadata"]
        if namespace := metadata.get("namespace"):
            client.ensure_namespace(namespace)
        stored[index] = client.create(relink(creatable(saved[index]), new_uids))
        if "uid" in metadata:
            new_uids[metadata["uid"]] = stored[index]["metadata"]["uid"]

    # Statuses come last: they point at objects in any direction.
    for index, obj in enumerate(saved):
        if obj.get("status"):
            stored[index] = client.patch_status(stored[index], relink(obj["status"], new_uids))
        if "deletionTimestamp" in obj["metadata"]:
            stored[index] = _leave_terminating(client, stored[index])
    return [stored[index] for index in range(len(saved))]


def relink(part: Object, new_uids: Mapping[str, str]) -> Object:
    text = _UID_FIELD.sub(lambda m: m[1] + new_uids.get(m[2], m[2]), json.dumps(part))
    return dict(json.loads(text))


def _owners_first(objects: list[Object]) -> list[int]:
    by_uid = {obj["metadata"].get("uid"): index for index, obj in enumerate(objects)}
    namespaces = [index for index, obj in enumerate(objects) if obj["kind"] == "Namespace"]
    order: TopologicalSorter[int] = TopologicalSorter()
    for index, obj in enumerate(objects):
        owners = [owner["uid"] for owner in obj["metadata"].get("ownerReferences", [])]
        order.add(index, *(by_uid[uid] for uid in owners if uid in by_uid))
        if "namespace" in obj["metadata"]:
            order.add(index, *namespaces)
    return list(order.static_order())


def creatable(obj: Object) -> Object:
    """Without its status, and whatever else the server sets."""
    metadata = {key: v for key, v in obj["metadata"].items() if key not in _SET_BY_THE_SERVER}
    obj = {**obj, "metadata": metadata, "status": None}
    if obj["kind"] == "Job":  # the server derives the selector and its labels from the new uid
        template = {"spec": obj["spec"]["template"]["spec"]}
        obj["spec"] = {**obj["spec"], "selector": None, "template": template}
    return obj


def _leave_terminating(client: AdminClient, obj: Object) -> Object:
    client.delete(obj, grace=1)
    terminating = client.get(*address(obj))
    deadline = datetime.fromisoformat(terminating["metadata"]["deletionTimestamp"])
    wait_until(lambda: datetime.now(UTC) > deadline, "the deletionTimestamp to pass")
    return terminating
