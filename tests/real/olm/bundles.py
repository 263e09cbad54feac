"""Made-up operators, each with a CRD, an account, a role and one Deployment of busybox."""

from dataclasses import dataclass, field

from functions.sandbox.client import OLM
from functions.sandbox.objects import merge
from tests.real.cluster.addresses import REGISTRY

OPERATOR_IMAGE = f"{REGISTRY}/operators/busybox:v1"
IDLE = "trap 'exit 0' TERM; sleep inf & wait"
MADE_UP = "example.com/made-up"  # labels the CRDs
WARM = "example.com/warm"


def crd(group, kind, version="v1", scope="Namespaced"):
    """One that takes any content."""
    plural = f"{kind.lower()}s"
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    served = {"name": version, "served": True, "storage": True, "subresources": {"status": {}}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{group}", "labels": {MADE_UP: "true"}},
        "spec": {
            "group": group,
            "scope": scope,
            "names": {"kind": kind, "plural": plural},
            "versions": [{**served, "schema": schema}],
        },
    }


@dataclass(frozen=True)
class Bundle:
    package: str
    version: str = "1.0.0"
    replaces: str = ""  # a version
    channel: str = "stable"
    needs_package: str = ""
    needs_crd: dict | None = None  # known to the CSV alone, so resolution does not look for it
    warms_up: bool = False  # its pod is not Ready before `Tenant.finish_warming_up`
    size_type: str = ""  # the type that its CRD demands of spec.size
    script: str = IDLE
    container: dict = field(default_factory=dict)  # merged into the operator's container
    pod: dict = field(default_factory=dict)  # merged into its pod's spec

    @property
    def image(self):
        return f"{REGISTRY}/bundles/{self.package}:v{self.version}"

    @property
    def deployment_name(self):
        return f"{self.package}-controller"

    @property
    def csv_name(self):
        return f"{self.package}.v{self.version}"

    @property
    def replaced_csv_name(self):
        return f"{self.package}.v{self.replaces}" if self.replaces else ""

    @property
    def crd(self):
        own = crd(f"{self.package}.example.com", "Instance")
        if self.size_type:
            spec = {"type": "object", "properties": {"size": {"type": self.size_type}}}
            own["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"] = {"spec": spec}
        return own

    @property
    def properties(self):
        spec = self.crd["spec"]
        properties = {
            "olm.package": {"packageName": self.package, "version": self.version},
            "olm.gvk": {"group": spec["group"], "version": "v1", "kind": spec["names"]["kind"]},
        }
        if self.needs_package:
            needed = {"packageName": self.needs_package, "versionRange": ">=1.0.0"}
            properties["olm.package.required"] = needed
        return properties

    @property
    def csv(self):
        rule = {"apiGroups": [self.crd["spec"]["group"]], "resources": ["*"], "verbs": ["*"]}
        install = {
            "permissions": [{"serviceAccountName": self.package, "rules": [rule]}],
            "deployments": [{"name": self.deployment_name, "spec": self._deployment()}],
        }
        modes = ("OwnNamespace", "SingleNamespace", "AllNamespaces")
        return {
            "apiVersion": OLM,
            "kind": "ClusterServiceVersion",
            "metadata": {"name": self.csv_name},
            "spec": {
                "displayName": self.package.capitalize(),
                "version": self.version,
                "replaces": self.replaced_csv_name,
                "installModes": [{"type": mode, "supported": True} for mode in modes],
                "install": {"strategy": "deployment", "spec": install},
                "customresourcedefinitions": {
                    "owned": [_description(self.crd)],
                    "required": [_description(self.needs_crd)] if self.needs_crd else [],
                },
            },
        }

    def _deployment(self):
        labels = {"app": self.package}
        container = {
            "name": "manager",
            "image": OPERATOR_IMAGE,
            "command": ["sh", "-c", self.script],
            "env": [{"name": "VERSION", "value": self.version}],  # so an upgrade rolls the pod
            "resources": {"limits": {"memory": "32Mi"}},
        }
        pod = {
            "serviceAccountName": self.package,
            "containers": [merge(container, self.container)],
            "readinessGates": [{"conditionType": WARM}] if self.warms_up else [],
            **self.pod,
        }
        template = {"metadata": {"labels": labels}, "spec": pod}
        return {"replicas": 1, "selector": {"matchLabels": labels}, "template": template}


def _description(crd):
    return {"name": crd["metadata"]["name"], "version": "v1", "kind": crd["spec"]["names"]["kind"]}
