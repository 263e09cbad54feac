"""What a finding says, whom it affects, and what it costs."""

from dataclasses import replace

import pytest

from functions.core.dumps.dump import Dump
from functions.core.dumps.layout import EVERY_NAMESPACE
from functions.core.kube.api import Api
from functions.core.kube.cluster import Cluster
from functions.core.model.evidence import Reach
from functions.core.model.objects import shortened
from functions.operator_stuck.function import EXPLAIN_OPERATOR
from tests.operator_stuck import world as w
from tests.operator_stuck.test_beyond_the_install import HELD, api_service, webhook
from tests.operator_stuck.test_from_plan_to_pod import BUNDLE, UNPACKING, job
from tests.support.table import ALL_RULES, KINDS, NOW, findings
from tests.support.views import Served, walked

RULES = ALL_RULES.of(EXPLAIN_OPERATOR)
FAILING = {"status": {"connectionState": {"lastObservedState": "TRANSIENT_FAILURE"}}}
RELEASED_KINDS = """pods configmaps nodes namespaces jobs subscriptions installplans
    catalogsources clusterserviceversions"""


class Watched(Served):
    def __init__(self, objects, allowed=""):
        super().__init__(objects)
        self.paths, self._allowed = [], allowed.split()

    def _answer(self, url, accept):
        self.paths.append(f"{url.path}?{url.query}")
        kind_and_name = url.path.split("/")[-2:]
        is_allowed = not self._allowed or any(each in self._allowed for each in kind_and_name)
        return super()._answer(url, accept) if is_allowed else (403, {})


def walk(server, rules=RULES):
    return walked(Cluster(Api(server), rules.listed_kinds), rules, NOW)


def many(count, **patches):
    parts = (w.changed(w.classic(f"shop-{n}"), **patches) for n in range(count))
    once = {
        (o["kind"], *map(o["metadata"].get, ["namespace", "name"])): o for p in parts for o in p
    }
    return sorted(once.values(), key=lambda o: f"{o['metadata'].get('namespace')}/")


def test_the_chain_leads_from_the_subscription_to_the_cause():
    killed = {"terminated": {"reason": "OOMKilled"}}
    (finding,) = findings(
        w.down(w.waiting("CrashLoopBackOff", restarts=41, last=killed)), ALL_RULES
    )
    kinds = "Subscription InstallPlan ClusterServiceVersion Deployment Pod"
    assert " ".join(link.ref.kind.name for link in finding.chain) == kinds
    assert "killed at its 128Mi memory limit (OOMKilled), 41 restarts" in finding.chain[-1].says


def test_a_crash_is_quoted_without_its_credentials():
    last = {"terminated": {"exitCode": 1, "message": "dial pg://me:hunter2@db token=s3cr3t failed"}}
    (finding,) = findings(w.down(w.waiting("CrashLoopBackOff", restarts=9, last=last)), ALL_RULES)
    assert "dial pg://***@db token=*** failed" in finding.quoted().evidence


def test_a_long_message_keeps_both_ends():
    cut = shortened(f"what failed{'.' * 5000}and why", 100)
    assert (cut[:11], cut[-7:], len(cut)) == ("what failed", "and why", 99)


def test_a_wrong_channel_lists_those_that_exist():
    message = "no operators found in channel stable of package db, subscription db exists"
    failure = w.shows(w.condition("ResolutionFailed", "ConstraintsNotSatisfiable", message))
    status = {"catalogSource": "main", "channels": [{"name": "fast"}, {"name": "lts"}]}
    (finding,) = findings(
        w.fresh(w.obj("PackageManifest", "db", status=status), sub=failure), ALL_RULES
    )
    assert "the channels fast, lts" in finding.remedy


@pytest.mark.parametrize(
    "objects",
    [
        w.running(w.obj("ConfigMap", "db-lock", owner=("Pod", "db-0-z"))),
        w.running(catalog_pod=w.unready({}, phase="Failed")),
    ],
    ids=["a stale lock", "a dead catalog pod"],
)
def test_a_repair_names_the_operator_that_it_is_for(objects):
    (finding,) = findings(objects, ALL_RULES)
    assert [str(ref) for ref in finding.affects] == ["Subscription shop/db"]
    assert (finding.chain[0].ref, finding.chain[-1].ref) == (*finding.affects, finding.subject.ref)


def test_healthy_operators_cost_the_same_few_lists_however_many():
    few, lots = Watched(many(2)), Watched(many(40))
    as_installed = replace(RULES, reach=Reach(logs=False, groups=frozenset()))
    assert walk(few, as_installed) == walk(lots, as_installed) == []
    assert len(few.paths) == len(lots.paths)
    busy = [path for path in lots.paths if any(k in path for k in ("pods", "replicas", "events"))]
    assert all("olm.catalogSource" in path for path in busy)


