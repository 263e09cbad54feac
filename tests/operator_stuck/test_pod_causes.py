"""Why a pod fails: from its status as a kubelet writes it, its Events, and its log."""

import pytest

from tests.operator_stuck import helm_world as helm
from tests.operator_stuck import world as w
from tests.operator_stuck.world import ago, merged, obj
from tests.support.cases import FIXTURES
from tests.support.incidents import incidents
from tests.support.logs import log, recurring, stamped, without_logs
from tests.support.table import ALL_RULES, NOW, findings
from tests.support.views import from_a_dump, in_a_sweep, in_every_view

NO_COMMAND = 'unable to start container process: exec: "/run": stat /run: no such file or directory'
NEVER_RAN = {"reason": "StartError", "exitCode": 128, "startedAt": "1970-01-01T00:00:00Z"}


@pytest.mark.parametrize(
    ("end", "code", "says", "has_a_log"),
    [
        ({**NEVER_RAN, "message": NO_COMMAND}, "container-cannot-run", "does not exist", False),
        ({"reason": "Error", "exitCode": 137}, "killed", "memory limit is 128Mi", True),
        ({"reason": "Error", "exitCode": 2}, "crashing", "code 2", True),
    ],
)
def test_a_young_pod_that_loops(end, code, says, has_a_log):
    last = {"terminated": {**end, "finishedAt": w.NEW}}
    pod = w.waiting("CrashLoopBackOff", restarts=3, last=last, since=w.NEW)
    young = w.merged(w.UNAVAILABLE, w.born(w.NEW))
    (finding,) = findings(w.down(pod, deployment=young), ALL_RULES)
    assert finding.code == code
    assert says in finding.evidence
    assert any("logs" in command for command in finding.commands) == has_a_log


def test_a_container_that_never_ran_keeps_its_code_between_the_back_offs():
    (finding,) = findings(w.down(w.waiting("RunContainerError", NO_COMMAND)), ALL_RULES)
    assert finding.code == "container-cannot-run"


def ended(code, ran=0.1, until=1, reason="Error", **rest):
    times = {"startedAt": ago(until + ran), "finishedAt": ago(until)}
    return {"terminated": {"exitCode": code, "reason": reason, **times, **rest}}


def having(**container):
    return {"spec": {"containers": [{"name": "main", "image": "x.io/db:1", **container}]}}


def down(pod, *more):
    return helm.running(*more, deployment=w.UNAVAILABLE, pod=pod)


def crashing(end, *more, **container):
    pod = w.waiting("CrashLoopBackOff", restarts=9, last=end)
    return down(merged(pod, having(**container)), *more)


def said(*lines, previous=True):
    return log(helm.pod(), "".join(stamped(each, 61) for each in lines), "main", previous)


def event(reason, message, minutes=1.05, container="main", pod="db-1-a"):
    about = {"involvedObject": {"fieldPath": f"spec.containers{{{container}}}"}}
    name = {"metadata": {"name": f"{pod}.{reason.lower()}"}, "lastTimestamp": ago(minutes)}
    return merged(w.warning("Pod", pod, reason, message), about | name)


def egress(*rules):
    spec = {"podSelector": {}, "policyTypes": ["Egress"], "egress": list(rules)}
    return obj("NetworkPolicy", "fence", spec=spec)


def ready_again(end, restarts, up):
    state = {"running": {"startedAt": ago(up)}}
    container = {"name": "main", "ready": True, "restartCount": restarts}
    status = {"containerStatuses": [container | {"state": state, "lastState": end}]}
    return helm.running(pod={"status": status})


def ready_with(line, *seconds_ago):
    container = {"name": "main", "ready": True, "state": {"running": {"startedAt": w.OLD}}}
    told = log(helm.pod(), stamped(line, *seconds_ago), "main")
    return helm.running(told, pod={"status": {"containerStatuses": [container]}})


NO_ROOM = "Pod was rejected: The node had condition: [DiskPressure]."
REJECTED = {"phase": "Failed", "reason": "Evicted", "message": NO_ROOM}


def replaced(*minutes, up, status=None):
    status = status or {"phase": "Failed", "reason": "Evicted", "message": OVER_LIMIT}
    gone = [
        w.pod(f"db-1-{each}", **merged(w.unready({}, since=ago(each)), {"status": status}))
        for each in minutes
    ]
    return helm.running(*gone, pod=w.born(ago(up)))


def unscheduled(message="", **spec):
    told = w.shows(w.condition("PodScheduled", "Unschedulable", message, "False"), phase="Pending")
    return down(told | {"spec": {"nodeName": None, **spec}})


