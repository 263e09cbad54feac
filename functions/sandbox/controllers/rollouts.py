"""A stand-in for a Deployment's rollout, and for an operator that needs more memory."""

from functions.sandbox import objects
from functions.sandbox.client import AdminClient, Object
from functions.sandbox.controllers.controller import Controller
from functions.sandbox.operator import deployment_status


class Rollouts(Controller):
    """A Deployment that was changed gets a pod that runs, and its CSV is Succeeded again."""

    kinds = ("Deployment",)

    def reconcile(self, namespace: str) -> None:
        for deployment in self.client.list("Deployment", namespace):
            metadata = deployment["metadata"]
            if metadata["generation"] > deployment["status"].get("observedGeneration", 1):
                self._roll_out(deployment)

    def _roll_out(self, deployment: Object) -> None:
        client, metadata = self.client, deployment["metadata"]
        labels = deployment["spec"]["selector"]["matchLabels"]
        selector = ",".join(map("=".join, labels.items()))
        for pod in client.list("Pod", metadata["namespace"], selector):
            client.patch_status(pod, objects.pod_status())
        if owner := metadata.get("labels", {}).get("olm.owner"):
            csv = client.get("ClusterServiceVersion", owner, metadata["namespace"])
            client.patch_status(csv, {"phase": "Succeeded", "reason": "InstallSucceeded"})
        observed = {"observedGeneration": metadata["generation"]}
        client.patch_status(deployment, deployment_status() | observed)


def run_out_of_memory(client: AdminClient, csv: Object, deployment: Object, pod: Object) -> None:
    (container,) = objects.pod_status()["containerStatuses"]
    container |= {
        "ready": False,
        "restartCount": 5,
        "state": {"waiting": {"reason": "CrashLoopBackOff"}},
        "lastState": {"terminated": {"reason": "OOMKilled", "exitCode": 137}},
    }
    not_ready = [objects.condition("Ready", "False")]
    client.patch_status(pod, {"conditions": not_ready, "containerStatuses": [container]})
    client.patch_status(deployment, deployment_status(available=0))
    waiting = {"reason": "InstallWaiting", "lastTransitionTime": objects.now()}
    client.patch_status(csv, {"phase": "Installing", **waiting})
