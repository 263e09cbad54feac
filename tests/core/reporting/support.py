from prometheus_client.parser import text_string_to_metric_families

from functions.core.hosts.service import FunctionService
from functions.core.kube.connection import Connection
from functions.core.model.settings import Settings
from functions.registry import FUNCTIONS, load_rules
from functions.sandbox import objects
from functions.sandbox.controllers import rollouts
from functions.sandbox.operator import deployment_status, installed_operator, operator_group


def in_process(cluster, target, settings, **shared):
    function, connection = FUNCTIONS[target], Connection(str(cluster.kubeconfig))
    return FunctionService(
        function, load_rules(settings, [function]), settings, connection, **shared
    )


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
        cluster.load(objects.catalog_source("catalog", "team-a"), operator_group("team-a"))
        # Named as in the records that the last release wrote.
        names = {"replica_set": "db-operator-7c9d", "pod": "db-operator-7c9d-x2k"}
        parts = {part: {"metadata": {"name": name}} for part, name in names.items()}
        built = installed_operator("db", "team-a", workload="db-operator", **parts)
        _, _, self.csv, self.deployment, _, self.pod = cluster.load(*built)
        self.run_out_of_memory()

    def run_out_of_memory(self):
        self._cluster.patch_status(self.pod, {"phase": "Running"})
        rollouts.run_out_of_memory(self._cluster, self.csv, self.deployment, self.pod)

    def start_a_pod(self):
        self._cluster.delete(self.pod)
        metadata = {key: self.pod["metadata"][key] for key in ("labels", "ownerReferences")}
        name = f"{self.pod['metadata']['name']}2"
        pod = objects.pod(name, "team-a", "Pending", metadata=metadata, spec=self.pod["spec"])
        self.pod = self._cluster.create(pod)

    def become_ready(self, since=None):
        ready = objects.condition("Ready") | {"lastTransitionTime": since or objects.now()}
        self._cluster.patch_status(self.pod, objects.pod_status() | {"conditions": [ready]})
        self._cluster.patch_status(self.deployment, deployment_status())
        status = {"phase": "Succeeded", "reason": "InstallSucceeded"}
        self._cluster.patch_status(self.csv, status | {"lastTransitionTime": objects.now()})
