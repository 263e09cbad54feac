"""The leader-for-life operator of `program.py`, deployed in a namespace of its own."""

import contextlib
import itertools
import secrets
from pathlib import Path

from functions.sandbox import objects
from tests.real.cluster import eventually, images
from tests.real.cluster.opmedic import RECEIVER

NAME, LOCK = "db-operator", "db-operator-lock"
_RBAC = "rbac.authorization.k8s.io/v1"


class Operator:
    """Its pods run only on the nodes that it is allowed on."""

    @classmethod
    @contextlib.contextmanager
    def deployed(cls, real, node, kind="Deployment", replicas=1, ignored=False):
        operator = cls(real, kind)
        annotations = {"opmedic/ignore": "true"} if ignored else {}
        home = objects.namespace(operator.namespace, metadata={"annotations": annotations})
        operator.allow_on(node)
        *_, workload = real.apply(home, *operator._account(), operator._workload(replicas))
        try:
            yield operator
        finally:
            real.client.delete(workload)  # or its pods would live on into the next test
            real.client.delete(home)

    def __init__(self, real, kind):
        self._real, self._kind = real, kind
        self.namespace = f"db-{secrets.token_hex(3)}"
        self.workload = f"{kind.lower()}/{NAME}"

    def allow_on(self, node):
        node.label(self.namespace, "allowed")

    def forbid_on(self, node):
        node.label(self.namespace, None)

    def kubectl(self, *arguments):
        return self._real.kubectl("-n", self.namespace, *arguments)

    def pods(self):
        return self._real.client.list("Pod", self.namespace)

    def lock(self):
        return self._real.client.find("ConfigMap", LOCK, self.namespace)

    def terms(self):
        """For each process that has led, its heartbeats. The last is the newest leader."""
        terms = {}
        for post in self._real.received(f"/leading/{self.namespace}"):
            terms.setdefault(post["body"]["term"], []).append(post["body"])
        return list(terms.values())

    def wait_for_leader(self, after=0):
        """The pod of a leader that began after that many terms."""

        def leader():
            uids = [beats[0]["uid"] for beats in self.terms()[after:]]
            running = (pod for pod in self.pods() if pod["status"]["phase"] == "Running")
            return next((pod for pod in running if pod["metadata"]["uid"] in uids[-1:]), None)

        return eventually(leader, lambda: f"a leader\n{self.describe()}")

    @contextlib.contextmanager
    def changing_leader(self):
        """What the block does must end with a new leader."""
        before = len(self.terms())
        yield
        self.wait_for_leader(after=before)

    def wait_for_standby(self, holder):
        """Until a running pod has found twice that `holder` has the lock."""
        line = f"The lock is held by {holder['metadata']['name']}."

        def waits():
            others = [p for p in self.pods() if p["metadata"]["uid"] != holder["metadata"]["uid"]]
            return any(self._real.logs(pod).count(line) > 1 for pod in others)

        eventually(waits, lambda: f"a pod that waits for the lock\n{self.describe()}")

    def has_had_two_leaders_at_once(self):
        spans = sorted((beats[0]["at"], beats[-1]["at"]) for beats in self.terms())
        return any(start <= end for (_, end), (start, _) in itertools.pairwise(spans))

    def describe(self):
        return self.kubectl("get", "pods,configmaps,events", "-o", "wide").stdout

    def _account(self):
        rules = [{"apiGroups": [""], "resources": ["configmaps"], "verbs": ["get", "create"]}]
        binding = {
            "roleRef": {"kind": "Role", "name": NAME},
            "subjects": [{"kind": "ServiceAccount", "name": NAME}],
        }
        return [
            objects.build("v1", "ServiceAccount", NAME, self.namespace),
            objects.build(_RBAC, "Role", NAME, self.namespace, rules=rules),
            objects.build(_RBAC, "RoleBinding", NAME, self.namespace, **binding),
        ]

    def _workload(self, replicas):
        program = {"/operator.py": Path(__file__).with_name("program.py")}
        env = {"LOCK": LOCK, "WITNESS": RECEIVER}
        command = ["python", "-I", "/operator.py"]
        image = self._real.push(f"{NAME}:1", *images.python(), program, cmd=command, env=env)
        fields = {"NAMESPACE": "namespace", "POD": "name", "UID": "uid"}
        container = {
            "name": "operator",
            "image": f"{image}@{self._real.digest(image)}",
            "env": [
                {"name": name, "valueFrom": {"fieldRef": {"fieldPath": f"metadata.{field}"}}}
                for name, field in fields.items()
            ],
            "resources": {"requests": {"cpu": "20m"}},
            "volumeMounts": [{"name": "scratch", "mountPath": "/tmp"}],
        }
        pod = {
            "serviceAccountName": NAME,
            "nodeSelector": {self.namespace: "allowed"},
            # The usual default, so that a slow reboot is not taken for a lost node.
            "tolerations": [
                {
                    "key": "node.kubernetes.io/unreachable",
                    "operator": "Exists",
                    "effect": "NoExecute",
                    "tolerationSeconds": 300,
                }
            ],
            "containers": [container],
            "volumes": [{"name": "scratch", "emptyDir": {"sizeLimit": "4Mi"}}],
        }
        spec = {
            "replicas": replicas,
            "selector": {"matchLabels": {"app": NAME}},
            "template": {"metadata": {"labels": {"app": NAME}}, "spec": pod},
        }
        metadata = {"labels": {"opmedic/operator": "true"}}
        return objects.build(
            "apps/v1", self._kind, NAME, self.namespace, metadata=metadata, spec=spec
        )
