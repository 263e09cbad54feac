"""What a user sees of operators that OLM did not install, and of input that lacks most objects."""

import json

import pytest

from tests.cli.support import may
from tests.core.dumps.trees import INSIGHTS
from tests.operator_stuck import helm_world as h
from tests.operator_stuck import world as w
from tests.operator_stuck.test_helm_operators import CRASHING, crashing
from tests.support.dumps import as_list, save_tree
from tests.support.table import NOW

SAYS_WHY = w.waiting("ErrImagePull", "manifest unknown: no such tag", phase="Pending")


@pytest.fixture
def diagnose(offline):
    def run(objects, *names):
        text = json.dumps(as_list(objects))
        return offline.json("diagnose", *names, "-f", "-", "--at", NOW.isoformat(), stdin=text)

    return run


def states(report):
    return {each["name"]: each["state"] for each in report["operators"]}


def unchecked(report):
    return {each["what"] for each in report["unchecked"]}


def test_it_is_listed_with_its_installer_and_version(diagnose):
    plain = h.workload("log", **h.template(containers=[{"name": "m", "image": "x.io/logd:v2.1"}]))
    bound = h.binding("log", ("shop", "log"), role=("ClusterRole", "db"))
    listed = diagnose(h.running(plain, bound))["operators"]
    keys = "kind", "name", "installer", "package", "version", "state"
    assert [[each[key] for key in keys] for each in listed] == [
        ["Deployment", "db", "helm", "db-operator", "1.2.0", "healthy"],
        ["Deployment", "log", "manifest", "logd", "2.1", "healthy"],
    ]


def test_scaled_to_zero_it_is_neither_stuck_nor_healthy(diagnose):
    report = diagnose(h.running(deployment={"spec": {"replicas": 0}}, pod=None))
    assert (states(report), report["exit"]) == ({"db": "waiting"}, 0)


def test_a_named_workload_is_an_operator_or_leads_to_one(diagnose):
    objects = h.running(*crashing("web", "default"), *crashing("db-webhook"))
    assert states(diagnose(objects)) == {"db": "stuck"}
    assert states(diagnose(objects, "deployment/web")) == {"web": "stuck"}
    assert states(diagnose(objects, "deployment/db-webhook")) == {"db": "stuck"}
    assert states(diagnose(w.down(CRASHING), "deployment/db")) == {"db": "stuck"}


def test_it_is_stuck_while_its_ready_pod_waits_for_a_dead_leaders_lock(diagnose):
    dead = w.pod("db-1-z", **w.unready({}, phase="Failed"))
    lock = w.obj("ConfigMap", "db-lock", owner=("Pod", "db-1-z"))
    report = diagnose(h.running(dead, lock))
    assert [each["rule"] for each in report["findings"]] == ["stale-leader-lock"]
    assert states(report) == {"db": "stuck"}


def test_input_without_rbac_says_so(diagnose):
    assert "ClusterRoles" in unchecked(diagnose(h.running(role=None, binding=None)))
    assert "ClusterRoles" not in unchecked(diagnose(h.running()))


def test_a_pasted_subscription_shows_what_olm_says(diagnose):
    def pasted(condition):
        status = {"state": "UpgradePending", "currentCSV": "db.v1", "installPlanRef": {"name": "p"}}
        (operator,) = diagnose([w.subscription(**w.shows(condition, **status))])["operators"]
        return operator["state"], operator["why"]

    approval = w.condition("InstallPlanPending", "RequiresApproval")
    assert pasted(approval) == ("waiting", "plan p for db.v1 waits for approval")
    state, why = pasted(w.condition("CatalogSourcesUnhealthy", message="olm/main is unhealthy"))
    assert (state, "olm/main is unhealthy" in why) == ("unknown", True)


def test_the_operators_of_an_insights_archive_are_listed(offline, tmp_path):
    history = [{"phase": "Succeeded"}, {"phase": "Failed", "message": "install timeout"}]
    summaries = [{"name": "db.shop", "version": "v1.2.0", "csv_conditions": history}, {"name": 1}]
    tree = save_tree(tmp_path, INSIGHTS | {"config/olm_operators.json": json.dumps(summaries)})
    (operator,) = offline.json("diagnose", "-f", tree)["operators"]
    keys = "namespace", "name", "version", "why"
    assert [operator[k] for k in keys] == [
        "shop",
        "db",
        "1.2.0",
        "its CSV is Failed: install timeout",
    ]


def test_live_from_an_archive_and_without_the_right_to_read_rbac(
    cluster, opmedic, offline, account, tmp_path
):
    bound = h.binding("b", role=("ClusterRole", "db"))
    own = h.workload("db-operator", "db", **w.UNAVAILABLE), h.pod("db-operator", **SAYS_WHY)
    replicas = w.built(
        "replica_set", "db-operator-1", "shop", ("Deployment", "db-operator"), package="db-operator"
    )
    cluster.load(w.obj("Namespace", "shop"), h.role("db", h.RECONCILES), bound, replicas, *own)
    live = opmedic.json("diagnose")
    assert states(live) == {"db-operator": "stuck"}
    assert "no such tag" in live["findings"][0]["evidence"]

    opmedic("collect", tmp_path / "dump.tar.gz")
    saved = offline.json("diagnose", "-f", tmp_path / "dump.tar.gz")
    assert saved["findings"][0]["evidence"] == live["findings"][0]["evidence"]

    kinds = ["pods", "configmaps", "nodes", "namespaces", "subscriptions", "catalogsources"]
    kinds += ["jobs", "installplans", "clusterserviceversions", "deployments", "events"]
    limited = account([may("get list", *kinds)])
    report = limited.json("diagnose")
    assert (report["exit"], report["healthy"], states(report)) == (0, False, {})
    assert "ClusterRoles" in unchecked(report)
    assert states(limited.json("diagnose", "deployment/db-operator")) == {"db-operator": "stuck"}
