from tests.operator_stuck import world as w
from tests.support.fixes import fix_of, fix_table

WAITS = {"spec": {"approved": False}, "status": {"phase": "RequiresApproval"}}
APPROVE = "patch InstallPlan plan{}: spec.approved: false -> true"
RESET = (
    "patch-status Subscription db: status.state: UpgradePending -> (unset); "
    "status.currentCSV: db.v1 -> (unset)"
)
MANUAL = {"spec": {"installPlanApproval": "Manual"}}


def beside_a_manual_upgrade():
    pending = w.installed("web.v1") | {"state": "UpgradePending", "currentCSV": "web.v2"}
    both = w.merged(WAITS, {"spec": {"clusterServiceVersionNames": ["db.v1", "web.v2"]}})
    return w.planned(both, w.subscription("web", status=pending, **MANUAL))


test_approval = fix_table(
    {
        "from before a switch to Automatic": (w.planned(WAITS), {}, APPROVE.format("")),
        "it upgrades a Manual neighbour": (
            beside_a_manual_upgrade(),
            {},
            APPROVE.format(" (loses)"),
        ),
        "the first plan was approved too early": (
            w.planned(
                WAITS,
                w.obj(
                    "InstallPlan",
                    "early",
                    spec={"approved": True, "clusterServiceVersionNames": ["db.v1"]},
                ),
                sub=MANUAL,
            ),
            {},
            APPROVE.format(" (loses)"),
        ),
    }
)


def test_an_approval_lists_all_that_the_plan_installs():
    made = [("ClusterServiceVersion", "db.v1"), ("ClusterRole", "a"), ("ClusterRole", "b")]
    steps = [{"resource": {"kind": kind, "name": name}} for kind, name in made]
    (step,) = fix_of(w.planned(w.merged(WAITS, {"status": {"plan": steps}}))).steps
    assert step.says.endswith("It installs db.v1, with ClusterRole a, b.")
    assert "status.phase is RequiresApproval" in map(str, step.expects)


test_no_status = fix_table(
    {
        "a first install": (w.planned({"status": None}), {}, RESET, "delete InstallPlan plan"),
        "the startingCSV would be a downgrade": (
            w.planned(
                {"status": None},
                sub={"spec": {"startingCSV": "db.v0"}, "status": {"installedCSV": "db.v1"}},
            ),
            {},
            "patch Subscription db: spec.startingCSV: db.v0 -> db.v1",
            RESET,
            "delete InstallPlan plan",
        ),
    }
)
