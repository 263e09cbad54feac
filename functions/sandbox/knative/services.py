"""The Knative Services, as local processes with the rights that the manifests give them."""

import contextlib
from collections.abc import Iterable, Iterator, Mapping

from functions.sandbox.client import AdminClient, Object
from functions.sandbox.control_plane import ControlPlane
from functions.sandbox.function_process import FunctionProcess
from functions.sandbox.knative.routing import Routing


def apply_served(client: AdminClient, manifests: Iterable[Object]) -> None:
    """This leaves out Knative's own kinds, and the admission policies on an old server."""
    for obj in manifests:
        if client.serves(f"{obj['apiVersion']}/{obj['kind']}"):
            client.apply(obj, manager="sandbox")


@contextlib.contextmanager
def serving(
    plane: ControlPlane, routing: Routing, env: Mapping[str, str] | None = None
) -> Iterator[dict[str, FunctionProcess]]:
    """Apply the accounts, roles and admission policies, and start each Service's function."""
    apply_served(plane.client, routing.manifests)
    with contextlib.ExitStack() as stack:
        processes = {}
        for service in routing.services:
            kubeconfig = plane.kubeconfig_for(service.namespace, service.account)
            # A pod learns its namespace from its account's token.
            settings = {"OPMEDIC_NAMESPACE": service.namespace, **(env or {})}
            process = FunctionProcess(service.target, kubeconfig, settings, service.source)
            process.spawn()
            stack.callback(process.close)
            processes[service.target] = process
        for process in processes.values():
            process.wait_ready()
        yield processes
