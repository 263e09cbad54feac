"""Unpacking, plans, CSVs and the operator's own pods."""

from tests.operator_stuck import world as w
from tests.operator_stuck.world import (
    NEW,
    ago,
    born,
    condition,
    fresh,
    obj,
    on,
    phase,
    running,
    shows,
)

UNPACKING = shows(condition("BundleUnpacking", "UnpackingInProgress"))
PULL_FAILED = shows(condition("BundleUnpacking", "UnpackingInProgress", "Bundle image pull failed"))
BUNDLE = obj("ConfigMap", "job", "olm", ("CatalogSource", "main"))
OVER_QUOTA = w.warning(
    "Job", "job", "FailedCreate", "exceeded quota: cap, requested: pods=1, used", "olm"
)
JOB = on("blocked-unpack", "job")


def job(age, *conditions):
    return obj("Job", "job", "olm", ("ConfigMap", "job"), created=ago(age), **shows(*conditions))


def job_pod(status):
    return w.pod("job-a", "olm", ("Job", "job"), **status)


def unpack_failed(reason, message=""):
    return shows(condition("BundleUnpackFailed", reason, message))


def failed_on_quota(used):
    quota = obj(
        "ResourceQuota", "cap", "olm", status={"hard": {"pods": "2"}, "used": {"pods": used}}
    )
    failed = job(30, condition("Failed", "DeadlineExceeded"))
    return fresh(BUNDLE, failed, OVER_QUOTA, quota, sub=unpack_failed("BundleUnpackFailed"))


test_unpacking = w.table(
    {
        "under way": (fresh(BUNDLE, job(3), job_pod(w.waiting("", since=ago(3))), sub=UNPACKING),),
        "refused": (fresh(BUNDLE, job(3), OVER_QUOTA, sub=UNPACKING), JOB),
        "not pulled": (
            fresh(
                BUNDLE,
                job(3),
                job_pod(w.waiting("ErrImagePull", "unauthorized", since=ago(3))),
                sub=UNPACKING,
            ),
            JOB,
        ),
        "never ends": (fresh(BUNDLE, job(60), sub=UNPACKING), JOB),
        "complete and empty": (fresh(BUNDLE, job(9, condition("Complete")), sub=UNPACKING), JOB),
        "no Job": (fresh(sub=UNPACKING), on("blocked-unpack", "db")),
        "not yet cleared": (running(sub=UNPACKING),),
        "not cleared while an upgrade is held": (
            running(sub=UNPACKING, csv=phase("Failed", "Novel")),
            on("unexplained-operator", "db", True),
        ),
        "retried": (fresh(BUNDLE, job(0), sub=unpack_failed("BundleUnpackFailed")),),
        "retried, and refused": (
            fresh(BUNDLE, job(3), OVER_QUOTA, sub=unpack_failed("BundleUnpackFailed")),
            JOB,
        ),
        "pulled at last": (fresh(sub=PULL_FAILED | born(NEW)),),
        "a bad bundle": (
            fresh(sub=unpack_failed("ErrorPreventedUnpacking")),
            on("blocked-unpack", "db"),
        ),
        "no plan": (
            fresh(sub=unpack_failed("EnsureInstallPlanFailed", "denied")),
            on("blocked-unpack", "db"),
        ),
        "a lost race": (
            running(sub=unpack_failed("EnsureInstallPlanFailed", "the object has been modified")),
        ),
        "no retry while the quota is full": (
            failed_on_quota("2"),
            on("failed-bundle-unpack", "job"),
        ),
        "a retry once it has room": (
            failed_on_quota("1"),
            "failed-bundle-unpack on job: delete job, patch db",
        ),
    }
)

PLAN = on("blocked-install-plan", "plan")
RETRYING = phase("Installing", "", "retrying execution due to error: is forbidden")
UNAPPROVED = phase("RequiresApproval") | {"spec": {"approved": False}}
MANUAL = {"spec": {"installPlanApproval": "Manual"}}
EAGER = obj("InstallPlan", "eager", spec=w.classic()["plan"]["spec"])
STEP = {
    "resource": {"kind": "CustomResourceDefinition", "name": "dbs.x.io"},
    "status": "WaitingForApi",
}
NO_GROUP = "no operator group found that is managing this namespace"


def not_installed(reason, message=""):
    return w.shows(w.condition("Installed", reason, message, "False"), phase="Installing")


test_plans = w.table(
    {
        "retries for ever": (w.planned(RETRYING), PLAN),
        "retries for now": (w.planned(RETRYING | born(NEW)),),
        "its group was mended a moment ago": (
            w.planned(
                not_installed("InstallCheckFailed", NO_GROUP),
                group={"status": {"lastUpdated": w.ago(3)}},
            ),
        ),
        "its group was mended long ago": (
            w.planned(
                not_installed("InstallCheckFailed", NO_GROUP),
                group={"status": {"lastUpdated": w.ago(30)}},
            ),
            PLAN,
        ),
        "it has just noticed the mended group": (
            w.planned(not_installed("Unknown"), group={"status": {"lastUpdated": w.ago(3)}}),
        ),
        "waits for an API": (w.planned(phase("Installing", plan=[STEP])), PLAN),
        "approved too early": (w.planned(UNAPPROVED, EAGER, sub=MANUAL), PLAN),
        "Manual": (w.planned(UNAPPROVED, sub=MANUAL),),
        "was Manual": (w.planned(UNAPPROVED), on("inherited-approval", "db")),
        "beside a Manual one": (
            w.planned(UNAPPROVED, w.subscription("web", **MANUAL, **born(NEW))),
            on("inherited-approval", "web"),
        ),
        "superseded": (running(obj("InstallPlan", "old", **UNAPPROVED)),),
        "failed": (
            running(plan=phase("Failed"), csv=phase("Pending", "RequirementsNotMet")),
            on("failed-install-plan", "db"),
        ),
    }
)

