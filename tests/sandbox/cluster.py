"""The shared API server as one test sees it."""

from functions.sandbox.client import AdminClient
from functions.sandbox.loader import load

OWN_NAMESPACE = "opmedic"

# Admission policies go first, since they could refuse the other deletes.
WIPED_KINDS = """
    ValidatingAdmissionPolicyBinding ValidatingAdmissionPolicy
    Pod ConfigMap Job CronJob Deployment apps/v1/StatefulSet apps/v1/ReplicaSet
    Lease Event Node PriorityClass
    Subscription InstallPlan ClusterServiceVersion CatalogSource OperatorGroup
    ClusterRoleBinding ClusterRole RoleBinding Role ServiceAccount Namespace
""".split()  # noqa: SIM905


def _is_about_the_server(obj):
    about = obj.get("involvedObject", {})
    return (about.get("kind"), about.get("name")) == ("Service", "kubernetes")


class Cluster(AdminClient):
    """The admin client, and what opmedic has asked of the server since the test began."""

    def __init__(self, control_plane):
        vars(self).update(vars(control_plane.client))
        self.control_plane = control_plane
        self.kubeconfig = control_plane.kubeconfig
        self.kubectl = control_plane.kubectl
        self.ensure_namespace(OWN_NAMESPACE)
        self._kinds = [kind for kind in WIPED_KINDS if self.serves(kind)]
        self._kept = {obj["metadata"]["uid"] for kind in self._kinds for obj in self.list(kind)}
        self.forget_requests()

    def load(self, *objects):
        return load(self, objects)

    def list(self, kind, namespace=None, selector=""):
        """Without the Event that the server, on some starts, leaves on its own Service."""
        listed = super().list(kind, namespace, selector)
        return [obj for obj in listed if not _is_about_the_server(obj)]

    def requests(self):
        since = self.control_plane.requests()[self._forgotten :]
        return [request for request in since if request.user_agent.startswith("opmedic")]

    def has_logged_the_body(self, request):
        """1.22 obeys the options of a delete, but cannot put all of them in its audit log."""
        return request.verb != "delete" or self.control_plane.version > (1, 22)

    def writes(self, bookkeeping=False):
        """Attempted writes, whatever their code. Leases and Events count only if asked for."""
        left_out = () if bookkeeping else ("leases", "events")
        return [r for r in self.requests() if r.is_write and r.resource not in left_out]

    def forget_requests(self):
        self._forgotten = len(self.control_plane.requests())

    def wipe(self):
        for kind in self._kinds:
            for obj in self.list(kind):
                metadata = obj["metadata"]
                if metadata.get("namespace") == "kube-system":
                    continue
                if metadata["uid"] not in self._kept:
                    self._remove(obj)
                elif kind == "Namespace" and metadata.get("annotations"):
                    self.patch(obj, {"metadata": {"annotations": None}})
        self.forget_requests()

    def _remove(self, obj):
        if obj["metadata"].get("finalizers"):
            self.patch(obj, {"metadata": {"finalizers": None}})
        self.delete(obj)
        if obj["kind"] == "Namespace":  # the part of the namespace controller
            name = obj["metadata"]["name"]
            finalized = {**self.get("Namespace", name), "spec": {"finalizers": []}}
            self.request("PUT", f"{self.path('Namespace', name)}/finalize", finalized)
            self.delete(obj)
