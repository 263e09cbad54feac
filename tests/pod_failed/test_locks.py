from functions.sandbox.objects import (
    NAMESPACE,
    condition,
    lock,
    namespace,
    node,
    pod,
    reference,
    replica,
)
from tests.support.table import EARLIER, JUST_NOW, LATER, findings, table_test

LEASE = {"annotations": {"control-plane.alpha.kubernetes.io/leader": "{}"}}
RESTORED = {"ownerReferences": None, "labels": {"velero.io/restore-name": "monday"}}
JOB = {"apiVersion": "batch/v1", "kind": "Job", "name": "j", "uid": "1"}
LABELLED, ANNOTATED = {"labels": {"step": "build"}}, {"annotations": {"result": "passed"}}
LIVE, DEAD = replica("h"), replica("h", phase="Failed")
RELEASE = "stale-leader-lock on l: delete l, delete h"
KEEP_HOLDER = "stale-leader-lock on l: delete l"
AFTER_GRACE = "stale-leader-lock on l after grace: delete l"
REPORTED = "stale-leader-lock on l after grace: no write"
APP = {"labels": {"app": "db"}}
TWIN = pod("t", metadata=APP)
GOING = namespace(NAMESPACE) | {"status": {"phase": "Terminating"}}
UNREACHABLE = "unreachable-leader on l: no write"


def held(phase="Failed", reason=None, **overrides):
    holder = replica("h", phase=phase, reason=reason, **overrides)
    return [holder, lock(holder, "l")]


def of_dead(**overrides):
    return [DEAD, lock(DEAD, "l", **overrides)]


def owned(*owners):
    return of_dead(metadata={"ownerReferences": list(owners)})


def held_under(*owners):
    references = [
        {"apiVersion": api_version, "kind": kind, "name": "o", "uid": kind, "controller": not index}
        for index, (api_version, kind) in enumerate(owners)
    ]
    return held(metadata={"ownerReferences": references, **APP})


def restored(name="a-lock", metadata=None, **overrides):
    return [lock(LIVE, name, metadata={**RESTORED, **(metadata or {})}, **overrides)]


