"""Each way in which a pod fails, and what to do about it."""

import enum
from dataclasses import dataclass
from typing import NamedTuple

from functions.core.model.findings import Facts, Link
from functions.core.operators.logs.errors import Known
from functions.core.operators.logs.judging import Logged
from functions.core.operators.operator import Setting
from functions.core.resources.pods import Pod


class Trouble(enum.Enum):
    """Each as it ends the sentence "The pod ...". The most telling come first."""

    OUT_OF_MEMORY = "runs out of memory"
    NOT_PULLED = "cannot pull its image"
    CRASHING = "keeps crashing"
    NOT_STARTED = "cannot start its container"
    UNSCHEDULABLE = "fits on no node"
    GATED = "is held back from scheduling"
    NO_MOUNT = "cannot mount a volume"
    NODE_LOST = "is on a node that is not Ready"
    NOT_READY = "does not become Ready"
    CUT_OFF = "is Ready, but cannot reach the API server"
    PANICKING = "is Ready, but panics again and again"
    ENDED = "has ended"


class Advice(NamedTuple):
    advice: str
    setting: Setting | None = None  # None if nothing in the pod's spec has to change


_FOR_ITS_NODE = Advice(
    "Use an image that is built for the node's architecture, or restrict the pod to matching "
    "nodes, with a node selector on kubernetes.io/arch.",
    Setting.PLACEMENT,
)
# By a finding's code.
CURES = {
    # Pulls
    "image-name-invalid": Advice("Correct the image's name, which is not valid.", Setting.IMAGE),
    "image-short-name": Advice(
        "Use the image's fully qualified name, which begins with its registry, such as docker.io/.",
        Setting.IMAGE,
    ),
    "image-never-pulled": Advice(
        "Load the image onto the node, or change imagePullPolicy from Never.", Setting.IMAGE
    ),
    "image-not-found": Advice(
        "Correct the image's name or tag, or push it to the registry or mirror in use.",
        Setting.IMAGE,
    ),
    "image-not-in-mirror": Advice("Copy the image to the mirror, which does not have it."),
    "mirror-for-digests-only": Advice(
        "Add an ImageTagMirrorSet for that repository and copy the tag to the mirror, or use a "
        "version that names its images by digest."
    ),
    "image-wrong-platform": _FOR_ITS_NODE,
    "image-format-unsupported": Advice(
        "Use a newer image, or push this one again in the OCI or Docker schema 2 format.",
        Setting.IMAGE,
    ),
    "image-rejected": Advice(
        "Allow the image in the cluster's signature policy or list of registries, or use one that "
        "is allowed. A mirror needs a copy of the signatures too."
    ),
    "image-unauthorized": Advice(
        "Provide a valid pull secret for that registry, and check the image's name: some "
        "registries also refuse an image that does not exist.",
        Setting.PULL_SECRET,
    ),
    "pull-secret-missing": Advice("Create that pull secret in the pod's namespace."),
    "registry-untrusted": Advice(
        "Add the CA of the registry, or of a proxy in front of it, to the CAs that are trusted "
        "for image pulls. If the certificate has expired or is for another name, replace it."
    ),
    "registry-without-tls": Advice("Serve the registry over HTTPS, or list it as insecure."),
    "registry-unreachable": Advice(
        "Check that the registry is up, and the DNS, firewall and proxy on the way to it. If the "
        "cluster is disconnected, mirror the image."
    ),
    "registry-rate-limit": Advice(
        "Wait for the registry's rate limit to pass. To avoid it, use a pull secret or a mirror."
    ),
    "no-space-for-image": Advice("Free or add disk space where the image is pulled to."),
    "image-not-pulled": Advice(
        "The cause is not known. Pull the image with crictl on a node to see the whole error. "
        "Most often the name is wrong, or a pull secret, a mirror or a CA is missing."
    ),
    # Starts
    "container-cannot-run": Advice(
        "It never ran, so it has no log. Fix what the runtime's error names.", Setting.OTHER
    ),
    "container-not-started": Advice("Fix what the kubelet's error names.", Setting.OTHER),
    "runs-as-root": Advice(
        "Set a runAsUser other than 0 in its securityContext, or use an image that has one.",
        Setting.OTHER,
    ),
    "no-sandbox": Advice("Look at the network plugin and the container runtime of its node."),
    "unschedulable": Advice(
        "Free or add a node that fits, or change the pod's node selector or tolerations.",
        Setting.PLACEMENT,
    ),
    "no-room": Advice(
        "Free or add a node with room, or lower the pod's requests.", Setting.RESOURCES
    ),
    "volume-not-bound": Advice(
        "Look at its PersistentVolumeClaim: it needs a StorageClass that works, and a volume that "
        "one of the nodes can reach."
    ),
    "scheduling-gated": Advice(
        "Repair the controller that should remove that gate. If it is gone for good, remove the "
        "gate from the pod's spec.schedulingGates."
    ),
    "volume-not-mounted": Advice(
        "Repair the volume, or the storage driver that should provide it."
    ),
    "volume-in-use": Advice("Stop the pod that holds the volume; a rolling update never does."),
    "node-lost": Advice(
        "Bring the node back, or remove it, so that the pod is recreated elsewhere."
    ),
    # Kills
    "out-of-memory": Advice("Give it more memory.", Setting.RESOURCES),
    "killed": Advice(
        "Exit code 137 means that something killed the container, most often for lack of memory. "
        "A runtime does not always report that. If the node's kernel log shows such a kill, give "
        "it more memory.",
        Setting.RESOURCES,
    ),
    "killed-by-probe": Advice(
        "If it is only slow, give the probe more time, or the container more CPU.", Setting.OTHER
    ),
    "probe-wrong-port": Advice(
        "Point the probe at the port that the program serves.", Setting.OTHER
    ),
    # What the program itself says
    "crashing": Advice("The cause is not known. Read the logs of its last run."),
    "not-ready": Advice("The cause is not known. Read its logs to see what it waits for."),
    "wrong-architecture": _FOR_ITS_NODE,
    "cpu-too-old": Advice(
        "Restrict the pod to nodes with a newer CPU, or give the nodes' virtual machines a newer "
        "CPU model.",
        Setting.PLACEMENT,
    ),
    "broken-image": Advice(
        "Use another version of the image, or correct the command.", Setting.IMAGE
    ),
    "heap-exhausted": Advice(
        "Raise its memory limit, and its heap size if set.", Setting.RESOURCES
    ),
    "missing-variable": Advice("Set that variable.", Setting.ENVIRONMENT),
    "wrong-flags": Advice(
        "Correct the container's arguments, or use the image version that they were written for.",
        Setting.OTHER,
    ),
    "missing-file": Advice(
        "Mount the Secret or ConfigMap that should hold that file, or correct the path.",
        Setting.OTHER,
    ),
    "file-not-accessible": Advice(
        "Give it a volume that it may use at that path, or correct the user, fsGroup or "
        "readOnlyRootFilesystem in its securityContext.",
        Setting.OTHER,
    ),
    "port-in-use": Advice(
        "Give it another port. With hostNetwork, it shares the node's ports.", Setting.OTHER
    ),
    "too-many-open-files": Advice(
        "Raise fs.inotify.max_user_instances, or the limit on open files, on its node."
    ),
    "invalid-catalog-cache": Advice(
        "Rebuild the catalog's image, and build its cache with the opm that serves it."
    ),
    "bundle-too-large": Advice(
        "Choose a version whose bundle fits in a ConfigMap, which holds 1 MiB."
    ),
    "forbidden": Advice("Give its service account that permission.", Setting.RIGHTS),
    "token-refused": Advice(
        "Check that its service account still exists, and delete the pod to get a new token."
    ),
    "missing-api": Advice(
        "Install the CRD or the operator that provides it. If Kubernetes has removed that API, "
        "upgrade this operator."
    ),
    "api-not-answering": Advice(
        "Repair the server of that APIService, or delete it if it is unused."
    ),
    "undecodable-resource": Advice("Find the resource with that value, and correct or delete it."),
    "webhook-fails": Advice("Repair that webhook, or remove it if its operator is gone."),
    "caches-not-synced": Advice(
        "Look earlier in its logs for a list that fails. If there is none, give it more CPU or a "
        "longer time to sync."
    ),
    "leadership-lost": Advice(
        "It could not renew its Lease in time. Check that the API server and etcd answer quickly "
        "and that it is not short of CPU, or give it a longer lease duration and renew deadline."
    ),
    "panic": Advice("This is a bug in the operator. Look for a version that fixes it."),
    "api-server-behind-proxy": Advice(
        "Add the API server's exact address to NO_PROXY, since some clients ignore ranges, "
        "or set HTTP_PROXY and HTTPS_PROXY to empty values.",
        Setting.ENVIRONMENT,
    ),
    "api-server-blocked-by-policy": Advice(
        "Add a NetworkPolicy that allows egress from this pod to the API server. Use the addresses "
        "and port of the endpoints of Service default/kubernetes, not the Service's own."
    ),
    "api-server-untrusted": Advice(
        "Check that ConfigMap kube-root-ca.crt has the API server's CA, that the certificate is "
        "valid for that address, and that no proxy is in between. Then delete the pod."
    ),
    "api-server-unreachable": Advice(
        "Check the network path from its node to the API server: kube-proxy, the network plugin, "
        "firewalls, and a service mesh's sidecar."
    ),
    # Ends
    "over-storage-limit": Advice(
        "Raise its ephemeral-storage limit or the emptyDir's sizeLimit, or have it write less.",
        Setting.RESOURCES,
    ),
    "node-pressure": Advice(
        "Free up the resource that its node is short of, and set the pod's requests to what it "
        "really uses.",
        Setting.RESOURCES,
    ),
    "rejected-by-node": Advice(
        "Fix what its node lacks, or remove the toleration or nodeName that sends the pod there.",
        Setting.PLACEMENT,
    ),
    "ended": Advice("Look at its node and its Events to see what stopped it."),
}


