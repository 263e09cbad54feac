"""One case's namespace, with a catalog of its own, and what a person does and sees in it."""

import itertools
import time
from concurrent.futures import ThreadPoolExecutor

from functions.sandbox import objects
from functions.sandbox.client import OLM, address
from tests.real.cluster import eventually
from tests.real.cluster.addresses import REGISTRY
from tests.real.olm.bundles import WARM

GROUP = "operators.coreos.com"
PATIENCE = 420  # seconds; the cases share OLM's five requests a second, and the kubelet backs off
CATALOG = "catalog"
IGNORE = "opmedic/ignore"


def side_by_side(work, cases):
    """Run `work(case)` for all at once. Each case's `result()` is its answer, or raises."""
    with ThreadPoolExecutor(len(cases)) as pool:
        return {case: pool.submit(work, case) for case in cases}


def for_each(work, cases):
    """The same, but with the answers, and the first failure is raised."""
    return {case: done.result() for case, done in side_by_side(work, cases).items()}


def namespace_of(case):
    return case.__name__.replace("_", "-")


class Tenant:
    def __init__(self, olm, namespace):
        self.olm = olm
        self.cluster = olm.cluster
        self.client = olm.cluster.client
        self.namespace = namespace
        self._catalog_versions = itertools.count(1)
        self.client.ensure_namespace(namespace)

    def opt_out(self):
        """Tell opmedic to leave this namespace alone."""
        namespace = self.client.get("Namespace", self.namespace)
        self.client.patch(namespace, {"metadata": {"annotations": {IGNORE: "true"}}})

    def create(self, api_version, kind, name, **parts):
        return self.client.create(objects.build(api_version, kind, name, self.namespace, **parts))

    def add_group(self, name="group", **spec):
        spec = {"targetNamespaces": [self.namespace], **spec}
        return self.create(f"{GROUP}/v1", "OperatorGroup", name, spec=spec)

    def catalog_image(self):
        """A name that has not been pushed yet."""
        return f"{REGISTRY}/catalogs/{self.namespace}:v{next(self._catalog_versions)}"

    def add_catalog(self, image, **spec):
        spec = {"sourceType": "grpc", "image": image, **spec}
        return self.create(OLM, "CatalogSource", CATALOG, spec=spec)

    def publish(self, *bundles, unpushed=(), **spec):
        """Push the bundles and a new image of the catalog, and point the CatalogSource at that."""
        for bundle in bundles:
            if bundle not in unpushed:
                self.olm.push_bundle(bundle)
        image = self.catalog_image()
        self.olm.push_catalog(image, bundles)
        if source := self.find("CatalogSource", CATALOG):
            self.client.patch(source, {"spec": {"image": image, **spec}})
        else:
            self.add_catalog(image, **spec)
            self.wait_for_catalog()

    def subscribe(self, package, called=None, annotations=None, **spec):
        parts = {"metadata": {"annotations": annotations}, "spec": {"name": package, **spec}}
        subscription = objects.subscription(called or package, self.namespace, CATALOG, **parts)
        return self.client.create(subscription)

    def offer(self, *bundles):
        """All that an install needs but the Subscription."""
        self.add_group()
        self.publish(*bundles)

    def install(self, bundle):
        self.offer(bundle)
        self.subscribe(bundle.package)
        self.wait_installed(bundle)

    def change_subscription(self, package, **spec):
        self.client.patch(self.find("Subscription", package), {"spec": spec})

    def approve(self, bundle):
        self.client.patch(self.wait_for_plan(bundle), {"spec": {"approved": True}})

    def restart_from_csv(self, bundle):
        """OLM does not update a Deployment that is down, but it remakes a deleted one."""
        self.client.delete(self.find("Deployment", bundle.deployment_name))

    def finish_warming_up(self):
        """Let the pods of a bundle that `warms_up` turn Ready."""

        def cold_pods():
            pods = [pod for pod in self.list("Pod") if pod["spec"].get("readinessGates")]
            return [pod for pod in pods if not objects.has_condition(pod, WARM)]

        for pod in self.wait(cold_pods, "a pod that warms up"):
            path = f"{self.client.path(*address(pod))}/status"
            warm = {"status": {"conditions": [{"type": WARM, "status": "True"}]}}
            self.client.request("PATCH", path, warm, "application/strategic-merge-patch+json")

    def catalog_pod(self):
        (pod,) = self.list("Pod", f"olm.catalogSource={CATALOG}")
        return pod

    def catalog_state(self):
        connection = self.status("CatalogSource", CATALOG).get("connectionState", {})
        return connection.get("lastObservedState")

    def find(self, kind, name):
        return self.client.find(kind, name, self.namespace)

    def list(self, kind, selector=""):
        return self.client.list(kind, self.namespace, selector)

    def status(self, kind, name):
        return (self.find(kind, name) or {}).get("status", {})

    def delete(self, kind, name):
        """Delete it, and wait for its finalizers."""
        obj = self.find(kind, name)
        self.client.request("DELETE", self.client.path(*address(obj)))
        self.wait_until_gone(obj)

    def wait_until_gone(self, obj):
        def gone():
            found = self.client.find(*address(obj))
            return not found or found["metadata"]["uid"] != obj["metadata"]["uid"]

        self.wait(gone, f"{obj['kind']} {obj['metadata']['name']} to go")

    def wait(self, probe, what):
        def slow_probe():  # many wait at once
            return probe() or time.sleep(1)

        def describe():
            return f"{what} in {self.namespace}, with\n{self._statuses()}"

        return eventually(slow_probe, describe, PATIENCE)

    def wait_for_catalog(self):
        """Until OLM is connected and a pod serves it, which is returned."""

        def serving_pod():
            pods = self.list("Pod", f"olm.catalogSource={CATALOG}")
            is_served = len(pods) == 1 and objects.has_condition(pods[0], "Ready")
            return is_served and self.catalog_state() == "READY" and pods[0]

        return self.wait(serving_pod, "the catalog to be READY")

    def wait_for_pod_to_show(self, text, selector):
        def pod():
            return next((p for p in self.list("Pod", selector) if text in str(p["status"])), None)

        return self.wait(pod, f"a pod with {selector} to show {text}")

    def wait_for_condition(self, obj, type_, saying="", status="True"):
        def shown():
            conditions = self.client.get(*address(obj)).get("status", {}).get("conditions", [])
            alike = [c for c in conditions if (c["type"], c["status"]) == (type_, status)]
            return any(saying in condition.get("message", "") for condition in alike)

        self.wait(shown, f"{type_} {saying!r} on {obj['metadata']['name']}")

    def wait_for_plan(self, bundle, phase="RequiresApproval"):
        def plan():
            for plan in self.list("InstallPlan"):
                lists_it = bundle.csv_name in plan["spec"]["clusterServiceVersionNames"]
                if lists_it and plan.get("status", {}).get("phase") == phase:
                    return plan
            return None

        return self.wait(plan, f"the plan for {bundle.csv_name} to be {phase}")

    def wait_for_csv(self, bundle, **wanted):
        def reached():
            return wanted.items() <= self.status("ClusterServiceVersion", bundle.csv_name).items()

        self.wait(reached, f"{bundle.csv_name} to show {wanted}")

    def wait_installed(self, bundle):
        """Until it has Succeeded, its predecessor is gone and its Subscription says so."""

        def installed():
            csvs = {c["metadata"]["name"]: c for c in self.list("ClusterServiceVersion")}
            phase = csvs.get(bundle.csv_name, {}).get("status", {}).get("phase")
            if phase != "Succeeded" or bundle.replaced_csv_name in csvs:
                return False
            statuses = [
                subscription.get("status", {}) for subscription in self.list("Subscription")
            ]
            wanted = {"state": "AtLatestKnown", "installedCSV": bundle.csv_name}
            return any(wanted.items() <= status.items() for status in statuses)

        self.wait(installed, f"{bundle.csv_name} to be installed")

    def wait_for_rollout(self, bundle):
        """Until the operator has one pod, which is Ready, and OLM has seen that."""

        def rolled_out():
            pods = self.list("Pod", f"app={bundle.package}")
            if len(pods) != 1 or "deletionTimestamp" in pods[0]["metadata"]:
                return False
            is_available = self.status("Deployment", bundle.deployment_name).get(
                "availableReplicas"
            )
            return is_available and objects.has_condition(pods[0], "Ready")

        self.wait(rolled_out, f"{bundle.deployment_name} to roll out")
        self.wait_installed(bundle)

    def _statuses(self):
        shown = ("state", "currentCSV", "installedCSV", "phase", "reason", "message")
        lines = [f"CatalogSource: {self.catalog_state()}"]
        for pod in self.list("Pod"):
            status = pod["status"]
            containers = status.get("initContainerStatuses", []) + status.get(
                "containerStatuses", []
            )
            states = [container["state"] for container in containers]
            lines.append(f"Pod {pod['metadata']['name']}: {status['phase']} {states}")
        for kind in ("Subscription", "InstallPlan", "ClusterServiceVersion"):
            for obj in self.list(kind):
                status = obj.get("status", {})
                facts = [status[key] for key in shown if key in status]
                facts += [c for c in status.get("conditions", []) if c.get("status") == "True"]
                lines.append(f"{kind} {obj['metadata']['name']}: {facts}")
        return "\n".join(lines)
