"""The supplied OLM as pods of a real cluster, and the images of catalogs and bundles for it."""

import json

import yaml

from functions.sandbox import objects
from tests.real.cluster import eventually, images
from tests.real.olm import supplied
from tests.real.olm.bundles import IDLE, MADE_UP, OPERATOR_IMAGE
from tests.real.olm.tenant import GROUP, Tenant

NAMESPACE = "olm"
RBAC = "rbac.authorization.k8s.io"

_DUMPED = (
    "namespaces,nodes,pods,configmaps,serviceaccounts,services,events,resourcequotas,deployments,"
    "statefulsets,replicasets,jobs,leases,networkpolicies,roles,rolebindings,clusterroles,"
    "clusterrolebindings,customresourcedefinitions,apiservices,validatingwebhookconfigurations,"
    "mutatingwebhookconfigurations,catalogsources,subscriptions,installplans,endpointslices,"
    "clusterserviceversions,operatorgroups,operatorconditions"
)


class Olm:
    def __init__(self, cluster):
        self.cluster = cluster
        self._opm = _programs("opm", "grpc_health_probe")
        self._tenants = []

    def tenant(self, namespace):
        self._tenants.append(tenant := Tenant(self, namespace))
        return tenant

    def remove_tenants(self):
        """With their namespaces and their operators' CRDs."""
        namespaces, self._tenants = [tenant.namespace for tenant in self._tenants], []
        if namespaces:
            self.cluster.kubectl(
                "delete", "namespace", "--ignore-not-found", "--timeout=7m", *namespaces
            )
        for crd in self.cluster.client.list("CustomResourceDefinition", selector=MADE_UP):
            self.cluster.client.delete(crd)

    def dump(self, file):
        """Save what `kubectl get -A -o json` shows."""
        file.write_text(self.cluster.kubectl("get", "-A", "-o", "json", _DUMPED).stdout)
        return file

    def install(self):
        """On the node that no test disturbs. The package server is left out."""
        cluster = self.cluster
        self.push_operator(OPERATOR_IMAGE)
        operators = cluster.push("olm/olm:v1", images.busybox(), _programs("catalog", "olm", "cpb"))
        opm = cluster.push("olm/opm:v1", images.busybox(), self._opm)

        cluster.apply(*({**crd, "status": None} for crd in supplied.crds()))
        cluster.kubectl("wait", "--for=condition=Established", "--timeout=3m", "crd", "--all")
        cluster.client.ensure_namespace(NAMESPACE)
        cluster.apply(
            *_account(),
            _build(f"{GROUP}/v1", "OLMConfig", "cluster", None),
            _build(f"{GROUP}/v1", "OperatorGroup", "olm", spec={"targetNamespaces": [NAMESPACE]}),
            self._deployment("olm", operators, []),
            self._deployment(
                "catalog", operators, [f"--opmImage={opm}", f"--util-image={operators}"]
            ),
        )
        eventually(self._is_at_work, "OLM to start", timeout=300)
        return self

    def stop(self):
        for deployment in self.cluster.client.list("Deployment", NAMESPACE):
            self.cluster.client.delete(deployment)

    def push_operator(self, image):
        self.cluster.push(image, images.busybox(), cmd=["sh", "-c", IDLE])

    def push_bundle(self, bundle):
        prefix = "operators.operatorframework.io.bundle"
        annotations = {
            f"{prefix}.mediatype.v1": "registry+v1",
            f"{prefix}.manifests.v1": "manifests/",
            f"{prefix}.metadata.v1": "metadata/",
            f"{prefix}.package.v1": bundle.package,
            f"{prefix}.channels.v1": bundle.channel,
        }
        files = {
            "/manifests/csv.yaml": yaml.safe_dump(bundle.csv),
            "/manifests/crd.yaml": yaml.safe_dump(bundle.crd),
            "/metadata/annotations.yaml": yaml.safe_dump({"annotations": annotations}),
        }
        self.cluster.push(bundle.image, files)

    def push_catalog(self, image, bundles):
        content = {"/configs/catalog.json": "\n".join(map(json.dumps, _catalog_entries(bundles)))}
        serve = ["/bin/opm", "serve", "/configs"]
        self.cluster.push(image, images.busybox(), self._opm, content, entrypoint=serve)

    def _deployment(self, program, image, flags):
        name = f"{program}-operator"
        container = {
            "name": name,
            "image": image,
            "imagePullPolicy": "Always",
            "command": [
                f"/bin/{program}",
                f"--namespace={NAMESPACE}",
                "--writeStatusName=",
                *flags,
            ],
            "readinessProbe": {"httpGet": {"path": "/healthz", "port": 8080}, "timeoutSeconds": 10},
            "resources": {"requests": {"cpu": "200m"}},
        }
        pod = {
            "serviceAccountName": "olm",
            "nodeSelector": self.cluster.nodes[0].selector,
            "containers": [container],
        }
        labels = {"app": name}
        template = {"metadata": {"labels": labels}, "spec": pod}
        spec = {"selector": {"matchLabels": labels}, "template": template}
        return _build("apps/v1", "Deployment", name, metadata={"labels": labels}, spec=spec)

    def _is_at_work(self):
        client = self.cluster.client
        pods = client.list("Pod", NAMESPACE)
        is_ready = len(pods) == 2 and all(objects.has_condition(pod, "Ready") for pod in pods)
        return is_ready and "status" in client.get("OperatorGroup", "olm", NAMESPACE)


def _programs(*names):
    return {f"/bin/{name}": (supplied.folder() / name).resolve() for name in names}


def _build(api_version, kind, name, namespace=NAMESPACE, **parts):
    built = objects.build(api_version, kind, name, namespace, **parts)
    return objects.merge(built, {"metadata": {"uid": None}})


def _account():
    """OLM grants whatever an operator asks for, so it has to hold every right itself."""
    yield _build("v1", "ServiceAccount", "olm")
    yield _build(
        f"{RBAC}/v1",
        "ClusterRoleBinding",
        "olm",
        None,
        roleRef={"apiGroup": RBAC, "kind": "ClusterRole", "name": "cluster-admin"},
        subjects=[{"kind": "ServiceAccount", "name": "olm", "namespace": NAMESPACE}],
    )


def _catalog_entries(bundles):
    """A file-based catalog. A package's first bundle names its default channel."""
    default_channels, channels = {}, {}
    for bundle in bundles:
        default_channels.setdefault(bundle.package, bundle.channel)
        entry = {"name": bundle.csv_name, "replaces": bundle.replaced_csv_name}
        channels.setdefault((bundle.package, bundle.channel), []).append(entry)
        yield {
            "schema": "olm.bundle",
            "package": bundle.package,
            "name": bundle.csv_name,
            "image": bundle.image,
            "properties": [{"type": name, "value": v} for name, v in bundle.properties.items()],
        }
    for package, channel in default_channels.items():
        yield {"schema": "olm.package", "name": package, "defaultChannel": channel}
    for (package, channel), entries in channels.items():
        yield {"schema": "olm.channel", "package": package, "name": channel, "entries": entries}