def test_one_dead_catalog_is_one_finding_and_lists_its_subscriptions_once():
    server = Watched(many(30, catalog=FAILING))
    (finding,) = walk(server)
    assert len(finding.affects) == 30
    assert sum("v1alpha1/subscriptions" in path for path in server.paths) <= 3


@pytest.mark.parametrize("objects", [w.running(), w.down(w.waiting("ImagePullBackOff"))])
def test_an_account_that_may_read_only_the_kinds_of_the_repairs_meets_no_error(objects):
    found = walk(
        Watched(sorted(objects, key=lambda o: o["metadata"].get("namespace", "")), RELEASED_KINDS),
        ALL_RULES,
    )
    assert {finding.rule for finding in found} <= {"unexplained-operator"}


CRD, ACCOUNT = "CustomResourceDefinition", "ServiceAccount"


@pytest.mark.parametrize(
    ("listed", "looked", "named"),
    [
        ([CRD, ACCOUNT], w.ago(61), [CRD]),
        ([CRD, ACCOUNT], w.ago(30), [CRD, ACCOUNT]),
        ([ACCOUNT], w.ago(61), [ACCOUNT]),
    ],
    ids=["made after OLM looked", "deleted since the plan", "nothing else is missing"],
)
def test_what_the_plan_has_made_since_is_not_called_missing(listed, looked, named):
    unmet = [{"kind": kind, "name": "db", "status": "NotPresent"} for kind in listed]
    csv = w.phase(
        "Pending", "RequirementsNotMet", requirementStatus=unmet, lastTransitionTime=looked
    )
    steps = [{"resource": {"kind": ACCOUNT, "name": "db"}, "status": "Created"}]
    plan = w.shows(w.condition("Installed", since=w.ago(60)), plan=steps)
    (finding,) = findings(w.running(csv=csv, plan=plan), ALL_RULES)
    assert [kind for kind in listed if kind in finding.evidence] == named
    assert ("reinstall" in finding.remedy) == (ACCOUNT in named)


def test_a_group_without_its_account_is_nudged_before_its_plan():
    group = w.shows(w.condition("OperatorGroupServiceAccount", "ServiceAccountNotFound"))
    group["spec"] = {"serviceAccountName": "installer"}
    (finding,) = findings(w.planned(w.phase("Installing"), group=group), ALL_RULES)
    assert [command[4] for command in finding.commands] == ["group", "plan"]


@pytest.mark.parametrize("caller", [webhook(), api_service("ServiceNotFound")])
def test_nothing_has_outlived_an_operator_that_may_still_run(caller):
    (alone,) = findings([caller], ALL_RULES)
    (beside,) = findings([caller, w.deployment()], ALL_RULES)
    assert (alone.code, beside.code) == ("operator-gone", "no-backend")
    assert ("left behind" in alone.problem, "outlived" in beside.problem) == (True, False)
    assert not beside.commands


def test_an_input_without_services_shows_no_webhook_to_be_orphaned():
    saved = [KINDS[o["kind"]].parse(o) for o in (webhook(), w.obj("Namespace", "shop"))]
    assert (
        walked(Dump(saved, {(each.kind, EVERY_NAMESPACE) for each in saved}), ALL_RULES, NOW) == []
    )


def test_a_finalizer_is_not_to_be_removed_beside_its_running_operator():
    left = w.condition("NamespaceContentRemaining", "", "dbs.x.io has 1 resource instances")
    status = w.shows(w.condition(HELD[0], "", HELD[1]), left)
    going = w.obj("Namespace", "app", metadata={"deletionTimestamp": w.OLD}, **status)
    (finding,) = findings(w.running(going), ALL_RULES)
    assert "db.v1, is installed in namespace shop" in finding.evidence
    assert "remove the finalizer" not in finding.remedy


def priority(operator):
    term = {"scopeName": "PriorityClass", "operator": operator, "values": ["high"]}
    return {"scopeSelector": {"matchExpressions": [term]}}


@pytest.mark.parametrize(
    ("hard", "used", "spec", "is_full"),
    [
        ("1Pi", "1Gi", {}, False),
        ("1e9", "0", {}, False),
        ("1e9", "999e6", {}, True),
        ("1Gi", "1Gi", {"scopes": ["NotTerminating"]}, True),
        ("1Gi", "1Gi", {"scopes": ["BestEffort"]}, False),
        ("1Gi", "1Gi", priority("In"), False),
        ("1Gi", "1Gi", priority("NotIn"), True),
    ],
)
def test_a_quota_is_blamed_only_if_it_is_full_and_counts_the_pod(hard, used, spec, is_full):
    status = {"hard": {"memory": hard}, "used": {"memory": used}}
    quota = w.obj("ResourceQuota", "cap", "olm", spec=spec, status=status)
    (finding,) = findings(w.fresh(BUNDLE, job(60), quota, sub=UNPACKING), ALL_RULES)
    assert finding.code == ("over-quota" if is_full else "job-never-ends")
