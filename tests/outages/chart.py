"""A healthy operator as kubebuilder's Helm chart installs it, for a case to break."""

import json
from datetime import UTC, datetime, timedelta

from functions.core.model.face import timestamp
from functions.sandbox.objects import build, owned_by
from tests.support.logs import crd, log, stamped

NOW = datetime(2025, 1, 1, tzinfo=UTC)
HOUR, DAY = 3600, 86400
NAMESPACE, NAME, GROUP = "kiln-system", "kiln-controller-manager", "kiln.example.org"
POD, SERVICE, LEASE = f"{NAME}-6d549c4b78-drfzc", "kiln-webhook-service", f"9f7554c3.{GROUP}"
USER = f"system:serviceaccount:{NAMESPACE}:{NAME}"
CA_BUNDLE = (  # valid from 2024 to 2034
    "LS0tLS1CRUdJTiBDRVJUSUZJQ0FURS0tLS0tCk1JSEpNSDJnQXdJQkFnSUJBVEFGQmdNclpYQXdEekVOTUFzR0ExVUVB"
    "d3dFYTJsc2JqQWVGdzB5TkRBeE1ERXcKTURBd01EQmFGdzB6TkRBeE1ERXdNREF3TURCYU1BOHhEVEFMQmdOVkJBTU1C"
    "R3RwYkc0d0tqQUZCZ01yWlhBRApJUURKV0pyOU52SzBwUXhYNnBnSWtoelJNSDlUSng1M3RFbVlENE82MTJoaHNqQUZC"
    "Z01yWlhBRFFRQ09MbUY4CnQ3NEM0aTAzUVp6d0dnVWd5bnhnQXJ0am03aSt5VlpGRVpVMEpQZ0FvYkZzQmgvWjU2bVNU"
    "TTZYdXZyY21XcmoKYU5sZXdCOURGQjFmVW1vUAotLS0tLUVORCBDRVJUSUZJQ0FURS0tLS0tCg=="
)
_RBAC = "rbac.authorization.k8s.io"
_ALL = ["create", "delete", "get", "list", "patch", "update", "watch"]
_SELECTOR = {"app.kubernetes.io/name": "kiln", "app.kubernetes.io/instance": "kiln"}


def ago(seconds):
    return timestamp(NOW - timedelta(seconds=seconds))


def rule(group, resources, verbs=_ALL):
    return {"apiGroups": [group], "resources": resources, "verbs": list(verbs)}


def about_the_oven(message, error=None, level="ERROR"):
    """A line of controller-runtime's console log."""
    names = {"name": "bread", "namespace": "bakery"}
    fields = {"controller": "oven", "controllerGroup": GROUP, "controllerKind": "Oven"}
    fields |= {"Oven": names, **names, **({"error": error} if error else {})}
    return f"{ago(0)}\t{level}\t{message}\t{json.dumps(fields)}"


def _part(api_version, kind, name, namespace=NAMESPACE, **parts):
    obj = build(api_version, kind, name, namespace, **parts)
    obj["metadata"] |= {
        "creationTimestamp": ago(DAY),
        "generation": 1,
        "labels": {**_SELECTOR, "app.kubernetes.io/managed-by": "Helm"},
        "annotations": {
            "meta.helm.sh/release-name": "kiln",
            "meta.helm.sh/release-namespace": NAMESPACE,
        },
    }
    return obj


def _conditions(since, **statuses):
    return [
        {"type": type_, "status": str(status), "lastTransitionTime": ago(since)}
        for type_, status in statuses.items()
    ]


def _binding(role):
    return _part(
        f"{_RBAC}/v1",
        f"{role['kind']}Binding",
        f"{role['metadata']['name']}binding",
        role["metadata"].get("namespace"),
        roleRef={"apiGroup": _RBAC, "kind": role["kind"], "name": role["metadata"]["name"]},
        subjects=[{"kind": "ServiceAccount", "name": NAME, "namespace": NAMESPACE}],
    )


