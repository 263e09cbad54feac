"""Keeps the sandbox in the state that a recording's events describe."""

import json
import re
from datetime import datetime

from pydantic import BaseModel, Field, ValidationError

from functions.sandbox.client import OLM, AdminClient, AdminError, Object, address
from functions.sandbox.loader import creatable, relink

# What the rules read. A recorded webhook, say, would make the sandbox call another host.
_KINDS = {"v1/Pod", "v1/ConfigMap", "v1/Node", "batch/v1/Job"} | {
    f"{OLM}/{kind}"
    for kind in ("CatalogSource", "ClusterServiceVersion", "InstallPlan", "Subscription")
}
_NAME = r"^[a-z0-9][a-z0-9.-]*$"
_TIME = re.compile(r'(?<=")\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ(?=")')


class NotMirrored(Exception):
    """The message says why."""


class _Metadata(BaseModel):
    name: str = Field(pattern=_NAME)
    namespace: str | None = Field(None, pattern=_NAME)
    uid: str = Field(pattern=_NAME)
    labels: dict[str, str] = {}


class _Identity(BaseModel):
    api_version: str = Field(alias="apiVersion")
    kind: str
    metadata: _Metadata


class Mirror:
    """The sandbox gives each object a new uid and creation time; the rest moves with them."""

    def __init__(self, client: AdminClient) -> None:
        self._client = client
        self._new_uids: dict[str, str] = {}
        self._recorded: dict[str, Object] = {}

    def reflect(self, obj: Object, deleted: bool) -> Object:
        """Return the object as an event from the sandbox would carry it."""
        try:
            identity = _Identity.model_validate(obj)
            if f"{identity.api_version}/{identity.kind}" not in _KINDS:
                raise NotMirrored("opmedic does not watch this kind")
            uid = identity.metadata.uid
            self._recorded[uid] = obj
            if not deleted:
                self._store(uid, obj)
            elif live := self._live(uid):
                self._client.delete(live)
        except ValidationError as error:
            field = ".".join(map(str, error.errors()[0]["loc"]))
            raise NotMirrored(f"the body has no valid {field or 'object'}") from None
        except (AttributeError, KeyError, TypeError):
            raise NotMirrored("its spec is not of its kind's shape") from None
        except AdminError as error:  # its message may quote the payload
            raise NotMirrored(f"the API server refused it with {error.code}") from None
        return relink(obj, self._new_uids)

    def _store(self, uid: str, obj: Object) -> None:
        client = self._client
        if uid in self._new_uids:
            live = self._live(uid)
            if not live:
                return  # a function has deleted it, and a later event must not bring it back
            live = self._update(live, obj)
        else:
            live = self._create(uid, obj)
        if obj.get("status"):
            status = _shifted(relink(obj, self._new_uids), live)["status"]
            client.request(
                "PUT", f"{client.path(*address(live))}/status", live | {"status": status}
            )
        if obj["metadata"].get("deletionTimestamp"):
            client.delete(live, grace=1 if obj["metadata"].get("deletionGracePeriodSeconds") else 0)

    def _live(self, uid: str) -> Object | None:
        live = self._client.find(*address(self._recorded[uid]))
        return live if live and live["metadata"]["uid"] == self._new_uids.get(uid) else None

    def _create(self, uid: str, obj: Object) -> Object:
        if namespace := obj["metadata"].get("namespace"):
            self._client.ensure_namespace(namespace)
        self._client.delete(obj)  # an earlier object of this name, whose deletion was missed
        live = self._client.create(self._writable(obj))
        self._new_uids[uid] = live["metadata"]["uid"]
        for other, earlier in self._recorded.items():  # such as a lock seen before its holder
            owned = other != uid and uid in str(earlier["metadata"].get("ownerReferences"))
            if owned and (dependent := self._live(other)):
                self._update(dependent, earlier)
        return live

    def _update(self, live: Object, obj: Object) -> Object:
        wanted = self._writable(obj)
        if obj["kind"] in {"Pod", "Job"}:  # their specs are all but immutable
            node = obj.get("spec", {}).get("nodeName")
            if node and "nodeName" not in live["spec"]:
                self._client.bind(live, node)
                live = self._client.get(*address(live))
            wanted["spec"] = live["spec"]
        wanted["metadata"]["resourceVersion"] = live["metadata"]["resourceVersion"]
        return self._client.request("PUT", self._client.path(*address(live)), wanted)

    def _writable(self, obj: Object) -> Object:
        wanted = relink(creatable(obj), self._new_uids)
        wanted["metadata"].pop("finalizers", None)  # no controller here would remove them
        return wanted


def _shifted(obj: Object, live: Object) -> Object:
    """Move its times to the new creation, or every status would look inherited."""
    try:
        created = [datetime.fromisoformat(o["metadata"]["creationTimestamp"]) for o in (obj, live)]
        offset = created[1] - created[0]
        text = _TIME.sub(
            lambda time: f"{datetime.fromisoformat(time[0]) + offset:%Y-%m-%dT%H:%M:%SZ}",
            json.dumps(obj),
        )
    except (KeyError, TypeError, ValueError, OverflowError):  # no usable times to go by
        return obj
    return dict(json.loads(text))
