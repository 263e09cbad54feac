"""Whole clusters as `kubectl get -A -o json` would save them, to be broken in one place.

The objects are those of `installed_operator`, taken step by step through what OLM does to them.
"""

import copy
import hashlib
import json
from datetime import UTC, datetime, timedelta

from functions.sandbox.operator import installed_operator

NOW = datetime(2026, 3, 10, 12, tzinfo=UTC)
DAY = 24 * 60
OLM = "operators.coreos.com/v1alpha1"
OLM_V1 = "olm.operatorframework.io/v1"
API_VERSIONS = {
    "APIService": "apiregistration.k8s.io/v1",
    "CatalogSource": OLM,
    "ClusterCatalog": OLM_V1,
    "ClusterExtension": OLM_V1,
    "ClusterServiceVersion": OLM,
    "CustomResourceDefinition": "apiextensions.k8s.io/v1",
    "Deployment": "apps/v1",
    "InstallPlan": OLM,
    "Job": "batch/v1",
    "NetworkPolicy": "networking.k8s.io/v1",
    "OperatorCondition": "operators.coreos.com/v2",
    "OperatorGroup": "operators.coreos.com/v1",
    "ReplicaSet": "apps/v1",
    "Subscription": OLM,
    "ValidatingWebhookConfiguration": "admissionregistration.k8s.io/v1",
}
INSTALL_MODES = ("OwnNamespace", "SingleNamespace", "MultiNamespace", "AllNamespaces")


def ago(minutes):
    return (NOW - timedelta(minutes=minutes)).strftime("%Y-%m-%dT%H:%M:%SZ")


def digest(*words):
    return hashlib.sha256(repr(words).encode()).hexdigest()


def name_of(item):
    return item["metadata"]["name"]


def ref(item):
    keys = {k: v for k, v in item["metadata"].items() if k in ("name", "namespace", "uid")}
    return {"apiVersion": item["apiVersion"], "kind": item["kind"], **keys}


def condition(type_, status, reason="", message="", age=None):
    fields = {"type": type_, "status": str(status), "reason": reason, "message": message}
    if age is not None:
        fields["lastTransitionTime"] = ago(age)
    return {key: value for key, value in fields.items() if value}


def set_condition(item, type_, *fields, **more):
    status = item.setdefault("status", {})
    others = [c for c in status.get("conditions", []) if c["type"] != type_]
    status["conditions"] = [*others, condition(type_, *fields, **more)]


def set_phase(csv, phase, reason, message, age):
    step = {"phase": phase, "reason": reason, "message": message}
    step |= {"lastTransitionTime": ago(age), "lastUpdateTime": ago(age)}
    csv["status"] |= step
    csv["status"]["conditions"] = [*csv["status"].get("conditions", []), step][-20:]


def stop(pod, age, waiting=None, message="", last=None, restarts=0, container=0):
    """Make one container of a pod unready: waiting for that reason, or else running."""
    status = pod["status"]["containerStatuses"][container]
    status |= {"ready": False, "restartCount": restarts}
    if waiting:
        status["state"] = {"waiting": {"reason": waiting, "message": message}}
        pod["status"]["phase"] = "Running" if last else "Pending"
    if last:
        status["lastState"] = {"terminated": {"finishedAt": ago(min(age, 2)), **last}}
    unready = f"containers with unready status: [{status['name']}]"
    for type_ in ("Ready", "ContainersReady"):
        set_condition(pod, type_, False, "ContainersNotReady", unready, age)


