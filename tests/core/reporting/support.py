from prometheus_client.parser import text_string_to_metric_families

from functions.core.hosts.service import Service
from functions.core.kube.connection import Connection
from functions.core.model.settings import Settings
from functions.registry import FUNCTIONS, load_rules
from functions.sandbox import objects
from functions.sandbox.demo import out_of_memory as demo


def in_process(cluster, target, settings, **shared):
    function, connection = FUNCTIONS[target], Connection(str(cluster.kubeconfig))
    return Service(function, load_rules(settings, [function]), settings, connection, **shared)


def series(text, name="opmedic_open_findings"):
    (family,) = (
        each for each in text_string_to_metric_families(text.decode()) if each.name == name
    )
    return [sample.labels for sample in family.samples if sample.value]


def tick(cluster, target, sink, **settings):
    """One sweep by a new process, which then sends what it can."""
    service = in_process(cluster, target, Settings(sink=sink.url, **settings))
    service.on_tick()
    service.close()


def serve(cluster, name="catalog"):
    """Give a catalog a pod that is Ready."""
    return cluster.create(
        objects.catalog_pod(cluster.get("CatalogSource", name, objects.NAMESPACE))
    )


class BrokenOperator:
    """team-a/db, which runs out of memory. Its states are set here, as no container runs."""

    def __init__(self, cluster):
        self._cluster = cluster
        group = objects.build("operators.coreos.com/v1", "OperatorGroup", "all", "team-a", spec={})
        group["status"] = {"namespaces": [""], "lastUpdated": objects.LONG_AGO}
        cluster.load(objects.catalog_source("catalog", "team-a"), group)
        pod, deployment, csv, *rest = demo._running_operator("db", "team-a")
        spec = {"deployments": [{"name": "db-operator", "spec": deployment["spec"]}]}
        csv["spec"] |= {"displayName": "DB", "install": {"strategy": "deployment", "spec": spec}}
        self.pod, self.deployment, self.csv, *_ = cluster.load(pod, deployment, csv, *rest)
        self.run_out_of_memory()

    def run_out_of_memory(self):
        self._show(demo._killed_again_and_again(), available=0)

    def start_a_pod(self):
        self._cluster.delete(self.pod)
        metadata = {key: self.pod["metadata"][key] for key in ("labels", "ownerReferences")}
        name = f"{self.pod['metadata']['name']}2"
        pod = objects.pod(name, "team-a", "Pending", metadata=metadata, spec=self.pod["spec"])
        self.pod = self._cluster.create(pod)

    def become_ready(self, since=None):
        ready = objects.condition("Ready") | {"lastTransitionTime": since or objects.now()}
        self._show(objects.pod_status() | {"conditions": [ready]}, available=1)

    def _show(self, pod_status, available):
        self._cluster.patch_status(self.pod, pod_status | {"phase": "Running"})
        self._cluster.patch_status(self.deployment, demo._deployment_status(available))
        phase, reason = (
            ("Succeeded", "InstallSucceeded") if available else ("Installing", "InstallWaiting")
        )
        status = {"phase": phase, "reason": reason, "lastTransitionTime": objects.now()}
        self._cluster.patch_status(self.csv, status)
