"""ApiServerSource and PingSource."""

import contextlib
from collections.abc import Iterator
from functools import partial

from functions.sandbox.client import AdminClient, Object
from functions.sandbox.events import Mode, object_event, ping
from functions.sandbox.knative.broker import Broker, Delivery
from functions.sandbox.knative.routing import KnativeSource, Routing
from functions.sandbox.watching import watching

_ACTIONS = {"ADDED": "add", "MODIFIED": "update", "DELETED": "delete"}


@contextlib.contextmanager
def listening(
    client: AdminClient, routing: Routing, broker: Broker, mode: Mode | None = None
) -> Iterator[None]:
    """Run the ApiServerSources. Like the real ones, they say nothing of earlier changes."""

    def send(source: KnativeSource, change: str, obj: Object) -> None:
        event = object_event(obj, _ACTIONS[change], mode or source.mode)
        broker.publish(event.with_attributes(source.extensions))

    with contextlib.ExitStack() as stack:
        for source in routing.sources:
            kind, handle = f"{source.api_version}/{source.kind}", partial(send, source)
            if client.serves(kind):
                namespace = source.namespace if _is_namespaced(client, source) else None
                watch = watching(client, kind, handle, namespace, source.selector)
                stack.enter_context(watch)
        yield


def _is_namespaced(client: AdminClient, source: KnativeSource) -> bool:
    api = client.path(f"{source.api_version}/{source.kind}").rpartition("/")[0]
    resources = client.request("GET", api)["resources"]
    return any(each["namespaced"] for each in resources if each["kind"] == source.kind)


def tick(routing: Routing, broker: Broker) -> list[Delivery]:
    """Fire each PingSource now, whatever its schedule."""
    ticks = [ping().with_attributes(attributes) for attributes in routing.pings]
    return [delivery for event in ticks for delivery in broker.publish(event)]
