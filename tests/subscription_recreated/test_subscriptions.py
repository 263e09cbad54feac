import pytest

from functions import registry
from functions.core.engine.gates import Gates
from functions.core.model.findings import Grace
from functions.sandbox.objects import (
    LONG_AGO,
    condition,
    csv,
    install_plan,
    installed_status,
    merge,
    namespace,
    subscription,
    unpack_failed_status,
)
from tests.support.table import EARLIER, JUST_NOW, findings, table_test

V1, V2 = "db.v1.0.0", "db.v2.0.0"
OWNER = subscription()
PLAN = install_plan(OWNER)
UNRESOLVED = {"conditions": [condition("ResolutionFailed")]}
AT_ONCE = "wedged-subscription on db: patch status db"
AFTER_GRACE = "wedged-subscription on db after grace: patch status db"
REPORTED_WEDGE = "wedged-subscription on db: no write"
ORPHAN = "orphan-csv on db after grace: patch status db"
MISSING = "missing-csv on db after grace: patch status db"
DUPLICATE = "duplicate-csv on db: no write"
FAILED = "failed-install-plan on db: no write"


def db(plan=PLAN, metadata=None, **status):
    """With a status older than itself."""
    metadata = {"creationTimestamp": EARLIER, **(metadata or {})}
    status = {"state": "UpgradePending", **status}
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
        "resolves, and names a CSV that is gone": ([db(currentCSV=None), csv(V2)],),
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

REPLACING = csv(phase="Replacing")
UPGRADE, FAILED_UPGRADE = plan("Complete", V2), plan("Failed", V2)
test_a_csv_left_replacing = table_test(
    {
        "after a reset": ([unresolved(installedCSV=V2), REPLACING, PLAN], ORPHAN),
        "no status left": ([unresolved(), REPLACING], ORPHAN),
        "before a reset": ([db(UPGRADE, **UNRESOLVED), REPLACING], ORPHAN),
        "before resolution fails": ([db(UPGRADE), REPLACING], ORPHAN),
        "only the new CSV was deleted": ([db(UPGRADE), UPGRADE, REPLACING], ORPHAN),
        "a neighbour awaits approval": (
            [
                *(unresolved(installedCSV=V2), REPLACING),
                *(unresolved("x", currentCSV="x.v1"), plan("RequiresApproval", "x.v1")),
            ],
            ORPHAN,
        ),
        "the Failed plan is still there": (
            [db(FAILED_UPGRADE), FAILED_UPGRADE, REPLACING],
            FAILED,
        ),
        "a neighbour has a claim, and a reset would not help": (
            [db(UPGRADE), subscription("x", spec={"name": "db"}), REPLACING],
            REPORTED_WEDGE,
        ),
        "the upgrade runs": ([db(UPGRADE, **UNRESOLVED), UPGRADE, REPLACING, csv(V2)],),
        "the Subscription still names it": ([unresolved(installedCSV=V1), REPLACING],),
        "a plan installs the successor": ([unresolved(), REPLACING, plan("Installing", V2)],),
        "the successor awaits approval": ([unresolved(), REPLACING, plan("RequiresApproval", V2)],),
        "the successor is of another package": (
            [unresolved(), REPLACING, csv("renamed.v2.0.0", spec={"replaces": V1})],
        ),
        "the current CSV names no package": (
            [unresolved(currentCSV=V2), REPLACING, csv(V2, metadata={"annotations": None})],
        ),
    }
)


def starting_at(name, subscription):
    return merge(subscription, {"spec": {"startingCSV": name}})