class Cluster:
    """A node, and the healthy global catalog olm/community."""

    def __init__(self):
        self.items = []
        node = self.add("Node", "", "worker-1", 30 * DAY)
        set_condition(node, "Ready", True, "KubeletReady", age=30 * DAY)
        self.community, self.community_pod = self.catalog("olm", "community")

    def add(self, kind, namespace, name, age, owner=None, labels=None, **fields):
        metadata = {"name": name, "uid": digest(kind, namespace, name)[:32], "generation": 1}
        metadata |= {"creationTimestamp": ago(age), "resourceVersion": str(len(self.items) + 1)}
        metadata |= {"labels": dict(labels or {}), "annotations": {}}
        if namespace:
            self.namespace(namespace)
            metadata["namespace"] = namespace
        if owner:
            controls = owner["kind"] not in ("ClusterServiceVersion", "Subscription")
            link = {k: v for k, v in ref(owner).items() if k != "namespace"}
            metadata["ownerReferences"] = [{**link, "controller": controls}]
        item = {"apiVersion": API_VERSIONS.get(kind, "v1"), "kind": kind, "metadata": metadata}
        self.items.append(item | copy.deepcopy(fields))
        return self.items[-1]

    def all(self, kind):
        return [item for item in self.items if item["kind"] == kind]

    def remove(self, *gone):
        self.items = [item for item in self.items if not any(item is one for one in gone)]

    def namespace(self, name):
        known = [item for item in self.all("Namespace") if name_of(item) == name]
        if known:
            return known[0]
        return self.add("Namespace", "", name, 20 * DAY, status={"phase": "Active"})

    def event(self, about, reason, message, age=1):
        fields = {"involvedObject": ref(about), "reason": reason, "message": message}
        fields |= {"type": "Warning", "firstTimestamp": ago(age + 30), "lastTimestamp": ago(age)}
        name = f"{name_of(about)}.{digest(reason, message)[:16]}"
        self.add("Event", about["metadata"].get("namespace", "default"), name, age + 30, **fields)

    def pod(self, owner, age, labels, containers):
        running = {"running": {"startedAt": ago(age)}}
        statuses = [{**c, "ready": True, "restartCount": 0, "state": running} for c in containers]
        pod = self.add(
            "Pod",
            owner["metadata"]["namespace"],
            f"{name_of(owner)}-{digest(len(self.items))[:5]}",
            age,
            owner,
            labels,
            spec={"containers": containers, "nodeName": "worker-1", "restartPolicy": "Always"},
            status={"phase": "Running", "startTime": ago(age), "containerStatuses": statuses},
        )
        for type_ in ("Initialized", "Ready", "ContainersReady", "PodScheduled"):
            set_condition(pod, type_, True, age=age)
        return pod

    def catalog(self, namespace, name, age=10 * DAY):
        image = f"registry.example.com/catalogs/{name}:latest"
        connection = {"address": f"{name}.{namespace}.svc:50051", "lastConnect": ago(age)}
        catalog = self.add(
            "CatalogSource",
            namespace,
            name,
            age,
            spec={"sourceType": "grpc", "image": image},
            status={"connectionState": {**connection, "lastObservedState": "READY"}},
        )
        self.add("Service", namespace, name, age, catalog)
        server = [{"name": "registry-server", "image": image}]
        return catalog, self.pod(catalog, age, {"olm.catalogSource": name}, server)

    def group(self, namespace):
        groups = self.all("OperatorGroup")
        known = [group for group in groups if group["metadata"]["namespace"] == namespace]
        if known:
            return known[0]
        return self.add(
            "OperatorGroup",
            namespace,
            f"{namespace}-group",
            9 * DAY,
            spec={"targetNamespaces": [namespace]},
            status={"namespaces": [namespace], "lastUpdated": ago(9 * DAY)},
        )

    def cluster_catalog(self, name, age=10 * DAY):
        source = {"type": "Image", "image": {"ref": f"registry.example.com/catalogs/{name}:v4"}}
        labels = {"olm.operatorframework.io/metadata.name": name}
        spec = {"availabilityMode": "Available", "source": source}
        catalog = self.add("ClusterCatalog", "", name, age, labels=labels, spec=spec)
        set_condition(catalog, "Progressing", True, "Succeeded", "Successfully unpacked", age)
        set_condition(catalog, "Serving", True, "Available", "Serving desired content", age)
        catalog["status"]["lastUnpacked"] = ago(age)
        return catalog

    def save(self, path):
        path.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": self.items}))
        return path


