"""What a real operator has besides its installer's objects: APIs, rights, a Lease and resources."""

from benchmarks.operators import text
from functions.sandbox import objects
from functions.sandbox.client import AdminClient, Object
from functions.sandbox.crds import install_crds

PRODUCTS = 50  # a larger cluster has several installs of each
KINDS = ("Thing", "Backup")
_RBAC = "rbac.authorization.k8s.io/v1"
_FIELDS_OF_A_KIND = 150
_EVENTS = 10


def product_of(number: int) -> str:
    return f"product{number % PRODUCTS}"


def apis_of(product: str) -> list[Object]:
    """As a CSV names them."""
    return [{"name": _crd_name(kind, product), "kind": kind, "version": "v1"} for kind in KINDS]


def add_product(client: AdminClient, product: str) -> None:
    install_crds(client, [_crd(kind, product) for kind in KINDS])
    own = [f"{kind.lower()}s{part}" for kind in KINDS for part in ("", "/status")]
    verbs = ["get", "list", "watch", "create", "update", "patch"]
    rules = [
        {"apiGroups": [_group(product)], "resources": own, "verbs": verbs},
        {"apiGroups": [""], "resources": ["configmaps", "services", "events"], "verbs": verbs},
    ]
    client.create(objects.build(_RBAC, "ClusterRole", f"{product}-operator", None, rules=rules))


def at_work(product: str, pod: Object) -> list[Object]:
    """For one install, whose pod this is."""
    name, namespace = f"{product}-operator", pod["metadata"]["namespace"]
    subjects = [{"kind": "ServiceAccount", "name": name, "namespace": namespace}]
    election = [{"apiGroups": ["coordination.k8s.io"], "resources": ["leases"], "verbs": ["*"]}]
    lease = {
        "holderIdentity": f"{pod['metadata']['name']}_1",
        "renewTime": objects.now().replace("Z", ".000000Z"),
        "leaseDurationSeconds": 86400,  # nobody renews it here
    }
    handled = {"observedGeneration": 1, "conditions": [objects.condition("Ready")]}

    def binding(kind: str, called: str, scope: str | None) -> Object:
        role = {"kind": kind, "name": name}
        return objects.build(
            _RBAC, f"{kind}Binding", called, scope, roleRef=role, subjects=subjects
        )

    return [
        binding("ClusterRole", f"{name}-{namespace}", None),
        objects.build(_RBAC, "Role", name, namespace, rules=election),
        binding("Role", name, namespace),
        objects.build("coordination.k8s.io/v1", "Lease", name, namespace, spec=lease),
        objects.build(f"{_group(product)}/v1", KINDS[0], "main", namespace, status=handled),
        *(event(pod, n, "Normal", "Pulled", text(1)[:120]) for n in range(_EVENTS)),
    ]


def event(about: Object, number: int, type_: str, reason: str, message: str) -> Object:
    name, namespace = about["metadata"]["name"], about["metadata"]["namespace"]
    parts = {
        "involvedObject": objects.reference(about) | {"namespace": namespace},
        "lastTimestamp": objects.now(),
    }
    said = {"type": type_, "reason": reason, "message": message}
    return objects.build("v1", "Event", f"{name}.{number}", namespace, **parts, **said)


def _group(product: str) -> str:
    return f"{product}.example.invalid"


def _crd_name(kind: str, product: str) -> str:
    return f"{kind.lower()}s.{_group(product)}"


def _crd(kind: str, product: str) -> Object:
    fields = {
        f"field{n}": {"type": "string", "description": text(1)[:200]}
        for n in range(_FIELDS_OF_A_KIND)
    }
    status = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    parts = {"spec": {"type": "object", "properties": fields}, "status": status}
    version = {
        "name": "v1",
        "served": True,
        "storage": True,
        "subresources": {"status": {}},
        "schema": {"openAPIV3Schema": {"type": "object", "properties": parts}},
    }
    names = {"kind": kind, "plural": f"{kind.lower()}s"}
    spec = {"group": _group(product), "scope": "Namespaced", "names": names, "versions": [version]}
    api = "apiextensions.k8s.io/v1"
    return objects.build(api, "CustomResourceDefinition", _crd_name(kind, product), None, spec=spec)