test_stale_leader_lock = table_test(
    {
        "node shutdown": (held(reason="Terminated"), RELEASE),
        "no reason": (held(), RELEASE),
        "its namespace is being deleted": ([*held(), GOING],),
        "succeeded": (held("Succeeded"), RELEASE),
        "on a lost node": ([*held(), node(ready=False)], RELEASE),
        "controller: false": (owned(reference(DEAD) | {"controller": False}), RELEASE),
        "zio-k8s": (
            owned(reference(DEAD) | {"controller": True, "blockOwnerDeletion": True}),
            RELEASE,
        ),
        "labelled by a policy engine": (
            [DEAD, lock(DEAD, "a-lock", metadata=LABELLED | ANNOTATED)],
            "stale-leader-lock on a-lock: delete a-lock, delete h",
        ),
        "only opmedic's own annotation": (
            of_dead(metadata={"annotations": {"opmedic/ignore": "false"}}),
            RELEASE,
        ),
        "immutable: false": (of_dead(immutable=False), RELEASE),
        "a ReplicaSet's pod": (held_under(("apps/v1", "ReplicaSet")), RELEASE),
        "a StatefulSet's pod": (held_under(("apps/v1", "StatefulSet")), REPORTED),
        "a DaemonSet's pod": (held_under(("apps/v1", "DaemonSet")), RELEASE),
        "a pipeline's pod": (held_under(("tekton.dev/v1", "TaskRun")),),
        "a custom controller's pod": ([*held_under(("a.io/v1", "PodSet")), TWIN], REPORTED),
        "a DeploymentConfig's pod": (held_under(("v1", "ReplicationController")), KEEP_HOLDER),
        "another group's ReplicaSet": (held_under(("a.io/v1", "ReplicaSet")), KEEP_HOLDER),
        "a one-off pod": (held_under(),),
        "a one-off pod with no labels, beside another": (
            [*held(metadata={"ownerReferences": None}), pod("t")],
        ),
        "a one-off pod beside other pods": (
            [
                *held_under(),
                pod("ended", phase="Succeeded", metadata=APP),
                pod("leaving", metadata=APP | {"deletionTimestamp": LATER}),
                pod("other-labels", metadata={"labels": {"app": "db", "role": "server"}}),
                pod("other-program", metadata=APP, spec={"containers": [{"name": "server"}]}),
            ],
        ),
        "a pod with no owner, whose twin waits": ([*held_under(), TWIN], KEEP_HOLDER),
        "a pod of another group's StatefulSet": (
            held_under(("apps.kruise.io/v1beta1", "StatefulSet")),
            REPORTED,
        ),
        "a pod with a second owner": (
            held_under(("apps/v1", "ReplicaSet"), ("argoproj.io/v1alpha1", "Workflow")),
            KEEP_HOLDER,
        ),
        "empty data": (of_dead(data={}), RELEASE),
        "a Job's pod": (held_under(("batch/v1", "Job")),),
        "a Job's pod, whose retry waits": ([*held_under(("batch/v1", "Job")), TWIN], KEEP_HOLDER),
        "holder deleted long ago": (held(metadata={"deletionTimestamp": EARLIER}), AFTER_GRACE),
        "a healthy restart": (held("Succeeded", metadata={"deletionTimestamp": LATER}),),
        "killed as its time to stop ran out": (held(metadata={"deletionTimestamp": JUST_NOW}),),
        "holder gone": ([lock(DEAD, "l")], AFTER_GRACE),
        "holder gone, whose random suffix is digits": ([lock(pod("h-24567"), "l")], AFTER_GRACE),
        "a StatefulSet's holder gone": ([lock(pod("h-0"), "l")], REPORTED),
        "labelled and named otherwise, while a twin waits": (
            [
                holder := replica("h", phase="Failed", metadata=APP),
                TWIN,
                lock(holder, "l", metadata=LABELLED),
            ],
            REPORTED,
        ),
        "data, while a twin waits": ([holder, TWIN, lock(holder, "l", data={"a": ""})],),
        "lock held by a finalizer": (
            of_dead(metadata={"deletionTimestamp": EARLIER, "finalizers": ["a/b"]}),
            "stale-leader-lock on l after grace: no write",
        ),
        "holder runs": (held("Running"),),
        "holder pending": (held("Pending"),),
        "holder terminating": (held("Running", metadata={"deletionTimestamp": EARLIER}),),
        "holder about to be disrupted": (
            held("Running", status={"conditions": [condition("DisruptionTarget")]}),
        ),
        "Failed, but a container runs": (
            held(status={"containerStatuses": [{"state": {"running": {}}}]}),
        ),
        "a new pod has the holder's name": ([LIVE, lock(DEAD, "l")],),
        "a new, dead pod has the holder's name": ([DEAD, lock(LIVE, "l")],),
        "data": (of_dead(data={"a": ""}),),
        "binary data": (of_dead(binaryData={"a": ""}),),
        "a lease": (of_dead(metadata=LEASE),),
        "a step's labelled marker": (of_dead(metadata=LABELLED),),
        "an annotated marker": (of_dead(metadata=ANNOTATED),),
        "a marker whose pod is gone": ([lock(DEAD, "l", metadata=LABELLED)],),
        "a marker named block": ([DEAD, lock(DEAD, "first-block", metadata=LABELLED)],),
        "a marker with lock in its name": ([DEAD, lock(DEAD, "a-lock-test", metadata=LABELLED)],),
        "immutable": (of_dead(immutable=True),),
        "immutable, and named as a lock": ([DEAD, lock(DEAD, "a-lock", immutable=True)],),
        "a lease named as a lock": ([DEAD, lock(DEAD, "a-lock", metadata=LEASE)],),
        "two owners": (owned(reference(DEAD), JOB),),
        "owned by another group's Pod": (owned(reference(DEAD) | {"apiVersion": "a.io/v1"}),),
    }
)

test_ownerless_leader_lock = table_test(
    {
        "restored": (restored(), "ownerless-leader-lock on a-lock after grace: delete a-lock"),
        "not restored": (restored(metadata={"labels": None}),),
        "another name": (restored("settings"),),
        "data": (restored(data={"a": ""}),),
        "a lease": (restored(metadata=LEASE),),
        "immutable": (restored(immutable=True),),
        "an owner": (restored(metadata={"ownerReferences": [JOB]}),),
    }
)

test_unreachable_leader = table_test(
    {
        "node not Ready": ([*held("Running"), node(ready=False)], UNREACHABLE),
        "terminating there": (
            [*held("Running", metadata={"deletionTimestamp": EARLIER}), node(ready=False)],
            UNREACHABLE,
        ),
        "node Ready": ([*held("Running"), node()],),
        "another node not Ready": ([*held("Running"), node(), node("other", ready=False)],),
        "a marker": ([LIVE, lock(LIVE, "l", metadata=LABELLED), node(ready=False)],),
        "a one-off pod's marker": (
            [*held("Running", metadata={"ownerReferences": None, **APP}), node(ready=False)],
        ),
        "no lock": ([LIVE, node(ready=False)],),
    }
)


def test_an_unreachable_leader_comes_with_how_to_fence_its_node():
    (finding,) = findings([*held("Running"), node(ready=False)])
    assert "worker-1" in finding.remedy
    assert "out-of-service" in finding.remedy
