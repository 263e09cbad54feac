"""A stand-in for OLM's catalog operator, with the same dead ends."""

from functions.sandbox import objects
from functions.sandbox.client import AdminClient, Object
from functions.sandbox.controllers.controller import Controller

_DEFAULT_PLACEMENT = {"nodeSelector": {"kubernetes.io/os": "linux"}}
_PLACEMENT_FIELDS = ("nodeSelector", "tolerations", "affinity", "priorityClassName")
_PLACEMENT = "sandbox/placement"


class Olm(Controller):
    """Every package has one version, 1.0.0, and a catalog in the Subscription's namespace."""

    kinds = ("CatalogSource", "Pod", "Subscription", "Job")

    def __init__(self, client: AdminClient) -> None:
        super().__init__(client)
        self._given_up: set[str] = set()  # Subscriptions, by resourceVersion

    def reconcile(self, namespace: str) -> None:
        sources = {s["metadata"]["name"]: s for s in self.client.list("CatalogSource", namespace)}
        for source in sources.values():
            if source["spec"].get("image"):
                self._serve(source, namespace)
        for subscription in self.client.list("Subscription", namespace):
            status, source = subscription.get("status", {}), subscription["spec"]["source"]
            # With either field set, OLM believes that an install is done or under way.
            if source in sources and not status.get("state") and not status.get("currentCSV"):
                self._resolve(subscription, sources[source], namespace)

    def _serve(self, source: Object, namespace: str) -> None:
        """Any pod counts as the catalog's, even a dead one, unless it is placed wrongly."""
        config = source["spec"].get("grpcPodConfig", {})
        wanted = {key: config[key] for key in _PLACEMENT_FIELDS if key in config}
        # The server adds defaults to a pod's spec, so the pod carries what it was made from.
        mark = repr(wanted)
        pods = self.client.list("Pod", namespace, f"olm.catalogSource={source['metadata']['name']}")
        outdated = [p for p in pods if p["metadata"].get("annotations", {}).get(_PLACEMENT) != mark]
        for pod in outdated:
            self.client.delete(pod)
        if pods == outdated:
            spec = _DEFAULT_PLACEMENT | wanted | {"nodeName": None}
            metadata = {"annotations": {_PLACEMENT: mark}}
            pod = objects.catalog_pod(source, metadata=metadata, spec=spec, status=None)
            self.client.create(pod)

    def _resolve(self, subscription: Object, source: Object, namespace: str) -> None:
        # After a failed unpack, only a change to the Subscription makes OLM look again.
        if subscription["metadata"]["resourceVersion"] in self._given_up:
            return
        name = f"unpack-{subscription['spec']['name']}"
        job = self.client.find("Job", name, namespace)
        if not job:
            bundle = self.client.find("ConfigMap", name, namespace)
            bundle = bundle or self.client.create(objects.unpack_config_map(source, name))
            self.client.create(objects.unpack_job(bundle, failed=False))
        elif objects.has_condition(job, "Failed"):
            failed = self.client.patch_status(subscription, objects.unpack_failed_status())
            self._given_up.add(failed["metadata"]["resourceVersion"])
        elif objects.has_condition(job, "Complete"):
            self._install(subscription, namespace)

    def _install(self, subscription: Object, namespace: str) -> None:
        name = f"{subscription['spec']['name']}.v1.0.0"
        plan = self.client.create(objects.install_plan(subscription, name))
        if not self.client.find("ClusterServiceVersion", name, namespace):
            self.client.create(objects.csv(name, namespace))
        self.client.patch_status(subscription, objects.installed_status(plan, objects.now()))
