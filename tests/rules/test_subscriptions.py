from functions.sandbox.objects import (
    LONG_AGO,
    condition,
    csv,
    install_plan,
    installed_status,
    merge,
    subscription,
)
from tests.support.table import EARLIER, findings, table_test

V1, V2 = "db.v1.0.0", "db.v2.0.0"
OWNER = subscription()
PLAN = install_plan(OWNER)
UNRESOLVED = {"conditions": [condition("ResolutionFailed")]}
AT_ONCE = "wedged-subscription on db: patch status db"
AFTER_GRACE = "wedged-subscription on db after grace: patch status db"
ORPHAN = "orphan-csv on db after grace: patch status db"
MISSING = "missing-csv on db after grace: patch status db"
DUPLICATE = "duplicate-csv on db: no write"
FAILED = "failed-install-plan on db: no write"


def db(plan=PLAN, metadata=None, **status):
    """With a status older than itself."""
    metadata = {"creationTimestamp": EARLIER, **(metadata or {})}
    return subscription(metadata=metadata, status=merge(installed_status(plan), status))


def plan(phase, name=V1, **overrides):
    return install_plan(OWNER, name, phase, **overrides)


def unresolved(name="db", **status):
    return subscription(name, status={**UNRESOLVED, **status})


test_wedged_subscription = table_test(
    {
        "inherited": ([db()], AT_ONCE),
        "only catalogHealth is older": (
            [db(conditions=None, catalogHealth=[{"lastUpdated": LONG_AGO}])],
            AT_ONCE,
        ),
        "a finished plan lists the CSV": ([db(), plan("Complete")], AT_ONCE),
        "an unfinished plan lists another": ([db(), plan("Installing", "x.v1")], AT_ONCE),
        "the CSV is in another namespace": ([db(), csv(namespace="other")], AT_ONCE),
        "as old as its status": ([db(metadata={"creationTimestamp": LONG_AGO})], AFTER_GRACE),
        "only lastUpdated is older": ([db(conditions=None)], AFTER_GRACE),
        "restored": ([db(metadata={"labels": {"velero.io/restore-name": "r"}})], AFTER_GRACE),
        "in the middle of an upgrade": ([db(currentCSV=V2), csv()], AFTER_GRACE),
        "never installed": ([db(installedCSV=None)], AFTER_GRACE),
        "a plan with no status lists it": ([db(), plan("", status=None)], AFTER_GRACE),
        "healthy": ([db(), PLAN, csv()],),
        "its plan was collected": ([db(conditions=[condition("InstallPlanMissing")]), csv()],),
        "a plan awaits approval": ([db(), plan("RequiresApproval")],),
        "a plan installs": ([db(), plan("Installing")],),
        "a plan has a status but no phase yet": ([db(), plan("")],),
        "no plan named": ([db(installPlanRef=None)],),
        "already patched": ([db(state=None, currentCSV=None)],),
        "being deleted": ([db(metadata={"deletionTimestamp": EARLIER})],),
        "new": ([subscription()],),
    }
)

test_orphan_csv = table_test(
    {
        "no status left": ([unresolved(), csv()], ORPHAN),
        "looks wedged as well": ([db(**UNRESOLVED), csv(V2)], ORPHAN),
        "looks like a missing CSV as well": ([db(**UNRESOLVED), PLAN, csv(V2)], ORPHAN),
        "resolves": ([subscription(), csv()],),
        "its CSV exists": ([unresolved(installedCSV=V1), csv()],),
        "another CSV of its own exists": ([unresolved(installedCSV="x.v1"), csv("x.v1"), csv()],),
        "being deleted": (
            [merge(unresolved(), {"metadata": {"deletionTimestamp": EARLIER}}), csv()],
        ),
        "a copy": ([unresolved(), csv(metadata={"labels": {"olm.copiedFrom": "x"}})],),
        "another package": ([unresolved(), csv("dbx.v1.0.0")],),
        "no package named": ([unresolved(), csv(metadata={"annotations": None})],),
        "named by another": ([unresolved(), unresolved("x", currentCSV=V1), csv()],),
        "two want it": ([unresolved(), subscription("x", spec={"name": "db"}), csv()],),
        "OLM is replacing the CSV": ([unresolved(), csv(phase="Replacing")],),
        "OLM is removing the CSV": ([unresolved(), csv(phase="Deleting")],),
        "the CSV is going": ([unresolved(), csv(metadata={"deletionTimestamp": EARLIER})],),
    }
)

INSTALLING = plan("Installing")
BROKEN = plan("Failed", status={"conditions": [condition("Installed", "False", message="no RBAC")]})
test_missing_csv = table_test(
    {
        "deleted": ([db(), PLAN], MISSING),
        "its plan still installs": ([db(INSTALLING), INSTALLING],),
        "its plan failed": ([db(BROKEN), BROKEN], FAILED),
        "no CSV named": ([db(currentCSV=None), PLAN],),
        "another plan installs it": ([db(), PLAN, INSTALLING],),
        "replaced by an upgrade": ([db(currentCSV=V2), PLAN, csv(V2)],),
        "being deleted": ([db(metadata={"deletionTimestamp": EARLIER}), PLAN],),
    }
)

test_duplicate_csv = table_test(
    {
        "two": ([unresolved(installedCSV=V1), csv(), csv(V2)], DUPLICATE),
        "looks wedged as well": ([db(**UNRESOLVED), csv("db.v3.0.0"), csv(V2)], DUPLICATE),
        "an upgrade": ([unresolved(installedCSV=V1), csv(phase="Replacing"), csv(V2)],),
        "one is going": ([unresolved(installedCSV=V2), csv(phase="Deleting"), csv(V2)],),
        "resolves": ([db(), PLAN, csv(), csv(V2)],),
    }
)

NOT_UNPACKED = plan(
    "Failed",
    status={"conditions": [condition("Installed", "False", message="Bundle unpacking failed.")]},
)
BYSTANDER = subscription("x", status=merge(installed_status(BROKEN), {"currentCSV": "x.v1"}))
test_failed_install_plan = table_test(
    {
        "failed": ([db(BROKEN), BROKEN], FAILED),
        "a bystander names the plan too": ([db(BROKEN), BYSTANDER, BROKEN], FAILED),
        "by unpacking": ([db(NOT_UNPACKED), NOT_UNPACKED],),
        "an older plan failed": ([db(), PLAN, BROKEN, csv()],),
    }
)


def test_a_wedge_is_cured_by_two_fields_and_no_more():
    (finding,) = findings([db()])
    assert finding.actions[0].changes == {"status": {"state": None, "currentCSV": None}}


def test_an_orphan_is_adopted_by_three_fields():
    (finding,) = findings([unresolved(), csv()])
    adopted = {"installedCSV": V1, "currentCSV": V1, "lastUpdated": "2025-01-01T00:00:00Z"}
    assert finding.actions[0].changes == {"status": adopted}


def test_with_no_csv_left_the_remedy_warns_of_the_channels_head():
    assert "head of the channel" in findings([db()])[0].remedy
    assert "head of the channel" not in findings([db(currentCSV=V2), csv()])[0].remedy


def test_the_culprit_names_those_that_it_blocks():
    elsewhere = subscription("z", "other")
    (finding,) = findings([unresolved(), unresolved("y"), unresolved("x"), elsewhere, csv()])
    assert (finding.subject.name, finding.blocks) == ("db", ("x", "y"))


def test_a_failed_plan_gives_its_cause():
    assert "no RBAC" in findings([db(BROKEN), BROKEN])[0].evidence
