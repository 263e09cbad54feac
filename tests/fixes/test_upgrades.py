from tests.fixes.olm_world import CONVERTS, failed, lacking, unresolved, upgrading
from tests.operator_stuck import world as w
from tests.support.fixes import fix_of, fix_table

PENDING = w.phase("Pending")
NO_CRD = lacking("CustomResourceDefinition", "issuers.y.io")
OTHER_API = {"owned": [{"name": "dbs.x.io", "kind": "Db", "version": "v2"}]}
ADOPT = (
    "patch-status Subscription db: status.installedCSV: db.v2 -> db.v1; "
    "status.currentCSV: db.v2 -> db.v1"
)
HOLD = "patch Subscription db: spec.installPlanApproval: (unset) -> Manual"
REMOVE = ("delete ClusterServiceVersion db.v2 (loses)", "wait-gone ClusterServiceVersion db.v2")
REVIVE = (
    "patch-status ClusterServiceVersion db.v1: status.phase: Replacing -> Pending",
    "wait ClusterServiceVersion db.v1",
)
WAKE = "patch Subscription db: metadata.annotations.opmedic/nudge: (unset) -> 1"
FAILED = upgrading(PENDING, plan=failed("db.v2"))
BACK = (ADOPT, HOLD, *REMOVE, *REVIVE, WAKE)

test_failed_plan = fix_table(
    {
        "the way is asked": (FAILED, {}, "needs then (back, retry)", "by-hand"),
        "back": (FAILED, {"then": "back"}, *BACK[:2], "delete InstallPlan plan", *BACK[2:]),
        "retry": (FAILED, {"then": "retry"}, ADOPT, "delete InstallPlan plan", *REMOVE, WAKE),
        "others wait for it too": (upgrading(PENDING, plan=failed("db.v2", "web.v1")), {}),
        "a conversion would be lost": (upgrading(PENDING | CONVERTS, plan=failed("db.v2")), {}),
    }
)

test_broken_version = fix_table(
    {
        "it lacks a CRD": (upgrading(NO_CRD), {}, *BACK),
        "it crashes": (
            upgrading(
                w.phase("Installing", "InstallWaiting"),
                deployment=w.UNAVAILABLE,
                pod=w.waiting("CrashLoopBackOff", restarts=9, last={"terminated": {"exitCode": 1}}),
            ),
            {},
            *BACK,
        ),
        "the old API is gone": (
            upgrading(NO_CRD | {"spec": {"customresourcedefinitions": OTHER_API}}),
            {},
        ),
        "a first install has nothing to go back to": (w.running(csv=NO_CRD), {}),
    }
)


def test_a_version_that_has_recovered_meanwhile_is_not_deleted():
    (phase,) = fix_of(upgrading(NO_CRD)).steps[2].expects
    assert "Pending" in phase.values
    assert "Succeeded" not in phase.values


test_broken_predecessor = fix_table(
    {
        "it makes way": (
            upgrading(PENDING, csv=NO_CRD),
            {},
            *(each.replace("v2", "v1") for each in REMOVE),
            WAKE,
        ),
        "OLM has failed to resolve since": (
            upgrading(
                PENDING, csv=NO_CRD, sub=unresolved("db.v1 and db.v2 originate from package db")
            ),
            {},
            *(each.replace("v2", "v1") for each in REMOVE),
            WAKE,
        ),
        "its successor would not run either": (upgrading(NO_CRD, csv=NO_CRD), {}),
    }
)


def held(*own):
    spec = {"overrides": [{"type": "Upgradeable", "status": "False"}], "conditions": list(own)}
    new = w.phase("Pending", "OperatorConditionNotUpgradeable")
    return upgrading(new, w.obj("OperatorCondition", "db.v1", spec=spec), csv={})


test_override = fix_table(
    {
        "it alone holds the upgrade": (
            held(),
            {},
            "patch OperatorCondition db.v1 (loses): "
            "spec.overrides[Upgradeable].status: False -> True",
            "wait ClusterServiceVersion db.v2",
            WAKE,
        ),
        "the operator holds it too": (held(w.condition("Upgradeable", status="False")), {}),
    }
)
