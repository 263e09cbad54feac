"""A stand-in for operators that elect a leader for life."""

from functions.sandbox import objects
from functions.sandbox.controllers.controller import Controller

WANTS_LOCK = "sandbox/wants-lock"


class WaitingOperators(Controller):
    """A running pod with the label takes the lock that it names, once nobody holds it."""

    kinds = ("Pod", "ConfigMap")

    def reconcile(self, namespace: str) -> None:
        for pod in self.client.list("Pod", namespace, WANTS_LOCK):
            name = pod["metadata"]["labels"][WANTS_LOCK]
            running = pod["status"]["phase"] == "Running"
            if running and not self.client.find("ConfigMap", name, namespace):
                self.client.create(objects.lock(pod, name))
