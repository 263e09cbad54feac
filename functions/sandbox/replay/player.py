"""Plays recorded events, to a running function or through the sandbox."""

import contextlib
import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

from functions.sandbox.client import Object
from functions.sandbox.events import EventRequest
from functions.sandbox.knative.broker import Broker, Delivery
from functions.sandbox.knative.routing import KnativeTrigger, Routing
from functions.sandbox.replay.mirror import Mirror, NotMirrored
from functions.sandbox.replay.recording import Recorded

_WATCHED = "dev.knative.apiserver."


@dataclass(frozen=True)
class Played:
    deliveries: list[Delivery]
    held_back: dict[str, list[Object]] = field(default_factory=dict)  # log lines, by function
    not_mirrored: str = ""


Player = Callable[[Recorded], Played]


def url_player(url: str) -> Player:
    trigger = KnativeTrigger("replay", target="function", attributes={})
    broker = Broker([trigger], {trigger.target: url})
    return lambda recorded: Played([broker.deliver(recorded.as_sent, trigger)])


@contextlib.contextmanager
def sandbox_player() -> Iterator[Player]:
    # Imported here, because --url works without the sandbox's extra.
    from functions.sandbox.control_plane import ControlPlane
    from functions.sandbox.knative.services import serving

    routing = Routing.read()
    with ControlPlane(audit=False) as plane, serving(plane, routing) as functions:
        broker = Broker(routing.triggers, {target: f.url for target, f in functions.items()})
        mirror = Mirror(plane.client)

        def play(recorded: Recorded) -> Played:
            event, labels, not_mirrored = recorded.event, None, ""
            event_type = event.attributes["type"]
            if event_type.startswith(f"{_WATCHED}resource."):
                try:
                    obj = mirror.reflect(
                        json.loads(event.body or "{}"), event_type.endswith("delete")
                    )
                    event = replace(event, body=json.dumps(obj).encode())
                    labels = obj["metadata"].get("labels", {})
                except NotMirrored as error:
                    not_mirrored = str(error)
            for process in functions.values():
                process.clear_log()
            copies = as_sources_send(routing, event, labels)
            deliveries = [delivery for copy in copies for delivery in broker.publish(copy)]
            held_back = {
                target: [line for line in process.outcomes() if line["outcome"] != "repaired"]
                for target, process in functions.items()
            }
            return Played(deliveries, held_back, not_mirrored)

        yield play


def as_sources_send(
    routing: Routing, event: EventRequest, labels: dict[str, str] | None
) -> list[EventRequest]:
    """A copy for each source that would have sent it, with that source's ceOverrides.

    Where the labels are unknown, as in a Reference event, every selector is taken to match.
    """
    attributes = event.attributes
    kind = attributes.get("apiversion"), attributes.get("kind")
    sources = [source for source in routing.sources if (source.api_version, source.kind) == kind]
    already_marked = any(
        s.extensions and s.extensions.items() <= attributes.items() for s in sources
    )
    if already_marked or not sources:
        return [event]
    return [
        event.with_attributes(source.extensions)
        for source in sources
        if labels is None or source.selects(labels)
    ]
