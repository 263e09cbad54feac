from functions.sandbox.objects import condition, lock, node, pod, reference
from tests.support.table import EARLIER, findings, table_test

LEASE = {"annotations": {"control-plane.alpha.kubernetes.io/leader": "{}"}}
RESTORED = {"ownerReferences": None, "labels": {"velero.io/restore-name": "monday"}}
JOB = {"apiVersion": "batch/v1", "kind": "Job", "name": "j", "uid": "1"}
LIVE, DEAD = pod("h"), pod("h", phase="Failed")
RELEASE = "stale-leader-lock on l: delete l, delete h"
KEEP_HOLDER = "stale-leader-lock on l: delete l"
UNREACHABLE = "unreachable-leader on l: no write"


def held(phase="Failed", reason=None, **overrides):
    holder = pod("h", phase=phase, reason=reason, **overrides)
    return [holder, lock(holder, "l")]


def of_dead(**overrides):
    return [DEAD, lock(DEAD, "l", **overrides)]


def owned(*owners):
    return of_dead(metadata={"ownerReferences": list(owners)})


def restored(name="a-lock", metadata=None, **overrides):
    return [lock(LIVE, name, metadata={**RESTORED, **(metadata or {})}, **overrides)]


test_stale_leader_lock = table_test(
    {
        "node shutdown": (held(reason="Terminated"), RELEASE),
        "no reason": (held(), RELEASE),
        "succeeded": (held("Succeeded"), RELEASE),
        "on a lost node": ([*held(), node(ready=False)], RELEASE),
        "controller: false": (owned(reference(DEAD) | {"controller": False}), RELEASE),
        "empty data": (of_dead(data={}), RELEASE),
        "a Job's pod": (held(metadata={"ownerReferences": [JOB]}), KEEP_HOLDER),
        "holder already deleted": (held(metadata={"deletionTimestamp": EARLIER}), KEEP_HOLDER),
        "holder gone": ([lock(DEAD, "l")], "stale-leader-lock on l after grace: delete l"),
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
        "owned as controller": (owned(reference(DEAD) | {"controller": True}),),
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
        "no lock": ([LIVE, node(ready=False)],),
    }
)


def test_an_unreachable_leader_comes_with_how_to_fence_its_node():
    (finding,) = findings([*held("Running"), node(ready=False)])
    assert "worker-1" in finding.remedy
    assert "out-of-service" in finding.remedy
