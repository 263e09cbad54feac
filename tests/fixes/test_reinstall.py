from tests.fixes.olm_world import CONVERTS, failed, lacking, offered, unresolved
from tests.operator_stuck import world as w
from tests.support.fixes import fix_table

NO_ACCOUNT = lacking("ServiceAccount", "db")
LEFT_OVER = "clusterserviceversion db.v0 exists and is not referenced by a subscription"
OLD_START = {"spec": {"startingCSV": "db.v0"}}
PIN = "patch Subscription db: spec.startingCSV: {} -> db.v1"
REMOVE = ("delete ClusterServiceVersion db.v1 (loses)", "wait-gone ClusterServiceVersion db.v1")
RESET = (
    "wait Subscription db",
    "patch-status Subscription db: status.state: UpgradePending -> (unset); "
    "status.currentCSV: db.v1 -> (unset)",
)

test_reinstall = fix_table(
    {
        "not the newest": (w.running(csv=NO_ACCOUNT), {}, PIN.format("(unset)"), *REMOVE, *RESET),
        "not an old startingCSV": (
            w.running(csv=NO_ACCOUNT, sub=OLD_START),
            {},
            PIN.format("db.v0"),
            *REMOVE,
            *RESET,
        ),
        "a failure left from the last upgrade": (
            w.running(csv=NO_ACCOUNT, sub=unresolved(LEFT_OVER)),
            {},
            PIN.format("(unset)"),
            *REMOVE,
            *RESET,
        ),
        "the catalog has dropped it": (
            w.running(offered("db", versions=["db.v2"]), csv=NO_ACCOUNT),
            {},
        ),
        "its CRDs would lose their conversion": (w.running(csv=NO_ACCOUNT | CONVERTS), {}),
        "no Subscription would bring it back": (w.running(csv=NO_ACCOUNT, sub=None), {}),
        "someone has deleted it": (
            w.running(csv=None, deployment=None, replicas=None, pod=None, sub=OLD_START),
            {},
            PIN.format("db.v0"),
            *RESET,
        ),
    }
)

test_failed_install = fix_table(
    {
        "once its cause is gone": (
            w.planned(failed("db.v1")),
            {"then": "retry"},
            "delete InstallPlan plan",
            *RESET,
        ),
        "that is asked": (
            w.planned(failed("db.v1")),
            {},
            "needs then (retry)",
            "delete InstallPlan plan",
            *RESET,
        ),
        "others wait for the plan too": (w.planned(failed("db.v1", "web.v1")), {"then": "retry"}),
    }
)

UNCLAIMED = unresolved(
    "clusterserviceversion db.v1 exists and is not referenced by a subscription, "
    "subscription db exists",
    **dict.fromkeys(w.installed()),
)
test_adoption = fix_table(
    {
        "of a CSV that runs": (
            w.running(sub=UNCLAIMED, plan=None),
            {},
            "patch-status Subscription db: status.installedCSV: (unset) -> db.v1; "
            "status.currentCSV: (unset) -> db.v1",
        )
    }
)