class Workload:
    """An available Deployment, with its newest ReplicaSet and that one's pod."""

    def __init__(self, cluster, namespace, name, age, owner=None, labels=None, images=None):
        self.cluster, self.name = cluster, name
        built = installed_operator(name, namespace).deployment
        self.deployment = cluster.add(
            "Deployment",
            namespace,
            name,
            age,
            owner,
            labels,
            spec=built["spec"],
            status=built["status"],
        )
        self.revision = 0
        self.roll_out(age, images or {"manager": f"registry.example.com/{name}:v1"})
        set_condition(self.deployment, "Available", True, "MinimumReplicasAvailable", age=age)
        set_condition(self.deployment, "Progressing", True, "NewReplicaSetAvailable", age=age)

    def roll_out(self, age, images):
        self.revision += 1
        containers = [{"name": name, "image": image} for name, image in images.items()]
        labels = {"app": self.name, "pod-template-hash": digest(images)[:10]}
        template = {"metadata": {"labels": labels}, "spec": {"containers": containers}}
        self.deployment["spec"]["template"] = template
        self.replica_set = self.cluster.add(
            "ReplicaSet",
            self.deployment["metadata"]["namespace"],
            f"{self.name}-{labels['pod-template-hash']}",
            age,
            self.deployment,
            labels,
            spec={"replicas": 1, "selector": {"matchLabels": labels}, "template": template},
            status={"replicas": 1},
        )
        for item in (self.deployment, self.replica_set):
            item["metadata"]["annotations"]["deployment.kubernetes.io/revision"] = (
                f"{self.revision}"
            )
        self.pod = self.cluster.pod(self.replica_set, age, labels, containers)

    def stall(self, age):
        """The newest pod has not been ready for that long. An older one goes on serving."""
        status = self.deployment["status"]
        status |= {"replicas": self.revision, "unavailableReplicas": 1}
        if self.revision == 1:
            del status["readyReplicas"], status["availableReplicas"]
            lacking = "Deployment does not have minimum availability."
            reason = "MinimumReplicasUnavailable"
            set_condition(self.deployment, "Available", False, reason, lacking, age)
        progress = (True, "ReplicaSetUpdated", "", age)
        if age > 10:
            late = f'ReplicaSet "{name_of(self.replica_set)}" has timed out progressing.'
            progress = (False, "ProgressDeadlineExceeded", late, age - 10)
        set_condition(self.deployment, "Progressing", *progress)