def not_pulled(message, *more, image="x.io/db:1"):
    return down(merged(w.waiting("ErrImagePull", message), having(image=image)), *more)


def mirror(kind, field, source="x.io"):
    return obj(kind, "mirror", spec={field: [{"source": source}]})


OVER_LIMIT = "Pod ephemeral local storage usage exceeds the total limit of containers 5Mi."
PROBE = {"httpGet": {"port": 8080}}
CLOSED = 'probe failed: Get "http://10.1.0.1:8080/": dial tcp 10.1.0.1:8080: connection refused'
FAILED = event("Unhealthy", f"Liveness {CLOSED}")
KILL = event("Killing", "Container main failed liveness probe, will be restarted")
OLD_KILL = KILL | {"lastTimestamp": ago(9)}
CALL = 'E0101 00:00:00.0 1 main.go:1] Get "https://10.96.0.1:443/api?timeout=32s": '
NO_ANSWER = f"{CALL}dial tcp 10.96.0.1:443: i/o timeout"
TIMEOUT = said(NO_ANSWER)
STEADILY = range(305, 0, -30)
PANIC = (
    '{"level":"info","msg":"Observed a panic in reconciler: runtime error: index out of range",'
    '"controllerKind":"Db","namespace":"shop","name":"orders"}',
    "panic: runtime error: index out of range [recovered]",
)
DENIED = (
    'E0101 00:00:00.0 1 r.go:1] secrets is forbidden: User "system:serviceaccount:shop:db" cannot '
    'list resource "secrets" in API group "" at the cluster scope'
)
ARM = obj("Node", "node", labels={"kubernetes.io/arch": "arm64"}, **w.shows(w.condition("Ready")))
BY_DIGEST = mirror("ImageDigestMirrorSet", "imageDigestMirrors")
NO_ROUTE = "pinging container registry x.io: dial tcp 192.0.2.1:443: i/o timeout"
UNREADY = w.unready({"running": {}})
OOM = {"reason": "OOMKilled"}

