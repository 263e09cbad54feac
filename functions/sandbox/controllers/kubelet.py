"""A stand-in for the scheduler, the kubelets and the Job controller. No container runs."""

from functions.sandbox import objects
from functions.sandbox.client import AdminClient, Object
from functions.sandbox.controllers.controller import Controller


class Kubelet(Controller):
    """Pods go to the first node that their nodeSelector allows; under DiskPressure it evicts."""

    kinds = ("Pod", "Job")

    def __init__(self, client: AdminClient) -> None:
        super().__init__(client)
        self.next_job_fails: set[str] = set()  # in these namespaces

    def reconcile(self, namespace: str) -> None:
        for pod in self.client.list("Pod", namespace):
            if "nodeName" not in pod["spec"]:
                self._run_pod(pod)
        for job in self.client.list("Job", namespace):
            if not job["status"].get("conditions"):
                fails = namespace in self.next_job_fails
                self.next_job_fails.discard(namespace)
                self.client.patch_status(job, objects.job_status(failed=fails))

    def _run_pod(self, pod: Object) -> None:
        labels = pod["spec"].get("nodeSelector", {})
        nodes = self.client.list("Node", selector=",".join(map("=".join, labels.items())))
        if not nodes:
            return
        self.client.bind(pod, nodes[0]["metadata"]["name"])
        evicted = objects.has_condition(nodes[0], "DiskPressure")
        status = objects.pod_status("Failed", "Evicted") if evicted else objects.pod_status()
        self.client.patch_status(pod, status)
