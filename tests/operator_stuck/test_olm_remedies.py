"""Each of OLM's messages gets the code, and the remedy, that fits it."""

import pytest

from tests.operator_stuck import world as w
from tests.operator_stuck.test_from_plan_to_pod import upgrading
from tests.operator_stuck.world import condition, obj, phase, running, shows
from tests.support.table import ALL_RULES, findings


def requires(kind, name, message="", status="NotPresent", **api):
    unmet = {"kind": kind, "name": name, "status": status, "message": message, **api}
    return running(csv=phase("Pending", "RequirementsNotMet", requirementStatus=[unmet]))


def failed(reason, message):
    return running(csv=phase("Failed", reason, message))


def overridden(name, status):
    override = condition("Upgradeable", status=status, since=w.NEW)
    held = upgrading(phase("Pending", "OperatorConditionNotUpgradeable"))
    return [*held, obj("OperatorCondition", name, spec={"overrides": [override]})]


def retrying(message):
    status = shows(condition("Progressing", "Retrying", message) | {"observedGeneration": 1})
    return w.changed(w.extension(), extension=status | {"spec": {"serviceAccount": {"name": "sa"}}})


def denied(account):
    return f'roles is forbidden: User "system:serviceaccount:{account}" cannot get resource "roles"'


def twin_in(namespace, seen):
    health = [{"catalogSourceRef": {"namespace": each}} for each in seen]
    sub = {"spec": {"sourceNamespace": "wrong"}, "status": {"catalogHealth": health}}
    return w.fresh(sub=sub, catalog={"metadata": {"namespace": namespace}}, catalog_pod=None)


CRD, CSV, ACCOUNT = "CustomResourceDefinition", "ClusterServiceVersion", "ServiceAccount"
API_ISSUE, UNSATISFIED = "APIServiceResourceIssue", "PresentNotSatisfied"
# The objects, the code, and words of the remedy.
CASES = [
    (requires(CSV, "db.v1", "CSV version parsing error"), "invalid-min-kube-version", "three"),
    (requires(CSV, "db.v1", "Server version parsing error"), "cluster-version-unknown", "kubectl"),
    (requires(CSV, "db.v1", "CSV version requirement not met"), "cluster-too-old", "Upgrade Kub"),
    (requires(CRD, "dbs.x.io"), "own-crd-missing", "from the operator's bundle"),
    (requires(CRD, "others.y.io"), "requirement-missing", "provides CRD others.y.io"),
    (requires(CRD, "others.y.io", "CRD version not served"), "crd-version-not-served", "serves"),
    (requires(CRD, "dbs.x.io", "CRD installed alongside other CSV(s)"), "crd-not-updated", "Plan"),
    (requires(ACCOUNT, "db"), "account-missing", "Create ServiceAccount db"),
    (requires(ACCOUNT, "db", status=UNSATISFIED), "account-lacks-rights", "Bind"),
    (
        requires(ACCOUNT, "db", "is owned by another ClusterServiceVersion", UNSATISFIED),
        "account-of-another-csv",
        "Add db.v1 to the ownerReferences",
    ),
    (requires("APIService", "v1.y.io"), "api-service-missing", "serves APIService v1.y.io"),
    (requires("CronJob", "", group="batch", version="v1beta1"), "api-removed", "not need CronJob"),
    (
        requires("Gateway", "", group="gateway.networking.k8s.io", version="v1beta1"),
        "api-not-served",
        "what provides Gateway",
    ),
    (failed(API_ISSUE, 'secret "db-service-cert" not found'), "api-part-missing", "olm.managed"),
    (failed(API_ISSUE, "secret a CA cert hash does not match"), "certificate-replaced", "Stop"),
    (failed(API_ISSUE, "db.v1 is unable to adopt v1.x.io"), "api-service-taken", "Uninstall"),
    (failed(API_ISSUE, "novel"), "api-not-set-up", "does not know"),
    (
        failed("InstallComponentFailed", "exceeded quota: cap, requested: a=1,"),
        "not-written",
        "cap",
    ),
    (overridden("db.v1", "False"), "held-by-override", "Remove the override"),
    (overridden("db.v1", "Unknown"), "held-by-override", "Remove the override"),
    (overridden("db.v2", "True"), "not-upgradeable", "override on db.v2 has no effect"),
    (w.planned(phase("Installing", "", denied("olm:olm"))), "installer-lacks-rights", "Grant"),
    (w.planned(phase("Installing", "", "novel")), "unknown-error", "does not know"),
    (retrying(denied("shop:sa")), "forbidden", "Grant system:serviceaccount:shop:sa"),
    (retrying(denied("olmv1-system:operator-controller")), "forbidden", "ignores spec.serviceAcc"),
    (
        retrying(f'{denied("shop:sa")}: RBAC: role.rbac.authorization.k8s.io "r" not found'),
        "no-role",
        "Create Role r",
    ),
    (retrying('service account "sa" not found in namespace "shop"'), "no-account", "Create the"),
    (
        retrying("is forbidden: exceeded quota: cap, requested: a=1,"),
        "refused",
        "ResourceQuota cap",
    ),
    (twin_in("hub", ["hub"]), "wrong-catalog-namespace", "sourceNamespace to hub"),
    (twin_in("olm", []), "wrong-catalog-namespace", "sourceNamespace to olm"),
    (twin_in("olm", ["openshift-marketplace"]), "no-catalog", "Create the CatalogSource"),
    (twin_in("team", []), "no-catalog", "Create the CatalogSource"),
]


@pytest.mark.parametrize(("objects", "code", "words"), CASES, ids=[case[1] for case in CASES])
def test_the_remedy_fits_the_cause(objects, code, words):
    (finding,) = findings(objects, ALL_RULES)
    assert finding.code == code
    assert words in finding.remedy


def test_an_upgrade_that_an_override_has_just_allowed_is_left_alone():
    assert findings(overridden("db.v1", "True"), ALL_RULES) == []


def test_a_wrong_channel_carries_the_choices():
    message = "no operators found in channel stable of package db, subscription db exists"
    failure = shows(condition("ResolutionFailed", "ConstraintsNotSatisfiable", message))
    status = {"catalogSource": "main", "channels": [{"name": "fast"}, {"name": "lts"}]}
    objects = w.fresh(obj("PackageManifest", "db", status=status), sub=failure)
    (finding,) = findings(objects, ALL_RULES)
    assert (finding.facts.offer.key, finding.facts.offer.choices) == ("channel", ("fast", "lts"))