# The objects, the code, and words that the finding must have without its quote.
CAUSES = {
    "a probe kills it": (
        crashing(ended(0, ran=0.5), KILL, FAILED, livenessProbe=PROBE),
        "killed-by-probe",
        "nothing listens on port 8080",
    ),
    "it exits with 1 when a probe stops it": (
        crashing(ended(1, ran=0.5), KILL, livenessProbe=PROBE),
        "killed-by-probe",
        "liveness",
    ),
    "it exits by itself, and a probe has failed": (
        crashing(ended(1, ran=0.5), FAILED, OLD_KILL, livenessProbe=PROBE),
        "crashing",
        "not known",
    ),
    "it panics, and a probe has failed": (
        crashing(ended(2, ran=0.5), FAILED, said(*PANIC), livenessProbe=PROBE),
        "panic",
        "index out of range",
    ),
    "killed sooner than its probe could": (
        crashing(ended(137), FAILED, OLD_KILL, livenessProbe=PROBE),
        "killed",
        "memory",
    ),
    "the probe is another container's": (
        crashing(ended(137, ran=0.5), event("Unhealthy", f"Liveness {CLOSED}", container="proxy")),
        "killed",
        "memory",
    ),
    "a flag has another port": (
        crashing(
            ended(0, ran=0.5),
            KILL,
            FAILED,
            livenessProbe=PROBE,
            args=["--health-probe-bind-address=:8081"],
        ),
        "probe-wrong-port",
        "from 8080 to 8081",
    ),
    "its log has another port": (
        down(
            merged(UNREADY, having(readinessProbe=PROBE)),
            event("Unhealthy", f"Readiness {CLOSED}"),
            said(
                'INFO starting server {"name": "health probe", "addr": "[::]:9440"}', previous=False
            ),
        ),
        "probe-wrong-port",
        "readiness probe from 8080 to 9440",
    ),
    "the pod's own limit": (
        down(
            w.waiting("CrashLoopBackOff", restarts=9, last=ended(137, **OOM))
            | merged(having(), {"spec": {"resources": {"limits": {"memory": "32Mi"}}}})
        ),
        "out-of-memory",
        "whole pod's 32Mi",
    ),
    "another architecture": (
        crashing(ended(1), said("exec /manager: exec format error"), ARM),
        "wrong-architecture",
        "node node is arm64",
    ),
    "perhaps another architecture": (crashing(ended(1), ARM), "crashing", "built for arm64"),
    "no loader": (
        crashing(ended(1), said("exec /manager: no such file or directory")),
        "broken-image",
        "/manager",
    ),
    "no command": (crashing(ended(127), said("sh: 1: curl: not found")), "broken-image", "curl"),
    "a shell ran a part of a password": (
        crashing(ended(127), said("sh: 1: x7Kq29: not found")),
        "crashing",
        "not known",
    ),
    "a variable, by its termination message": (
        crashing(ended(1, message="WATCH_NAMESPACE must be set")),
        "missing-variable",
        "`env` or `extraEnv`",
    ),
    "a flag": (
        crashing(ended(2), said("flag provided but not defined: -metrics-addr")),
        "wrong-flags",
        "-metrics-addr",
    ),
    "a read-only file system": (
        crashing(ended(1), said("Error: mkdir /tmp/certs: read-only file system")),
        "file-not-accessible",
        "/tmp/certs",
    ),
    "a panic": (crashing(ended(2), said(*PANIC)), "panic", "Correct Db shop/orders"),
    "a right": (crashing(ended(1), said(DENIED)), "no-rule", "secrets"),
    "never Ready for a right": (
        down(UNREADY, log(helm.pod(), recurring(DENIED), "main")),
        "no-rule",
        "does not become Ready",
    ),
    "a proxy": (
        crashing(ended(1), said(f"{CALL}Forbidden")),
        "api-server-behind-proxy",
        "NO_PROXY",
    ),
    "a policy": (
        crashing(ended(1), TIMEOUT, egress({"to": [{"podSelector": {}}]})),
        "api-server-blocked-by-policy",
        "NetworkPolicy fence",
    ),
    "a policy for the Service's port": (
        crashing(ended(1), TIMEOUT, egress({"ports": [{"port": 443}]})),
        "api-server-blocked-by-policy",
        "may not cover",
    ),
    "a policy that allows it": (
        crashing(ended(1), TIMEOUT, egress({})),
        "api-server-unreachable",
        "kube-proxy",
    ),
    "a leader whose calls time out": (
        crashing(ended(1), said(f"{CALL}context deadline exceeded", "ERROR leader election lost")),
        "leadership-lost",
        "renew",
    ),
    "Ready between slow crashes": (
        ready_again(ended(137, ran=18, until=12, **OOM), restarts=6, up=12),
        "out-of-memory",
        "Ready only between them",
    ),
    "evicted again and again": (replaced(20, 30, 40, up=8), "over-storage-limit", "5Mi"),
    "rejected long after the node's taint": (
        replaced(0.5, 0.52, 0.54, 2, up=0.48, status=REJECTED),
        "rejected-by-node",
        "DiskPressure",
    ),
    "only an Event tells of the eviction": (
        [
            *replaced(2, 3, 4, up=1, status={"phase": "Succeeded"}),
            event("Evicted", OVER_LIMIT, pod="db-1-3"),
        ],
        "over-storage-limit",
        "Evicted",
    ),
    "a panic after a line that names a resource": (
        crashing(ended(2), said('INFO Reconciling {"namespace": "shop", "name": "a"}', PANIC[1])),
        "panic",
        "while it handles shop/a",
    ),
    "Ready, and it survives each panic": (
        ready_with(PANIC[0], 300, 200, 100, 10),
        "panic",
        "Db shop/orders",
    ),
    "Ready, and cut off": (
        [*ready_with(NO_ANSWER, *STEADILY), egress()],
        "api-server-blocked-by-policy",
        "is Ready, but",
    ),
    "no certificate": (
        down(
            w.waiting("ContainerCreating", phase="Pending"),
            event("FailedMount", 'MountVolume.SetUp failed: secret "db-tls" not found'),
        ),
        "volume-not-mounted",
        "cert-manager",
    ),
    "no priority class": (
        helm.running(
            deployment=w.UNAVAILABLE,
            pod=None,
            replicas=w.shows(
                w.condition(
                    "ReplicaFailure", "FailedCreate", "no PriorityClass with name a was found"
                )
            ),
        ),
        "no-priority-class",
        "PriorityClass a",
    ),
    "no room": (unscheduled("0/3 nodes are available: 3 Insufficient cpu."), "no-room", "requests"),
    "a gate": (unscheduled(schedulingGates=[{"name": "x.io/a"}]), "scheduling-gated", "x.io/a"),
    "root": (
        down(
            w.waiting("CreateContainerConfigError", "has runAsNonRoot and image will run as root")
        ),
        "runs-as-root",
        "runAsUser",
    ),
    "no command, by CRI-O": (
        down(w.waiting("CreateContainerError", "executable file `/run` not found in $PATH")),
        "container-cannot-run",
        "/run does not exist",
    ),
    "no pull secret": (
        not_pulled(
            "401 Unauthorized",
            event("FailedToRetrieveImagePullSecret", "Unable to get some image pull secrets (key)"),
        ),
        "pull-secret-missing",
        "pull secret key",
    ),
    "a tag": (not_pulled(NO_ROUTE, BY_DIGEST), "mirror-for-digests-only", "ImageTagMirrorSet"),
    "a tag that is mirrored": (
        not_pulled(NO_ROUTE, BY_DIGEST, mirror("ImageTagMirrorSet", "imageTagMirrors")),
        "registry-unreachable",
        "firewall",
    ),
    "a tag of another registry": (
        not_pulled(NO_ROUTE, BY_DIGEST, image="x.iota/db:1"),
        "registry-unreachable",
        "firewall",
    ),
}
HEALTHY = {
    "the API server restarted": ready_with(NO_ANSWER, 70, 50, 30, 10),
    "a call times out now and then": ready_with(NO_ANSWER, 1500, 900, 400, 10),
    "another cluster is down": ready_with(NO_ANSWER.replace("10.96.0.1", "192.0.2.7"), *STEADILY),
    "it still renews its Lease": [
        *ready_with(NO_ANSWER, *STEADILY),
        obj("Lease", "db", spec={"holderIdentity": "db-1-a_1", "renewTime": ago(0.1)}),
    ],
    "its panics have passed": ready_with(PANIC[0], 4000, 3900, 3800),
    "it has outlived its crashes": ready_again(ended(1, ran=2, until=9), restarts=40, up=9),
    "a few crashes at its start": ready_again(ended(1), restarts=4, up=0.5),
    "its node rebooted": ready_again(ended(255, ran=5, reason="Unknown"), restarts=6, up=0.5),
    "one long run after old crashes": ready_again(ended(1, ran=50), restarts=30, up=1),
    "its evictions have passed": replaced(30, 31, 32, up=29),
    "its replicas were evicted together": replaced(9, 9.0001, 9.0002, up=1),
    "rejected until the node got its taint": replaced(0.5, 0.52, 0.54, up=0.48, status=REJECTED),
    "its nodes shut down in turn": replaced(
        2,
        4,
        6,
        up=1,
        status={"phase": "Failed", "reason": "Terminated", "message": "node shutdown"},
    ),
}


