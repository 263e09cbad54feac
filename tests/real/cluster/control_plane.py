"""The programs that run in the world itself: their files, and their command lines."""

import base64
import json
import secrets

from functions.sandbox.credentials import write_key_pair
from tests.real.cluster.addresses import API_PORT, API_SERVICE, REGISTRY_PORT, SERVICES, WORLD

# Only a person at the command line, and opmedic's accounts.
AUDIT_POLICY = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    "omitStages": ["ResponseStarted"],
    "rules": [
        {"level": "Request", "users": ["admin"]},
        {"level": "Request", "userGroups": ["system:serviceaccounts:opmedic"]},
    ],
}
REGISTRY_CONFIG = {
    "version": "0.1",
    "storage": {"filesystem": {"rootdirectory": "registry"}},
    "http": {"addr": f"{WORLD}:{REGISTRY_PORT}"},
}
COREFILE = f"""cluster.local {{
    bind {WORLD}
    kubernetes cluster.local {{
        kubeconfig inside.kubeconfig
    }}
}}
"""

API_SERVER = [
    "kube-apiserver",
    "--etcd-servers=http://127.0.0.1:2379",
    f"--advertise-address={WORLD}",
    f"--secure-port={API_PORT}",
    f"--service-cluster-ip-range={SERVICES}",
    "--tls-cert-file=server.crt",
    "--tls-private-key-file=server.key",
    "--service-account-key-file=server.key",
    "--service-account-signing-key-file=server.key",
    "--service-account-issuer=https://kubernetes.default.svc",
    "--token-auth-file=tokens.csv",
    "--authorization-mode=RBAC",
    "--enable-admission-plugins=PodNodeSelector",  # to keep a namespace on one node
    "--kubelet-preferred-address-types=InternalIP",
    "--enable-aggregator-routing",  # to a webhook's pod, as no kube-proxy runs in the world
    "--default-unreachable-toleration-seconds=15",
    "--audit-policy-file=audit-policy.json",
    "--audit-log-path=logs/audit.log",
    "--audit-log-maxsize=100000",
]
FIRST = [
    ["etcd", "--data-dir=etcd", "--unsafe-no-fsync"],
    API_SERVER,
    ["docker-registry", "serve", "registry.yaml"],
]
_CLIENT = ["--kubeconfig=inside.kubeconfig", "--secure-port=0", "--leader-elect=false"]
ONCE_THE_API_SERVER_ANSWERS = [
    [
        "kube-controller-manager",
        *_CLIENT,
        "--service-account-private-key-file=server.key",
        "--root-ca-file=server.crt",
        "--flex-volume-plugin-dir=volume-plugins",  # it would make one in /usr/libexec
        "--node-monitor-grace-period=25s",
        "--node-eviction-rate=1",
        "--kube-api-qps=100",
        "--kube-api-burst=200",
    ],
    ["kube-scheduler", *_CLIENT],
    ["coredns", "-conf", "Corefile"],
]


def write_files(folder, url):
    """`url` is where the API server is reached from outside."""
    write_key_pair(folder / "server.crt", folder / "server.key", [WORLD, API_SERVICE])
    admin, own = secrets.token_hex(16), secrets.token_hex(16)
    authority = base64.b64encode((folder / "server.crt").read_bytes()).decode()
    files = {
        "token": own,
        "tokens.csv": f"{admin},admin,1,system:masters\n{own},sandbox,2,system:masters\n",
        "kubeconfig": _kubeconfig(url, authority, admin),
        "unaudited.kubeconfig": _kubeconfig(url, authority, own),
        "inside.kubeconfig": _kubeconfig(f"https://{WORLD}:{API_PORT}", authority, own),
        "audit-policy.json": json.dumps(AUDIT_POLICY),
        "registry.yaml": json.dumps(REGISTRY_CONFIG),
        "Corefile": COREFILE,
        "received.jsonl": "",
    }
    for name, text in files.items():
        (folder / name).write_text(text)


def _kubeconfig(url, authority, token):
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "real",
        "clusters": [
            {"name": "real", "cluster": {"server": url, "certificate-authority-data": authority}}
        ],
        "users": [{"name": "real", "user": {"token": token}}],
        "contexts": [{"name": "real", "context": {"cluster": "real", "user": "real"}}],
    }
    return json.dumps(config)
