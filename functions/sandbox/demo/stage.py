"""Everything that runs during the demo."""

import contextlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import yaml

from functions.sandbox import objects
from functions.sandbox.audit import Request
from functions.sandbox.client import AdminClient, Object
from functions.sandbox.control_plane import ControlPlane
from functions.sandbox.controllers.kubelet import Kubelet
from functions.sandbox.controllers.leader import WaitingOperators
from functions.sandbox.controllers.olm import Olm
from functions.sandbox.events import EventRequest
from functions.sandbox.function_process import FunctionProcess
from functions.sandbox.knative.broker import Broker
from functions.sandbox.knative.routing import Routing
from functions.sandbox.knative.services import serving
from functions.sandbox.knative.sources import listening
from functions.sandbox.receiver import Listener, Receiver

INFRA = {"node-role.kubernetes.io/infra": ""}
FULL_NODE = "worker-2"


def on_node(name: str) -> dict[str, str]:
    return {"kubernetes.io/hostname": name}


@dataclass(frozen=True)
class DemoCluster:
    plane: ControlPlane
    routing: Routing
    functions: Mapping[str, FunctionProcess]
    broker: Broker
    olm: Olm
    kubelet: Kubelet

    @property
    def client(self) -> AdminClient:
        return self.plane.client

    def listening(self) -> contextlib.AbstractContextManager[None]:
        return listening(self.client, self.routing, self.broker)

    @contextlib.contextmanager
    def chat(self) -> Iterator[Receiver]:
        """Give notify a URL. It is then told of what is still open."""
        with Receiver() as receiver:
            _url_file(self.plane).write_text(receiver.apprise_url)
            yield receiver

    def writes(self) -> list[Request]:
        """What the functions changed, by the API server's audit log, less their bookkeeping."""
        return [
            request
            for request in self.plane.requests()
            if request.user.startswith("system:serviceaccount:")
            and request.is_write
            and request.code < 300
            and "dryRun" not in request.query
            and request.resource not in {"leases", "events"}
        ]

    def outcomes(self, namespace: str) -> list[Object]:
        logged = [record for process in self.functions.values() for record in process.outcomes()]
        return [record for record in logged if record["namespace"] == namespace]


@contextlib.contextmanager
def staged(plane: ControlPlane, routing: Routing) -> Iterator[DemoCluster]:
    client = plane.client
    add_nodes(client)

    def take_announcement(event: EventRequest) -> int:
        broker.publish(event)
        return 202

    with (
        Listener(take_announcement) as ingress,
        serving(plane, routing, write_policy(plane) | _announcing(plane, ingress)) as functions,
        Olm(client) as olm,
        Kubelet(client) as kubelet,
        WaitingOperators(client),
    ):
        urls = {target: process.url for target, process in functions.items()}
        broker = Broker(routing.triggers, urls)
        yield DemoCluster(plane, routing, functions, broker, olm, kubelet)


def _announcing(plane: ControlPlane, ingress: Listener) -> dict[str, str]:
    return {
        "OPMEDIC_SINK": f"http://{ingress.address}/",
        "OPMEDIC_NOTIFY_FILE": str(_url_file(plane)),
        "OPMEDIC_CLUSTER_NAME": "demo",
    }


def _url_file(plane: ControlPlane) -> Path:
    return plane.folder / "notify-urls"


def write_policy(plane: ControlPlane) -> dict[str, str]:
    """Write the placement policy, and return the setting that names it."""
    policy = plane.folder / "placement.yaml"
    policy.write_text(yaml.safe_dump({"nodeSelector": INFRA}))
    return {"OPMEDIC_PLACEMENT_FILE": str(policy)}


def add_nodes(client: AdminClient) -> None:
    full = {"conditions": [objects.condition("Ready"), objects.condition("DiskPressure")]}
    client.create(objects.node(metadata={"labels": on_node(objects.NODE)}))
    client.create(objects.node(FULL_NODE, metadata={"labels": on_node(FULL_NODE)}, status=full))
    # Named to sort last, so that only a nodeSelector brings a pod here.
    client.create(objects.node("worker-infra", metadata={"labels": INFRA}))
