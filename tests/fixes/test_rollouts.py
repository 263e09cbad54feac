"""The cures for a rollout that cannot go on, and for OLM itself."""

from tests.operator_stuck import helm_world as h
from tests.operator_stuck import world as w
from tests.operator_stuck.work_world import lease
from tests.support.fixes import fix_table

NUDGE = "metadata.annotations.opmedic/nudge: (unset) -> 1"
RETRY, IN_FORCE = f"patch ReplicaSet db-1: {NUDGE}", "wait ResourceQuota cap"


def over_quota(asked, hard, used, replicas=1):
    message = f'pods "a" is forbidden: exceeded quota: cap, requested: {asked}, used: x, limited: y'
    failure = w.condition("ReplicaFailure", "FailedCreate", message)
    refused = w.shows(w.condition("Available", status="False"), failure, availableReplicas=0)
    refused = w.merged(refused, {"spec": {"replicas": replicas}, "status": {"replicas": 0}})
    quota = w.obj("ResourceQuota", "cap", spec={"hard": hard}, status={"hard": hard, "used": used})
    return w.down(None, quota, deployment=refused)


ONE, TWO = {"pods": "1"}, {"pods": "1", "limits.memory": "1Gi"}
RAISE = "patch ResourceQuota cap: spec.hard.pods: 1 -> "

test_quota = fix_table(
    {
        "pods": (over_quota("pods=1", ONE, ONE), {"quota": "2"}, f"{RAISE}2", IN_FORCE, RETRY),
        "too little for its replicas": (
            over_quota("pods=1", ONE, ONE, replicas=3),
            {"quota": "3"},
            "needs quota",
            f"{RAISE}<quota>",
            IN_FORCE,
            RETRY,
        ),
        "two are short": (
            over_quota("pods=1,limits.memory=512Mi", TWO, TWO),
            {"quota-pods": "5", "quota-limits.memory": "1536Mi"},
            f"{RAISE}5; spec.hard.limits.memory: 1Gi -> 1536Mi",
            IN_FORCE,
            RETRY,
        ),
        "it was raised already": (over_quota("pods=1", {"pods": "2"}, ONE), {}, RETRY),
    }
)


def deadlocked(replicas):
    waits = w.unready({"running": {"startedAt": w.OLD}})
    new = w.pod("db-2-a", owner=("ReplicaSet", "db-2"), **waits)
    rolling = {"status": {"replicas": 2, "updatedReplicas": 1}}
    return h.running(new, lease(), deployment=rolling, pod=w.born(w.ago(500)), replicas=replicas)


test_deadlock = fix_table(
    {
        "the old pod leads": (
            deadlocked({"spec": {"replicas": 1}}),
            {},
            "patch ReplicaSet db-1 (loses): spec.replicas: 1 -> 0",
            "wait-gone Pod db-1-a",
        ),
        "its ReplicaSet is not in the input": (deadlocked(None), {}),
    }
)


def immutable(what='Deployment.apps "db"', owner="db.v1"):
    message = f"{what} is invalid: spec.selector: Invalid value: {{}}: field is immutable"
    return w.running(
        csv=w.phase("Failed", "InstallComponentFailed", message),
        deployment={"metadata": {"labels": {"olm.owner": owner}}},
    )


test_immutable_field = fix_table(
    {
        "its Deployment": (
            immutable(),
            {},
            "delete Deployment db (loses)",
            "wait-gone Deployment db",
            f"patch ClusterServiceVersion db.v1: {NUDGE}",
        ),
        "another operator's": (immutable(owner="cache.v1"), {}),
        "a Service": (immutable('Service "db"'), {}),
    }
)

STOPPED = {"spec": {"replicas": 0}, "status": None}
NO_EDGE = (
    'error upgrading from currently installed version "1.0.0": no bundles found for package "db" '
    'matching version "3.0.0"'
)
RETRYING = w.condition("Progressing", "Retrying", NO_EDGE) | {"observedGeneration": 1}
WANTS = {"spec": {"source": {"catalog": {"version": "3.0.0"}}}}

test_olm = fix_table(
    {
        "it is scaled to 0": (
            w.running(w.deployment("olm-operator", "olm", **STOPPED)),
            {},
            "patch Deployment olm-operator (loses): spec.replicas: 0 -> 1",
            "wait Deployment olm-operator",
        ),
        "an extension asks for a version that it cannot reach": (
            w.changed(w.extension(), extension=WANTS | w.shows(RETRYING, w.condition("Installed"))),
            {"version": "2.0.0"},
            "patch ClusterExtension db: spec.source.catalog.version: 3.0.0 -> 2.0.0",
        ),
    }
)