class Operator:
    """A Subscription, taken as far as asked: `Operator(...).install()` is healthy."""

    def __init__(self, cluster, package, namespace=None, age=3 * DAY, approval="Automatic"):
        self.cluster, self.package, self.age = cluster, package, age
        self.namespace = namespace or package
        self.crd = f"{package}s.{package}.example.com"
        self.labels = {f"operators.coreos.com/{package}.{self.namespace}": ""}
        self.group = cluster.group(self.namespace)
        self.csv = self.old_csv = self.plan = self.workload = None
        spec = installed_operator(package).subscription["spec"]
        spec |= {"source": "community", "sourceNamespace": "olm", "installPlanApproval": approval}
        health = {"catalogSourceRef": ref(cluster.community), "healthy": True}
        status = {"catalogHealth": [health], "lastUpdated": ago(age)}
        self.subscription = self.add("Subscription", package, age, spec=spec, status=status)
        well = ("AllCatalogSourcesHealthy", "all available catalogsources are healthy")
        set_condition(self.subscription, "CatalogSourcesUnhealthy", False, *well, age)

    def add(self, kind, name, age, owner=None, **fields):
        return self.cluster.add(kind, self.namespace, name, age, owner, self.labels, **fields)

    def make_plan(self, version, age, phase="Complete"):
        csv = f"{self.package}.v{version}"
        steps = [
            {"resolving": csv, "resource": {"kind": kind, "name": name}, "status": "Created"}
            for kind, name in [
                ("ClusterServiceVersion", csv),
                ("CustomResourceDefinition", self.crd),
            ]
        ]
        spec = {"approval": self.subscription["spec"]["installPlanApproval"]}
        spec |= {"approved": phase != "RequiresApproval", "clusterServiceVersionNames": [csv]}
        status = {"phase": phase, "plan": steps, "startTime": ago(age)}
        name = f"install-{digest(csv, self.namespace)[:5]}"
        self.plan = self.add("InstallPlan", name, age, self.subscription, spec=spec, status=status)
        if phase == "Complete":
            set_condition(self.plan, "Installed", True, age=age)
        self.subscription["status"] |= {
            "currentCSV": csv,
            "installPlanRef": ref(self.plan),
            "state": "UpgradePending",
            "lastUpdated": ago(age),
        }
        return self

    def make_csv(self, version, age, phase="Complete"):
        """A plan in that phase has made a CSV, which is still Pending."""
        self.make_plan(version, age, phase)
        name = f"{self.package}.v{version}"
        owned = {"name": self.crd, "kind": self.package.title(), "version": "v1"}
        built = installed_operator(self.package, self.namespace, version, f"{self.package}-manager")
        spec = built.csv["spec"] | {"customresourcedefinitions": {"owned": [owned]}}
        spec["installModes"] = [{"type": mode, "supported": True} for mode in INSTALL_MODES]
        self.old_csv = self.csv
        if self.old_csv:
            spec["replaces"] = name_of(self.old_csv)
            set_phase(
                self.old_csv, "Replacing", "BeingReplaced", f"being replaced by csv: {name}", age
            )
        self.csv = self.add("ClusterServiceVersion", name, age, spec=spec, status={})
        self.csv["metadata"]["annotations"] = {
            "olm.operatorGroup": name_of(self.group),
            "olm.operatorNamespace": self.namespace,
            "olm.targetNamespaces": self.namespace,
            **built.csv["metadata"]["annotations"],
        }
        set_phase(self.csv, "Pending", "RequirementsUnknown", "requirements not yet checked", age)
        self.subscription["status"] |= {"installedCSV": name, "state": "AtLatestKnown"}
        return self

    def deploy(self, age, images=None):
        """The CSV is Installing, and its Deployment is written."""
        found = "all requirements found, attempting install"
        set_phase(self.csv, "InstallReady", "AllRequirementsMet", found, age)
        waits = "waiting for install components to report healthy"
        set_phase(self.csv, "Installing", "InstallSucceeded", waits, age)
        image = f"registry.example.com/{self.package}:v{self.csv['spec']['version']}"
        images = {"manager": image, **(images or {})}
        if self.workload:
            self.workload.roll_out(age, images)
            metadata = self.workload.deployment["metadata"]
            metadata["labels"] |= self.owner_labels()
            metadata["ownerReferences"][0] |= {k: ref(self.csv)[k] for k in ("name", "uid")}
        else:
            name, labels = f"{self.package}-manager", self.labels | self.owner_labels()
            self.workload = Workload(
                self.cluster, self.namespace, name, age, self.csv, labels, images
            )
        return self

    def owner_labels(self):
        owner = {"olm.owner": name_of(self.csv), "olm.owner.namespace": self.namespace}
        return owner | {"olm.owner.kind": "ClusterServiceVersion", "olm.managed": "true"}

    def install(self):
        self.make_csv("1.0.0", self.age).deploy(self.age)
        done = "install strategy completed with no errors"
        set_phase(self.csv, "Succeeded", "InstallSucceeded", done, self.age)
        return self

    def stall(self, age):
        """The Deployment has not finished for that long, and the CSV says so."""
        self.workload.stall(age)
        name = self.workload.name
        waits = f"installing: waiting for deployment {name} to become ready"
        set_phase(self.csv, "Installing", "InstallWaiting", waits, age)
        if age > 10:
            late = (
                f"install failed: deployment {name} not ready before timeout: "
                f'deployment "{name}" exceeded its progress deadline'
            )
            set_phase(self.csv, "Failed", "InstallCheckFailed", late, age - 10)
        return self.workload.pod

    def lack(self, age, kind, name, status, message, **more):
        unmet = {"kind": kind, "name": name, "status": status, "message": message, **more}
        self.csv["status"].setdefault("requirementStatus", []).append(unmet)
        lacking = "one or more requirements couldn't be found"
        set_phase(self.csv, "Pending", "RequirementsNotMet", lacking, age)

    def fail_plan(self, age, message):
        self.plan["status"] |= {"phase": "Failed", "message": message}
        set_condition(self.plan, "Installed", False, "InstallComponentFailed", message, age)
        reason = "InstallComponentFailed"
        set_condition(self.subscription, "InstallPlanFailed", True, reason, message, age)


class Extension:
    """A healthy ClusterExtension, or with `installed=False` one that has nothing yet."""

    def __init__(self, cluster, name, age=3 * DAY, installed=True):
        catalog = {"packageName": name, "upgradeConstraintPolicy": "CatalogProvided"}
        spec = {"namespace": name, "serviceAccount": {"name": f"{name}-installer"}}
        spec["source"] = {"sourceType": "Catalog", "catalog": catalog}
        cluster.namespace(name)
        self.item = cluster.add("ClusterExtension", "", name, age, spec=spec)
        if not installed:
            self.say("Installed", False, "Failed", "No bundle installed", age)
            return
        self.say("Installed", True, "Succeeded", "Installed bundle successfully", age)
        self.say("Progressing", True, "Succeeded", "Desired state reached", age)
        self.item["status"]["install"] = {"bundle": {"name": f"{name}.v1.0.0", "version": "1.0.0"}}
        labels = {
            "olm.operatorframework.io/owner-kind": "ClusterExtension",
            "olm.operatorframework.io/owner-name": name,
        }
        self.workload = Workload(cluster, name, f"{name}-manager", age, self.item, labels)

    def say(self, *fields):
        set_condition(self.item, *fields)
        self.item["status"]["conditions"][-1]["observedGeneration"] = 1