test_starting_csv = table_test(
    {
        "older than the last installed": ([starting_at(V1, db(UPGRADE))], REPORTED_WEDGE),
        "newer than the last installed": ([starting_at(V2, db())], REPORTED_WEDGE),
        "older, and the plan is still there": (
            [starting_at(V1, db(UPGRADE)), UPGRADE],
            "missing-csv on db after grace: no write",
        ),
        "older than what a finished plan installed": (
            [starting_at(V1, db(UPGRADE, installedCSV=V1)), UPGRADE],
            "missing-csv on db after grace: no write",
        ),
        "older than what another finished plan installed": (
            [starting_at(V1, db(currentCSV=V2)), UPGRADE],
            "wedged-subscription on db after grace: no write",
        ),
        "the last installed": ([starting_at(V1, db())], AT_ONCE),
        "the last installed, and the plan is still there": ([starting_at(V1, db()), PLAN], MISSING),
        "nothing was installed": ([starting_at(V1, db(installedCSV=None))], AFTER_GRACE),
        "OLM ignores it while a CSV is installed": (
            [starting_at("db.v0.1.0", db(currentCSV=V2)), csv()],
            AFTER_GRACE,
        ),
        "OLM ignores it while the CSV before the deleted one is installed": (
            [starting_at("db.v0.1.0", db(UPGRADE, installedCSV=V1)), UPGRADE, csv()],
            MISSING,
        ),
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


def test_a_failed_plan_names_a_known_cause_and_only_quotes_the_message():
    message = "error validating existing CRs: spec.key: Invalid value: s3cret"
    failed = plan(
        "Failed", status={"conditions": [condition("Installed", "False", message=message)]}
    )
    (finding,) = findings([db(failed), failed])
    assert (finding.code, finding.quote) == ("invalid-object", message)
    assert "breaks the new schema" in finding.evidence
    assert "s3cret" not in str(finding.summary())


def test_the_remedy_says_which_version_a_new_plan_would_install():
    assert f"set spec.startingCSV to {V2}" in findings([starting_at(V1, db(UPGRADE))])[0].remedy
    remedy = findings([starting_at(V1, db())])[0].remedy
    assert f"installs spec.startingCSV, {V1}" in remedy
    assert "head of the channel" not in remedy


AT_ITS_START, MONTHS_LATER = "2024-03-02T09:00:03Z", "2024-05-01T09:00:00Z"
OWN = {"creationTimestamp": LONG_AGO}
RESTORED = OWN | {"labels": {"velero.io/restore-name": "r"}}


def plan_missed(since, updated=None, state="UpgradePending", **metadata):
    """With a status older than itself. OLM has `updated` it last when it missed the CSV."""
    conditions = [
        condition("CatalogSourcesUnhealthy", "False"),
        condition("InstallPlanMissing", lastTransitionTime=since),
    ]
    metadata.setdefault("creationTimestamp", "2024-03-02T09:00:00Z")
    return db(metadata=metadata, conditions=conditions, lastUpdated=updated or since, state=state)


def why_only_reported(objects, rules=""):
    settings = registry.load_settings({"OPMEDIC_RULES": rules})
    (finding,) = findings(objects)
    return Gates(registry.load_rules(settings), settings).why_only_reported(finding)


@pytest.mark.parametrize(
    "objects",
    [
        pytest.param([db(metadata=OWN)], id="its plan was collected"),
        pytest.param([db(metadata=OWN, currentCSV=V2)], id="while an upgrade was pending"),
        pytest.param([db(metadata=OWN, installedCSV=None), plan("Complete")], id="just installed"),
        pytest.param([db(metadata=OWN), PLAN], id="its plan is still there"),
        pytest.param([plan_missed(AT_ITS_START, MONTHS_LATER)], id="its plan was never there"),
        pytest.param([plan_missed(AT_ITS_START, "2024-03-02T09:05:00Z")], id="after five minutes"),
        pytest.param([plan_missed(AT_ITS_START, "2024-03-02T09:00:40Z")], id="in its first minute"),
        pytest.param(
            [plan_missed(AT_ITS_START, state="AtLatestKnown", creationTimestamp=JUST_NOW)],
            id="OLM saw the CSV, and has not yet missed it",
        ),
        pytest.param([db(state="AtLatestKnown")], id="OLM has missed neither plan nor CSV yet"),
        pytest.param([plan_missed(MONTHS_LATER)], id="months after it inherited a status"),
        pytest.param(
            [plan_missed(MONTHS_LATER, labels=RESTORED["labels"])], id="months after a restore"
        ),
    ],
)
def test_a_deleted_csv_comes_back_only_under_missing_csv(objects):
    assert "missing-csv=repair" in why_only_reported(objects)
    assert "missing-csv=repair" in why_only_reported(objects, "missing-csv=off")
    assert not why_only_reported(objects, "missing-csv=repair")
    assert findings(objects)[0].grace == Grace.BEFORE_REPORT


@pytest.mark.parametrize(
    ("shown", "is_announced"),
    [("InstallPlanFailed", False), ("InstallPlanPending", False), ("InstallPlanMissing", True)],
)
def test_no_repair_is_announced_before_olm_has_missed_a_deleted_plan(shown, is_announced):
    (finding,) = findings([db(installedCSV=None, conditions=[condition(shown)])])
    assert (finding.rule, bool(finding.repair)) == ("wedged-subscription", True)
    assert finding.announces_its_repair == is_announced


def test_missing_csv_does_not_overrule_the_findings_own_rule():
    rules = "missing-csv=repair,wedged-subscription=report"
    assert "wedged-subscription=repair" in why_only_reported([db(metadata=OWN)], rules)


@pytest.mark.parametrize(
    "objects",
    [
        pytest.param([db()], id="inherited"),
        pytest.param([plan_missed(AT_ITS_START)], id="inherited, and wedged for months"),
        pytest.param(
            [db(state="AtLatestKnown", metadata={"creationTimestamp": JUST_NOW})],
            id="inherited just now",
        ),
        pytest.param([db(metadata=RESTORED)], id="restored"),
        pytest.param([db(metadata=OWN, installedCSV=None)], id="never installed"),
        pytest.param([db(metadata=OWN, currentCSV=V2), csv()], id="the operator still runs"),
    ],
)
def test_a_wedge_in_which_nobody_deleted_a_csv_is_repaired_by_default(objects):
    assert not why_only_reported(objects)


FAULTS = {
    "wedged-subscription": [db()],
    "orphan-csv": [unresolved(), csv()],
    "missing-csv": [db(), PLAN],
    "duplicate-csv": [unresolved(installedCSV=V1), csv(), csv(V2)],
    "failed-install-plan": [db(BROKEN), BROKEN],
    "failed-bundle-unpack": [subscription(status=unpack_failed_status())],
}


@pytest.mark.parametrize("rule", FAULTS)
def test_an_uninstall_draws_no_finding(rule):
    subject, *others = FAULTS[rule]
    deleted = {"metadata": {"deletionTimestamp": EARLIER}}
    assert [each.rule for each in findings([subject, *others, namespace("operators")])] == [rule]
    assert not findings([subject, *others, namespace("operators", **deleted)])
    assert not findings([merge(subject, deleted), *others])


@pytest.mark.parametrize("rule", FAULTS)
def test_the_subscriptions_catalog_guards_it(rule):
    subject, *others = FAULTS[rule]
    (finding,) = findings([merge(subject, {"spec": {"sourceNamespace": "olm"}}), *others])
    assert "CatalogSource olm/catalog" in map(str, finding.guarded_by)