@pytest.mark.parametrize(("objects", "code", "words"), CAUSES.values(), ids=CAUSES)
def test_a_failing_pod_gets_its_cause(objects, code, words):
    (finding,) = findings(objects, ALL_RULES)
    assert (finding.rule, finding.code) == ("failing-operator-pod", code)
    # An event about a workload that looks healthy is dropped, so a sweep has to find these.
    for view in (in_a_sweep, from_a_dump):
        assert [each.evidence for each in view(objects, ALL_RULES, NOW)] == [finding.evidence]
    assert words in f"{finding.problem} {finding.evidence} {finding.remedy}"


@pytest.mark.parametrize("objects", HEALTHY.values(), ids=HEALTHY)
def test_a_pod_that_has_recovered_is_left_alone(objects):
    assert findings(objects, ALL_RULES) == []


def test_a_dead_pod_whose_end_only_an_event_tells_is_explained():
    dead = merged(w.unready({}), w.phase("Succeeded"))
    told = w.warning("Pod", "main-a", "Evicted", OVER_LIMIT, "olm")
    (finding,) = in_every_view(w.running(told, catalog_pod=dead), ALL_RULES, NOW)
    assert finding.rule == "dead-catalog-pod"
    assert "Evicted: ephemeral local storage" in finding.evidence


def test_an_unknown_cause_is_called_unknown_and_only_quoted():
    (finding,) = in_every_view(crashing(ended(3), said("the zebra is gone")), ALL_RULES, NOW)
    assert "not known" in finding.remedy
    assert "the zebra is gone" in finding.evidence
    (sent,) = findings(crashing(ended(3), said("the zebra is gone")), ALL_RULES)
    assert "zebra" not in str(sent.summary())


@pytest.mark.parametrize(
    "incident", incidents(FIXTURES / "pod-incidents"), ids=lambda each: each.folder.name
)
def test_an_incident_gets_the_cause_and_a_remedy_that_fits(incident):
    assert incident.shortcomings(incident.findings()) == []


@pytest.mark.parametrize("has_logs", [True, False])
def test_an_unpack_is_retried_unless_its_log_shows_that_it_would_fail_again(has_logs):
    (incident,) = incidents(FIXTURES / "pod-incidents", "olm-unpack-*")
    objects = incident.row() if has_logs else without_logs(incident.row())
    (finding,) = in_every_view(objects, ALL_RULES, incident.at)
    assert (finding.rule, bool(finding.repair)) == ("failed-bundle-unpack", not has_logs)
