"""CloudEvents as Knative's ApiServerSource and PingSource send them."""

import json
import uuid
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Literal

from functions.sandbox.client import Object

Mode = Literal["Resource", "Reference"]
PING = "dev.knative.sources.ping"
_REQUIRED = ("specversion", "id", "source", "type")


@dataclass(frozen=True)
class EventRequest:
    """An event as the HTTP request that carries it."""

    headers: dict[str, str]
    body: bytes = field(default=b"", repr=False)

    @property
    def attributes(self) -> dict[str, str]:
        """The context attributes of an event in binary mode."""
        lowered = {name.lower(): value for name, value in self.headers.items()}
        return {name[3:]: value for name, value in lowered.items() if name.startswith("ce-")}

    def with_attributes(self, attributes: Mapping[str, str]) -> "EventRequest":
        others = {name: v for name, v in self.headers.items() if name[:3].lower() != "ce-"}
        return EventRequest(others | _as_headers({**self.attributes, **attributes}), self.body)

    def binary(self) -> "EventRequest":
        """The same event in binary mode, and no other header. ValueError if it is no event."""
        media = {name.lower(): v for name, v in self.headers.items()}.get("content-type", "")
        attributes, body = self.attributes, self.body
        if media.startswith("application/cloudevents+json"):
            envelope = json.loads(body)
            if not isinstance(envelope, dict):
                raise ValueError("no CloudEvent, as its body is not a JSON object")
            body = json.dumps(envelope.pop("data")).encode() if "data" in envelope else b""
            media = str(envelope.pop("datacontenttype", "application/json"))
            attributes = {name: str(value) for name, value in envelope.items() if value is not None}
        if missing := [name for name in _REQUIRED if not attributes.get(name)]:
            raise ValueError(f"no CloudEvent, as it lacks {', '.join(missing)}")
        return EventRequest(
            _as_headers(attributes) | ({"Content-Type": media} if media else {}), body
        )

    def structured(self) -> "EventRequest":
        envelope: Object = dict(self.attributes)
        if self.body:
            envelope |= {"datacontenttype": "application/json", "data": json.loads(self.body)}
        headers = {"Content-Type": "application/cloudevents+json"}
        return EventRequest(headers, json.dumps(envelope).encode())


def object_event(
    obj: Object,
    action: str = "update",
    mode: Mode = "Resource",
    structured: bool = False,
    **overrides: str,
) -> EventRequest:
    """The event for an object's `add`, `update` or `delete`. Overrides replace attributes."""
    kind, api_version, name = obj["kind"], obj["apiVersion"], obj["metadata"]["name"]
    namespace = obj["metadata"].get("namespace", "")
    reference = {"kind": kind, "namespace": namespace, "name": name, "apiVersion": api_version}
    attributes = {
        "type": f"dev.knative.apiserver.{'resource' if mode == 'Resource' else 'ref'}.{action}",
        "source": "https://kubernetes.default.svc",
        "subject": f"/apis/{api_version}/namespaces/{namespace}/{kind.lower()}s/{name}",
        **{key.lower(): value for key, value in reference.items()},
    }
    headers = {**_headers(attributes | overrides), "Content-Type": "application/json"}
    event = EventRequest(headers, json.dumps(obj if mode == "Resource" else reference).encode())
    return event.structured() if structured else event


def ping(structured: bool = False, **overrides: str) -> EventRequest:
    """A PingSource's tick, which has no body."""
    source = "/apis/v1/namespaces/opmedic/pingsources/sweep"
    event = EventRequest(_headers({"type": PING, "source": source} | overrides))
    return event.structured() if structured else event


def _headers(attributes: dict[str, str]) -> dict[str, str]:
    now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
    return _as_headers({"specversion": "1.0", "id": str(uuid.uuid4()), "time": now} | attributes)


def _as_headers(attributes: Mapping[str, str]) -> dict[str, str]:
    return {f"Ce-{name.capitalize()}": value for name, value in attributes.items()}
