"""A sandbox with opmedic installed, and the processes that run against it."""

import contextlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import urllib3

from benchmarks.kubelet import Kubelet, serving_logs
from benchmarks.workload import add_node
from functions.registry import FUNCTIONS
from functions.sandbox import objects
from functions.sandbox.control_plane import ControlPlane
from functions.sandbox.demo.stage import write_policy
from functions.sandbox.function_process import FunctionProcess
from functions.sandbox.knative.routing import MANIFESTS, Routing
from functions.sandbox.knative.services import apply_served, serving
from functions.sandbox.run_process import RunProcess

PEERS = Path(__file__).parent / "peers"
CATALOG, LOCK = "replace_catalog_pod", "release_leader_lock"
_RBAC = "rbac.authorization.k8s.io/v1"


@dataclass(frozen=True)
class Lab:
    plane: ControlPlane
    routing: Routing
    env: dict[str, str]
    peer_kubeconfig: Path
    kubelet: Kubelet
    as_admin: bool = False  # opmedic and its peers alike, so no admission policy applies

    def function(self, target: str) -> FunctionProcess:
        """Not yet started. It runs under its own account, as installed."""
        return FunctionProcess(target, self.kubeconfig_of(target), self.env)

    def kubeconfig_of(self, target: str) -> Path:
        if self.as_admin:
            return self.plane.kubeconfig
        (service,) = (each for each in self.routing.services if each.target == target)
        return self.plane.kubeconfig_for(service.namespace, service.account)

    def floor_function(self) -> FunctionProcess:
        return FunctionProcess("floor", self.kubeconfig_of(CATALOG), self.env, PEERS / "floor.py")

    def bare_function(self) -> FunctionProcess:
        kubeconfig = self.plane.kubeconfig if self.as_admin else self.peer_kubeconfig
        return FunctionProcess("bare", kubeconfig, self.env, PEERS / "bare.py")

    @contextlib.contextmanager
    def all_functions(self) -> Iterator[dict[str, FunctionProcess]]:
        """Those with rules. `notify` is started too, and is idle."""
        with serving(self.plane, self.routing, self.env) as processes:
            yield {target: processes[target] for target in FUNCTIONS}

    def run_process(self) -> RunProcess:
        """Not yet started."""
        return RunProcess(self.add_standalone_account(), self.env)

    def add_standalone_account(self) -> Path:
        """With the rights of all functions and their sources."""
        client, account = self.plane.client, "opmedic-standalone"
        client.create(objects.build("v1", "ServiceAccount", account, "opmedic"))
        subjects = [{"kind": "ServiceAccount", "name": account, "namespace": "opmedic"}]
        for binding in self.routing.manifests:
            if binding["kind"] in ("RoleBinding", "ClusterRoleBinding"):
                metadata = {"name": f"{binding['metadata']['name']}-standalone"}
                client.create(objects.merge(binding, {"metadata": metadata, "subjects": subjects}))
        return self.plane.kubeconfig_for("opmedic", account)

    def calls_by_accounts(self) -> int:
        """The API server's own count of requests by ServiceAccounts. It needs no audit log."""
        with urllib3.PoolManager(ca_certs=str(self.plane.certificate_file)) as pool:
            headers = {"Authorization": f"Bearer {self.plane.admin_token}"}
            metrics = pool.request("GET", f"{self.plane.url}/metrics", headers=headers)
        line = r'^apiserver_flowcontrol_dispatched_requests_total\{flow_schema="service-accounts".*'
        return sum(int(each.split()[-1]) for each in re.findall(line, metrics.data.decode(), re.M))


@contextlib.contextmanager
def installed(audit: bool) -> Iterator[Lab]:
    routing = Routing.read()
    settings = (MANIFESTS / "config" / "settings.env").read_text()
    with ControlPlane(audit=audit) as plane, serving_logs(plane) as kubelet:
        apply_served(plane.client, routing.manifests)
        add_node(plane.client)
        env = dict(re.findall(r"^(\w+)=(.*)$", settings, re.M)) | write_policy(plane)
        yield Lab(plane, routing, env, _peer_account(plane), kubelet)


def _peer_account(plane: ControlPlane) -> Path:
    """Outside opmedic's namespace, so that the peers do not pay for its admission policies."""
    rules = [
        {"apiGroups": [""], "resources": ["pods"], "verbs": ["get", "list", "watch", "delete"]}
    ]
    binding = {
        "roleRef": {"kind": "ClusterRole", "name": "peer"},
        "subjects": [{"kind": "ServiceAccount", "name": "peer", "namespace": "default"}],
    }
    plane.client.create(objects.build("v1", "ServiceAccount", "peer", "default"))
    plane.client.create(objects.build(_RBAC, "ClusterRole", "peer", None, rules=rules))
    plane.client.create(objects.build(_RBAC, "ClusterRoleBinding", "peer", None, **binding))
    return plane.kubeconfig_for("default", "peer")