class Chart:
    def __init__(self):
        self._add_workload()
        self._add_rights()
        self._add_webhook()
        self.crd = crd("Oven", GROUP)
        self.crd["metadata"]["creationTimestamp"] = ago(DAY)
        self.crd["status"] = {"conditions": _conditions(DAY, Established=True)}
        made = {"creationTimestamp": ago(2 * HOUR), "generation": 1}
        self.oven = build(f"{GROUP}/v1", "Oven", "bread", "bakery", metadata=made, spec={"heat": 2})
        held = {"holderIdentity": f"{POD}_5993457e-d427-4c12-88ae-ab2b93055ce0"}
        held |= {"leaseDurationSeconds": 15, "acquireTime": ago(DAY), "renewTime": ago(1)}
        self.lease = build("coordination.k8s.io/v1", "Lease", LEASE, NAMESPACE, spec=held)
        self.node = build("v1", "Node", "worker-1", None)
        self.node["status"] = {"conditions": _conditions(9 * DAY, Ready=True)}
        self.logs = {False: stamped(f"{ago(DAY)}\tINFO\tsetup\tstarting manager", DAY)}

    def objects(self):
        parts = [part for part in vars(self).values() if part and "kind" in part]
        parts += [build("v1", "Namespace", name, None) for name in (NAMESPACE, "bakery")]
        return parts + [log(self.pod, text, previous=old) for old, text in self.logs.items()]

    def says(self, line, *seconds_ago):
        self.logs[False] += stamped(line, *seconds_ago)

    def keeps_failing(self, error):
        """With the longest of controller-runtime's pauses."""
        stack = "sigs.k8s.io/controller-runtime/pkg/internal/controller.(*Controller).Start.func2.2"
        self.says(f"{about_the_oven('Reconciler error', error)}\n{stack}", 3600, 2600, 1600, 600)

    def restarted(self, times, last_words, exit_code, seconds_ago, ran):
        (status,) = self.pod["status"]["containerStatuses"]
        end = {"startedAt": ago(seconds_ago + ran), "finishedAt": ago(seconds_ago)}
        end |= {"exitCode": exit_code, "reason": "Error"}
        status |= {"restartCount": times, "lastState": {"terminated": end}}
        status["state"] = {"running": {"startedAt": ago(seconds_ago - 1)}}
        self.pod["status"]["conditions"] = _conditions(seconds_ago - 10, Ready=True)
        self.logs[True] = stamped(last_words, seconds_ago)
        self.logs[False] = stamped(f"{ago(0)}\tINFO\tsetup\tstarting manager", seconds_ago - 1)

    def crash_loops(self, last_words, exit_code):
        self.restarted(26, last_words, exit_code, seconds_ago=100, ran=1)
        waiting = {"reason": "CrashLoopBackOff", "message": "back-off 5m0s restarting"}
        self.pod["status"]["containerStatuses"][0] |= {
            "ready": False,
            "state": {"waiting": waiting},
        }
        self.pod["status"]["conditions"] = _conditions(2 * HOUR, Ready=False)
        self.logs[False] = self.logs[True]
        for each in self.deployment, self.replica_set:
            each["status"] |= {"readyReplicas": 0, "availableReplicas": 0}
        self.deployment["status"]["conditions"] = _conditions(2 * HOUR, Available=False)
        self.endpoints["endpoints"][0]["conditions"]["ready"] = False
        self.lease["spec"]["renewTime"] = ago(100)

    def _add_workload(self):
        container = {
            "name": "manager",
            "image": "registry.example.com/kiln/manager:v0.8.1",
            "args": ["--leader-elect", "--health-probe-bind-address=:8081"],
            "ports": [{"name": "webhook-server", "containerPort": 9443}],
            "readinessProbe": {"httpGet": {"path": "/readyz", "port": 8081}},
            "resources": {"limits": {"cpu": "500m", "memory": "128Mi"}},
        }
        spec = {"serviceAccountName": NAME, "containers": [container]}
        template = {"metadata": {"labels": _SELECTOR}, "spec": spec}
        counts = ["replicas", "readyReplicas", "availableReplicas", "updatedReplicas"]
        parts = {
            "spec": {"replicas": 1, "selector": {"matchLabels": _SELECTOR}, "template": template},
            "status": dict.fromkeys([*counts, "observedGeneration"], 1),
        }
        self.deployment = _part("apps/v1", "Deployment", NAME, **parts)
        self.deployment["status"]["conditions"] = _conditions(DAY, Available=True, Progressing=True)
        owner = owned_by(self.deployment, controller=True)
        self.replica_set = _part("apps/v1", "ReplicaSet", POD[:-6], metadata=owner, **parts)
        running = {"name": "manager", "ready": True, "restartCount": 0}
        self.pod = _part(
            "v1",
            "Pod",
            POD,
            metadata=owned_by(self.replica_set, controller=True),
            spec={**spec, "nodeName": "worker-1"},
            status={
                "phase": "Running",
                "conditions": _conditions(DAY, Ready=True),
                "containerStatuses": [{**running, "state": {"running": {"startedAt": ago(DAY)}}}],
            },
        )

    def _add_rights(self):
        rules = [
            rule(GROUP, ["ovens"]),
            rule(GROUP, ["ovens/status"], ["get", "patch", "update"]),
            rule("", ["serviceaccounts", "services"]),
            rule("policy", ["poddisruptionbudgets"]),
            rule(_RBAC, ["clusterroles", "clusterrolebindings"]),
        ]
        self.account = _part("v1", "ServiceAccount", NAME)
        self.role = _part(f"{_RBAC}/v1", "ClusterRole", "kiln-manager-role", None, rules=rules)
        rules = [rule("coordination.k8s.io", ["leases"])]
        self.lease_role = _part(f"{_RBAC}/v1", "Role", "kiln-leader-election-role", rules=rules)
        self.binding, self.lease_binding = _binding(self.role), _binding(self.lease_role)

    def _add_webhook(self):
        ports = [{"port": 443, "targetPort": 9443, "protocol": "TCP"}]
        self.service = _part("v1", "Service", SERVICE, spec={"selector": _SELECTOR, "ports": ports})
        target = {"kind": "Pod", "name": POD, "namespace": NAMESPACE}
        self.endpoints = build(
            "discovery.k8s.io/v1",
            "EndpointSlice",
            f"{SERVICE}-66d8n",
            NAMESPACE,
            metadata={"labels": {"kubernetes.io/service-name": SERVICE}},
            addressType="IPv4",
            endpoints=[
                {"addresses": ["10.244.1.12"], "conditions": {"ready": True}, "targetRef": target}
            ],
            ports=[{"port": 9443}],
        )
        service = {"name": SERVICE, "namespace": NAMESPACE, "port": 443}
        webhook = {
            "name": "voven.kb.io",
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "failurePolicy": "Fail",
            "clientConfig": {"service": service, "caBundle": CA_BUNDLE},
            "rules": [
                {
                    "apiGroups": [GROUP],
                    "apiVersions": ["v1"],
                    "operations": ["CREATE", "UPDATE"],
                    "resources": ["ovens"],
                }
            ],
        }
        kind = "admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration"
        self.webhooks = _part(*kind, "kiln-validating", None, webhooks=[webhook])
