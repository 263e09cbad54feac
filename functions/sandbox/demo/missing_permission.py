"""An operator that is Ready and can do nothing. Its objects are a stand-in for a Helm release."""

from functions.sandbox import objects
from functions.sandbox.client import Object
from functions.sandbox.demo.faults import Fault
from functions.sandbox.demo.stage import DemoCluster
from functions.sandbox.loader import load
from functions.sandbox.operator import installed_operator

RULE = "missing-permission"
_NAME, _GROUP = "cache-operator", "cache.example.com"
_RBAC = "rbac.authorization.k8s.io"


def missing_permission(stage: DemoCluster, namespace: str) -> Fault:
    *_, binding = load(stage.client, _release(namespace))

    def strike() -> None:
        stage.client.patch(binding, {"subjects": [_account("default")]})

    def ending() -> str | None:
        reported = {(each["rule"], each["name"]) for each in stage.outcomes(namespace)}
        return "it is reported" if reported == {(RULE, _NAME)} else None

    stuck = f"{_NAME} is Ready, and handles no resource (its Helm release is a stand-in)"
    return Fault(namespace, RULE, stuck, strike, [], ending, {})


def _account(namespace: str) -> Object:
    return {"kind": "ServiceAccount", "namespace": namespace, "name": _NAME}


def _release(namespace: str) -> list[Object]:
    names = {"meta.helm.sh/release-name": "cache", "meta.helm.sh/release-namespace": namespace}
    helm = {"annotations": names}
    version = {
        "name": "v1",
        "served": True,
        "storage": True,
        "schema": {"openAPIV3Schema": {"type": "object"}},
    }
    spec = {
        "group": _GROUP,
        "names": {"kind": "Cache", "plural": "caches"},
        "scope": "Namespaced",
        "versions": [version],
    }
    rule = {"apiGroups": [_GROUP], "resources": ["caches", "caches/status"], "verbs": ["*"]}
    role = {"apiGroup": _RBAC, "kind": "ClusterRole", "name": _NAME}
    without_olm = {
        "metadata": helm | {"ownerReferences": None, "labels": None},
        "spec": {"template": {"spec": {"serviceAccountName": _NAME}}},
    }
    kind = "CustomResourceDefinition"
    return [
        objects.build("apiextensions.k8s.io/v1", kind, f"caches.{_GROUP}", None, spec=spec),
        installed_operator(_NAME, namespace, deployment=without_olm).deployment,
        objects.build(f"{_RBAC}/v1", "ClusterRole", _NAME, None, metadata=helm, rules=[rule]),
        objects.build(
            f"{_RBAC}/v1",
            "ClusterRoleBinding",
            _NAME,
            None,
            metadata=helm,
            roleRef=role,
            subjects=[_account(namespace)],
        ),
    ]