@dataclass(frozen=True)
class PodFault(Facts):
    pod: Pod
    trouble: Trouble
    code: str
    says: str
    is_lasting: bool  # it cannot pass by itself, or has had its time
    container: str = ""
    quote: str = ""
    image: str = ""
    memory_limit: str = ""
    is_pod_limit: bool = False  # that limit is the whole pod's
    probe: str = ""  # liveness, readiness or startup, if that fails
    closed_port: str = ""  # the probe's, if it finds nothing there
    health_port: str = ""  # where the program serves its probes instead
    architecture: str = ""  # its node's, if the image does not fit that
    logged: Logged[Known] | None = None  # the error in its log that explains it
    blamed: tuple[Link, ...] = ()  # other objects that are in its way
    particular_cure: Advice | None = None  # where the details say more than the code

    @property
    def cure(self) -> Advice:
        return self.particular_cure or CURES[self.code]

    @property
    def advice(self) -> str:
        return self.cure.advice

    @property
    def link(self) -> Link:
        return Link(self.pod.ref, self.says, self.quote)

    @property
    def commands(self) -> tuple[tuple[str, ...], ...]:
        pod = self.pod
        has_a_log = self.logged or self.trouble in (Trouble.CRASHING, Trouble.NOT_READY)
        if not has_a_log or not self.container:
            return ()
        logs = ("logs", "-n", pod.namespace, pod.name, f"--container={self.container}")
        has_restarted = self.trouble == Trouble.CRASHING and not pod.is_terminal
        return ((*logs, "--previous") if has_restarted else logs,)
