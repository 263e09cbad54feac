"""What each repairing rule takes for recovery."""

import pytest

from functions.core.model.view import MemoryView
from functions.registry import RULES
from functions.sandbox import objects as o
from tests.support.table import KINDS

SOURCE = o.catalog_source()
SELECTOR = {"nodeSelector": {"role": "infra"}}
PLACED = o.catalog_source(spec={"grpcPodConfig": SELECTOR})
HOLDER = o.pod("new")
PLAN = o.install_plan(o.subscription())
ASKING = o.install_plan(o.subscription(), "db.v2.0.0", "RequiresApproval")


def subscription(plan=PLAN, **status):
    return o.subscription(status=o.installed_status(plan) | status)


def clashing_with(csv):
    message = (
        f"constraints not satisfiable: @existing/{o.NAMESPACE}//{csv} and @existing/{o.NAMESPACE}"
        f"//db.v1.0.0 originate from package db, clusterserviceversion {csv} exists and is not "
        "referenced by a subscription, subscription db exists"
    )
    details = {"reason": "ConstraintsNotSatisfiable", "message": message}
    return subscription(conditions=[o.condition("ResolutionFailed", "True", **details)])


def connected(state):
    return o.catalog_source(status={"connectionState": {"lastObservedState": state}})


CASES = {
    ("dead-catalog-pod", "catalog"): {
        "a Ready pod": ([connected("READY"), o.catalog_pod(SOURCE)], "recovered"),
        "no answer": ([connected("TRANSIENT_FAILURE"), o.catalog_pod(SOURCE)], "pending"),
        "no pod": ([SOURCE], "pending"),
        "dead again": ([SOURCE, o.catalog_pod(SOURCE, phase="Failed")], "pending"),
        "another catalog's pod": ([SOURCE, o.catalog_pod(o.catalog_source("x"))], "pending"),
        "an update pod": (
            [SOURCE, o.catalog_pod(SOURCE, metadata={"labels": {"olm.catalogSource": ""}})],
            "pending",
        ),
        "a pod that is leaving": (
            [SOURCE, o.catalog_pod(SOURCE, metadata={"deletionTimestamp": o.LONG_AGO})],
            "pending",
        ),
        "uninstalled": ([], "removed"),
    },
    ("catalog-placement", "catalog"): {
        "the old pod": ([PLACED, o.catalog_pod(PLACED)], "pending"),
        "a class that the annotation overrides": (
            [
                o.catalog_source(
                    metadata={"annotations": {"operatorframework.io/priorityclass": "high"}},
                    spec={"grpcPodConfig": {"priorityClassName": "low"}},
                ),
                o.catalog_pod(PLACED, spec={"priorityClassName": "high"}),
            ],
            "recovered",
        ),
        "the new pod": ([PLACED, o.catalog_pod(PLACED, spec=SELECTOR)], "recovered"),
    },
    ("stale-leader-lock", "db-operator-lock"): {
        "a new leader": ([HOLDER, o.lock(HOLDER)], "recovered"),
        "a holder that is gone": ([o.lock(HOLDER)], "pending"),
        "a holder's namesake": ([o.pod("new"), o.lock(HOLDER)], "pending"),
        "no lock": ([o.namespace(o.NAMESPACE), HOLDER], "pending"),
        "no namespace": ([], "removed"),
    },
    ("wedged-subscription", "db"): {
        "Succeeded": ([subscription(), PLAN, o.csv()], "recovered"),
        "installing": ([subscription(), PLAN, o.csv(phase="Installing")], "pending"),
        "no CSV": ([subscription(), PLAN], "pending"),
        "not resolved yet": ([subscription(currentCSV=None), o.csv()], "pending"),
        "an upgrade that fails to unpack": (
            [subscription(**o.unpack_failed_status()), PLAN, o.csv()],
            "pending",
        ),
        "a clash left from the upgrade": ([clashing_with("db.v0.9.0"), PLAN, o.csv()], "recovered"),
        "a clash that stands": (
            [clashing_with("db.v0.9.0"), PLAN, o.csv(), o.csv("db.v0.9.0")],
            "pending",
        ),
        "an upgrade to approve": (
            [subscription(ASKING, installedCSV="db.v1.0.0"), ASKING, o.csv()],
            "recovered",
        ),
        "an install to approve": ([subscription(ASKING, installedCSV=None), ASKING], "pending"),
        "uninstalled": ([], "removed"),
    },
}
ROWS = {
    f"{rule}: {name}": (rule, target, *row)
    for (rule, target), rows in CASES.items()
    for name, row in rows.items()
}


class DeclaredReads(MemoryView):
    def __init__(self, objects, recovery):
        super().__init__(KINDS[obj["kind"]].parse(obj) for obj in objects)
        self._recovery = recovery

    def get(self, ref):
        assert ref.kind in self._recovery.gets
        return super().get(ref)

    def list(self, kind, namespace="", label=""):
        assert kind in self._recovery.lists
        return super().list(kind, namespace, label)


@pytest.mark.parametrize(("rule", "target", "objects", "expected"), ROWS.values(), ids=ROWS)
def test_recovery(rule, target, objects, expected):
    recovery = RULES[rule].recovery
    ref = recovery.kind.ref(o.NAMESPACE, target)
    assert recovery.check(ref, DeclaredReads(objects, recovery)).progress == expected


def test_every_repairing_rule_says_what_recovery_is():
    assert [name for name, rule in RULES.items() if rule.can_repair != bool(rule.recovery)] == []
