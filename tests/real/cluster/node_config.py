"""The configuration files of a node's programs."""

import json

from tests.real.cluster import addresses
from tests.real.cluster.addresses import REGISTRY, REGISTRY_PORT, WORLD

PAUSE_IMAGE = "pause:1"
SHUTDOWN_SECONDS = 20

_DBUS = """<busconfig>
  <listen>unix:path=/run/dbus/system_bus_socket</listen>
  <policy context="default">
    <allow own="*"/><allow send_destination="*"/><allow receive_sender="*"/>
  </policy>
</busconfig>
"""


def files(folder, number, cni_plugins):
    kubeconfig = str(folder.parent / "inside.kubeconfig")
    registry = f"http://{WORLD}:{REGISTRY_PORT}"
    return {
        "containerd.toml": _containerd(folder, cni_plugins),
        f"hosts/{REGISTRY}/hosts.toml": f'server = "{registry}"\n[host."{registry}"]\n',
        "resolv.conf": f"nameserver {WORLD}\n",
        "cni/pods.conflist": json.dumps(_cni(number)),
        "kubelet.json": json.dumps(_kubelet()),
        "kube-proxy.json": json.dumps(_kube_proxy(kubeconfig)),
        "dbus.xml": _DBUS,
    }


def _containerd(folder, cni_plugins):
    return f"""version = 2
disabled_plugins = ["io.containerd.internal.v1.opt"]
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{REGISTRY}/{PAUSE_IMAGE}"
restrict_oom_score_adj = true
disable_apparmor = true
cni = {{ bin_dir = "{cni_plugins}", conf_dir = "{folder}/cni" }}
registry = {{ config_path = "{folder}/hosts" }}
"""


def _cni(number):
    subnet = addresses.pods_of_node(number)
    ipam = {"type": "host-local", "subnet": subnet, "dataDir": "/run/cni-addresses"}
    bridge = {"type": "bridge", "isDefaultGateway": True, "hairpinMode": True, "ipam": ipam}
    return {"cniVersion": "1.0.0", "name": "pods", "plugins": [bridge]}


def _kubelet():
    return {
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        # Nothing outside the world can reach it.
        "authentication": {"anonymous": {"enabled": True}, "webhook": {"enabled": False}},
        "authorization": {"mode": "AlwaysAllow"},
        "cgroupDriver": "cgroupfs",
        "failCgroupV1": False,
        "failSwapOn": False,
        "protectKernelDefaults": True,
        "oomScoreAdj": 0,
        "volumePluginDir": "/var/lib/volume-plugins",
        "clusterDNS": [WORLD],
        "clusterDomain": "cluster.local",
        "resolvConf": "/dev/null",
        "registryPullQPS": 0,
        "shutdownGracePeriod": f"{SHUTDOWN_SECONDS}s",
        "evictionHard": {"nodefs.available": "10%"},
        # The rest only shortens waits.
        "evictionPressureTransitionPeriod": "5s",
        "nodeLeaseDurationSeconds": 20,
        "nodeStatusUpdateFrequency": "4s",
        "nodeStatusReportFrequency": "5m",
        "volumeStatsAggPeriod": "5s",
    }


def _kube_proxy(kubeconfig):
    return {
        "apiVersion": "kubeproxy.config.k8s.io/v1alpha1",
        "kind": "KubeProxyConfiguration",
        "clientConnection": {"kubeconfig": kubeconfig},
        "clusterCIDR": addresses.PODS,
        "mode": "iptables",
        "oomScoreAdj": 0,
        # Zero leaves the kernel's own values alone.
        "conntrack": {"maxPerCore": 0, "tcpEstablishedTimeout": "0s", "tcpCloseWaitTimeout": "0s"},
    }
