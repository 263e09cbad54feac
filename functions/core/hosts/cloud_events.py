"""CloudEvents in and out. No message here quotes a payload, which can hold secrets."""

import re
from collections.abc import Collection, Mapping
from typing import Any

import msgspec
from cloudevents.conversion import to_binary
from cloudevents.exceptions import GenericException
from cloudevents.http import CloudEvent, from_http

from functions.core.model.fields import Fields
from functions.core.model.findings import Finding
from functions.core.model.function import Change
from functions.core.model.objects import AnyKind, Object

PING = "dev.knative.sources.ping"
REPAIRED = "opmedic.repaired"
_CHANGE = re.compile(r"dev\.knative\.apiserver\.(resource|ref)\.(add|update|delete)")


class Malformed(Exception):
    pass


class Tick:
    pass


def parse(
    headers: Mapping[str, str], body: bytes, kinds: Collection[AnyKind]
) -> Tick | Change[Object] | None:
    """None for an event of another type, or about none of these kinds."""
    event = envelope(headers, body)
    if event["type"] == PING:
        return Tick()
    change = _CHANGE.fullmatch(str(event["type"]))
    if not change:
        return None
    data = data_of(event)
    fields = Fields(data)
    identity = [fields.text(key) or event.get(key.lower()) for key in ("apiVersion", "kind")]
    if not identity[1]:
        raise Malformed("the event's data has no kind")
    kind = next((each for each in kinds if [each.api_version, each.name] == identity), None)
    if not kind:
        return None
    is_whole = change[1] == "resource"
    names = Fields(fields.mapping("metadata")) if is_whole else fields
    ref = kind.ref(names.text("namespace"), names.text("name"))
    if not ref.is_valid:
        raise Malformed(f"the event's data has no valid namespace and name of a {kind.name}")
    return Change(ref, change[2] == "delete", kind.parse(data) if is_whole else None)


def reply(function: str, repairs: list[Finding]) -> tuple[dict[str, str], bytes]:
    # No `kind` attribute: replies re-enter the broker, whose Triggers filter on it.
    attributes = {
        "type": REPAIRED,
        "source": f"/opmedic/{function}",
        "datacontenttype": "application/json",
    }
    return to_binary(CloudEvent(attributes, {"repairs": [each.summary() for each in repairs]}))


def data_of(event: CloudEvent) -> dict[str, Any]:
    data = _json(event.data or b"", "the event's data")
    if not isinstance(data, dict):
        raise Malformed("the event's data is not a JSON object")
    return data


def envelope(headers: Mapping[str, str], body: bytes) -> CloudEvent:
    if "cloudevents-batch" in headers.get("Content-Type", ""):
        raise Malformed("a batch of events is not accepted; send one event in each request")
    try:
        return from_http(headers, body, lambda data: data)
    except (GenericException, ValueError, TypeError, AttributeError, RecursionError):
        pass  # the library's message would quote the body
    if "Ce-Specversion" not in headers and body:
        document = _json(body, "no CloudEvent: there is no Ce-Specversion header, and the body")
        if not isinstance(document, dict):
            shape = "a batch" if isinstance(document, list) else "a JSON scalar"
            raise Malformed(f"no CloudEvent: the body is {shape}; send one event in each request")
    raise Malformed("no CloudEvent: it needs specversion 1.0, an id, a source and a type")


def _json(text: str | bytes, what: str) -> Any:
    try:
        return msgspec.json.decode(text)
    except RecursionError:
        raise Malformed(f"{what} is nested too deeply") from None
    except (msgspec.DecodeError, ValueError, TypeError):
        raise Malformed(f"{what} is not valid JSON; it may have been cut off") from None