REPLACING = phase("Replacing", "BeingReplaced")


def upgrading(new, old=REPLACING):
    successor = w.csv("db.v2", spec={"replaces": "db.v1"}, **new)
    return running(successor, csv=old, sub={"status": w.installed("db.v2")})


def supplied(time):
    steps = [("Pending", "RequirementsNotMet", w.OLD), ("InstallReady", "AllRequirementsMet", time)]
    history = [{"phase": p, "reason": r, "lastTransitionTime": t} for p, r, t in steps]
    csv = phase("InstallReady", "AllRequirementsMet", conditions=history)
    return running(csv=csv, deployment=None, replicas=None, pod=None)


test_csvs = w.table(
    {
        **{
            reason: (running(csv=phase("Failed", reason)), on("unmet-requirement", "db.v1"))
            for reason in (
                *("RequirementsNotMet", "OwnerConflict", "InvalidInstallModes"),
                *("InvalidInstallStrategy", "InvalidWebhookDescription", "InstallComponentFailed"),
                *(
                    "InstallComponentFailedNoRetry",
                    "APIServiceResourceIssue",
                    "APIServiceInstallFailed",
                ),
            )
        },
        "with no Subscription": (
            running(sub=None, csv=phase("Pending", "RequirementsNotMet")),
            on("unmet-requirement", "db.v1"),
        ),
        "its plan is at work": (
            running(
                plan=phase("Installing") | born(NEW),
                csv=phase("Pending", "RequirementsNotMet") | born(NEW),
            ),
        ),
        "a CRD that was long missing has just come": (supplied(NEW),),
        "it came long ago, to no effect": (
            supplied(w.OLD),
            on("unexplained-operator", "db", True),
        ),
        "a copy": (
            running(w.csv("x.v1", metadata={"labels": {"olm.copiedFrom": "x"}}, **phase("Failed"))),
        ),
        "upgrading": (upgrading(phase("Installing") | born(NEW)),),
        "not upgradeable": (
            upgrading(phase("Pending", "OperatorConditionNotUpgradeable")),
            on("blocked-upgrade", "db.v2"),
        ),
        "a broken predecessor": (
            upgrading(phase("Pending"), phase("Failed")),
            on("blocked-upgrade", "db.v1"),
        ),
        "no successor": (running(csv=REPLACING), on("blocked-upgrade", "db.v1")),
        "a state that no rule knows": (
            running(csv=phase("Failed", "Novel")),
            on("unexplained-operator", "db", True),
        ),
    }
)

POD = on("failing-operator-pod", "db-1-a")
KILLED = {"terminated": {"reason": "OOMKilled", "exitCode": 137}}
NOT_READY = w.unready({"running": {}})
ROLLING = {"status": {"replicas": 2}}
SUCCESSOR = w.pod(
    "db-2-a", owner=("ReplicaSet", "db-2"), **w.unready({"running": {}}, since=ago(30))
)
LEASE = obj("Lease", "leader", spec={"holderIdentity": "db-1-a_1234", "renewTime": NEW})
LOCK = obj("ConfigMap", "db-lock", owner=("Pod", "db-1-a"))
YOUNG = w.merged(w.UNAVAILABLE, born(NEW))

test_pods = w.table(
    {
        "not pulled": (w.down(w.waiting("ImagePullBackOff")), POD),
        "no such image, at once": (
            w.down(w.waiting("ErrImagePull", "not found", since=NEW), deployment=YOUNG),
            POD,
        ),
        "a pull that may pass": (
            w.down(w.waiting("ErrImagePull", "timeout", since=NEW), deployment=YOUNG),
        ),
        "out of memory": (w.down(w.waiting("CrashLoopBackOff", restarts=41, last=KILLED)), POD),
        "one crash": (
            w.down(w.waiting("CrashLoopBackOff", restarts=1, since=NEW), deployment=YOUNG),
        ),
        "no Secret": (w.down(w.waiting("CreateContainerConfigError")), POD),
        "unschedulable": (
            w.down(w.waiting("", phase="Pending") | {"spec": {"nodeName": None}}),
            POD,
        ),
        "no mount": (
            w.down(
                w.waiting("ContainerCreating", phase="Pending"),
                w.warning("Pod", "db-1-a", "FailedMount", "x"),
            ),
            POD,
        ),
        "never ready": (w.down(NOT_READY), POD),
        "refused": (
            w.down(None, replicas=shows(condition("ReplicaFailure", "FailedCreate", "forbidden"))),
            on("failing-operator-pod", "db"),
        ),
        "scaled to zero": (
            running(pod=None, deployment=w.UNAVAILABLE | {"spec": {"replicas": 0}}),
        ),
        "waits for a stale lock": (
            w.down(NOT_READY, obj("ConfigMap", "db-lock", owner=("Pod", "db-0-z"))),
            "stale-leader-lock on db-lock after grace: delete db-lock",
        ),
        "deadlocked on a Lease": (
            running(SUCCESSOR, LEASE, deployment=ROLLING),
            on("rollout-deadlock", "db"),
        ),
        "deadlocked on a lock": (
            running(SUCCESSOR, LOCK, deployment=ROLLING),
            on("rollout-deadlock", "db"),
        ),
        "no leader, no deadlock": (
            running(SUCCESSOR, deployment=ROLLING),
            on("failing-operator-pod", "db-2-a"),
        ),
        "a standby": (running(SUCCESSOR, LEASE),),
    }
)
