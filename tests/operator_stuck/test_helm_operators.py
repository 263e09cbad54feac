"""Operators from Helm and plain manifests: which workloads are one, and today's rules on them."""

from collections import Counter
from datetime import timedelta
from urllib.parse import urlsplit

import pytest

from functions.core.engine.triggers import Triggers
from functions.core.kube.api import Api
from functions.core.kube.cluster import Cluster
from functions.core.kube.live import CachedView
from functions.core.model.function import Change
from functions.core.model.settings import Settings
from functions.diagnosis.inspection import inspect_files
from functions.diagnosis.where import Where
from functions.operator_stuck.function import EXPLAIN_OPERATOR
from tests.operator_stuck import helm_world as h
from tests.operator_stuck import world as w
from tests.operator_stuck.world import obj
from tests.support.table import ALL_RULES, KINDS, NOW, findings
from tests.support.views import Served, save, walked

CRASHING = w.waiting("CrashLoopBackOff", restarts=9, last={"terminated": {"exitCode": 1}})
KILLED = w.waiting(
    "CrashLoopBackOff", restarts=9, last={"terminated": {"exitCode": 137, "reason": "OOMKilled"}}
)
ADMIN = h.allow(["*"], "*", "*")
PLAIN = {"metadata": {"labels": None, "annotations": None}}
OWNED = {"metadata": {"ownerReferences": [{"apiVersion": "x.io/v1", "kind": "Db", "name": "main"}]}}


def labelled(**labels):
    return {"metadata": {"labels": {key.replace("_", "/"): v for key, v in labels.items()}}}


def down(*more, deployment=None, **patches):
    broken = {"deployment": w.merged(w.UNAVAILABLE, deployment or {}), "pod": CRASHING}
    return h.running(*more, **broken | patches)


def with_rules(*rules, **patches):
    return down(role={"rules": list(rules)}, **patches)


def crashing(name, account=None, marks=None):
    """Another Deployment of the namespace."""
    patch = w.merged(w.UNAVAILABLE, marks or {})
    return h.workload(name, account, **patch), h.pod(name, **CRASHING)


def stateful(pod, strategy="RollingUpdate", **status):
    counts = {"replicas": 1, "updatedReplicas": 1, "availableReplicas": 1, "conditions": None}
    spec = {"updateStrategy": {"type": strategy}}
    patch = {"kind": "StatefulSet", "spec": spec, "status": counts | status}
    own = w.pod("db-0", owner=("StatefulSet", "db"), **pod)
    return h.running(own, deployment=patch, replicas=None, pod=None)


def failing(name="db"):
    return w.on("failing-operator-pod", f"{name}-1-a")


test_which_workloads_are_operators = w.table(
    {
        "healthy": (h.running(),),
        "it writes a status": (down(), failing()),
        "it writes finalizers": (
            with_rules(h.allow(["watch", "update"], "x.io", "dbs", "dbs/finalizers")),
            failing(),
        ),
        "all of a group": (with_rules(h.allow(["*"], "x.io", "*")), failing()),
        "it writes the resource itself": (with_rules(h.allow(h.WRITE, "x.io", "dbs")), failing()),
        "through an aggregated role": (
            down(
                h.role("piece", h.RECONCILES, labels={"to": "db"}),
                role={
                    "rules": None,
                    "aggregationRule": {"clusterRoleSelectors": [{"matchLabels": {"to": "db"}}]},
                },
            ),
            failing(),
        ),
        "through a Role": (
            down(
                h.role("r", h.RECONCILES, namespace="far"),
                h.binding("r", namespace="far"),
                role=None,
                binding=None,
            ),
            failing(),
        ),
        "an administrator named after a CRD's domain": (
            with_rules(ADMIN, crd={"metadata": {"name": "backups.db.io"}}),
            failing(),
        ),
        "its binding names another namespace": (
            down(h.binding("db", ("default", "db")), binding=None),
            failing(),
        ),
        "Kubebuilder's, with no binding": (
            h.running(
                *crashing("log-controller-manager"), h.role("log-manager-role", h.RECONCILES)
            ),
            failing("log-controller-manager"),
        ),
        "its CRD is missing": (
            h.running(
                *crashing("log-operator"),
                h.role("l", h.allow(h.WRITE, "log.io", "logs", "logs/status")),
                h.binding("l", ("shop", "log-operator")),
            ),
            failing("log-operator"),
        ),
        "labelled, with no rights": (
            h.running(*crashing("web", "default", labelled(opmedic_operator="true"))),
            failing("web"),
        ),
        "labelled false": (down(deployment=labelled(opmedic_operator="false")),),
        "opmedic's own": (down(deployment=labelled(**{"app.kubernetes.io/part-of": "opmedic"})),),
        "OLM's, once": (
            w.down(
                CRASHING,
                h.role("db", h.RECONCILES),
                h.binding("db"),
                obj("CustomResourceDefinition", "dbs.x.io"),
                deployment=w.merged(w.UNAVAILABLE, h.template(serviceAccountName="db")),
            ),
            failing(),
        ),
        "an exporter": (with_rules(h.allow(["list", "watch"], "x.io", "*")),),
        "a client that does not watch": (with_rules(h.allow(["create", "patch"], "x.io", "*")),),
        "a dashboard that may do anything": (with_rules(ADMIN),),
        "an ingress controller": (
            with_rules(
                h.allow(h.WRITE, "gateway.networking.k8s.io", "*"),
                h.allow(h.WRITE, "networking.k8s.io", "ingresses", "ingresses/status"),
                crd={"metadata": {"name": "gateways.gateway.networking.k8s.io"}},
            ),
        ),
        "an application called a controller": (h.running(*crashing("stock-controller")),),
        "an application beside an operator on the default account": (
            h.running(
                *crashing("web", "default"),
                h.binding("b", ("shop", "default"), role=("ClusterRole", "db")),
            ),
        ),
        "a database, and the role of its operator": (
            h.running(*crashing("redis"), h.role("redis-operator", h.RECONCILES)),
        ),
        "scaled to zero": (h.running(deployment={"spec": {"replicas": 0}}, pod=None),),
    }
)


def without_a_role(name, *more):
    return h.running(*crashing(name), *more)


def dangling(name, role):
    return h.binding(role, ("shop", name))


UNWATCHED = obj("CustomResourceDefinition", "builds.ci.io")

test_a_workload_with_no_role = w.table(
    {
        "an operator, and its CRD": (
            without_a_role("ci-operator", UNWATCHED),
            failing("ci-operator"),
        ),
        "an operator, and its binding": (
            without_a_role("ci-operator", dangling("ci-operator", "ci-operator-role")),
            failing("ci-operator"),
        ),
        "a controller, and both": (
            without_a_role("ci-controller", UNWATCHED, dangling("ci-controller", "ci-controller")),
            failing("ci-controller"),
        ),
        "an application beside an old CRD": (without_a_role("ci-controller", UNWATCHED),),
        "an application whose role is gone": (
            without_a_role("ci-controller", dangling("ci-controller", "ci-controller")),
        ),
        "an application with an old binding": (
            without_a_role("tour-operator", dangling("tour-operator", "tour-operator-psp")),
        ),
    }
)

test_the_parts_of_one_product = w.table(
    {
        "of its chart": (h.running(*crashing("certs", marks=h.released())), failing("certs")),
        "its webhook, with no labels": (h.running(*crashing("db-webhook")), failing("db-webhook")),
        "on its account": (h.running(*crashing("helper", "db")), failing("helper")),
        "another chart of its release": (
            h.running(*crashing("db-web", marks=h.released(chart="web-1.0.0"))),
        ),
        "what it runs for a user": (
            h.running(*crashing("db-main", marks=w.merged(h.released(), OWNED))),
        ),
        "only named alike": (h.running(*crashing("db-dashboard")),),
        "a part that is labelled false": (
            h.running(*crashing("db-webhook", marks=labelled(opmedic_operator="false"))),
        ),
    }
)

NEW_POD = w.unready({"running": {"startedAt": w.NEW}}, since=w.NEW)
RESTARTED = w.merged(w.unready({"running": {"startedAt": w.ago(2)}}, since=w.ago(2)), w.born(w.OLD))
QUOTA = w.warning("StatefulSet", "db", "FailedCreate", "exceeded quota: q, requested: pods=1")

test_a_stateful_set = w.table(
    {
        "healthy": (stateful({}),),
        "out of memory": (
            stateful(KILLED, availableReplicas=0),
            w.on("failing-operator-pod", "db-0"),
        ),
        "its pod is new": (stateful(NEW_POD, availableReplicas=0),),
        "its container has just restarted": (stateful(RESTARTED, availableReplicas=0),),
        "an old pod that is kept on purpose": (stateful({}, "OnDelete", updatedReplicas=0),),
        "a rollout that does not go on": (
            stateful({}, updatedReplicas=0),
            w.on("unexplained-operator", "db", may_pass=True),
        ),
        "its pod is refused": (
            [*stateful({}, replicas=0, updatedReplicas=0, availableReplicas=0)[:-1], QUOTA],
            w.on("failing-operator-pod", "db"),
        ),
    }
)

FLUX = {"helm.toolkit.fluxcd.io/name": "db", "helm.toolkit.fluxcd.io/namespace": "flux"}
ARGO = {"argocd.argoproj.io/tracking-id": "platform:apps/Deployment:shop/db"}


@pytest.mark.parametrize(
    ("marks", "words"),
    [
        ({}, "Helm release db in namespace shop (usually `resources`)"),
        (PLAIN, "the manifest that installed it"),
        ({"metadata": {"labels": FLUX}}, "through HelmRelease flux/db"),
        ({"metadata": {"annotations": ARGO}}, "the Argo CD application platform"),
        (OWNED, "in Db main, which owns this Deployment"),
    ],
)
def test_a_remedy_speaks_the_installers_language(marks, words):
    (finding,) = findings(down(deployment=marks, pod=KILLED), ALL_RULES)
    assert words in finding.remedy
    assert "OLM" not in finding.remedy


class Counting(Served):
    def __init__(self, objects):
        super().__init__(objects)
        self.calls = Counter()

    def send(self, method, path, headers, *rest, **more):
        form = " metadata" if "PartialObjectMetadata" in headers["Accept"] else ""
        self.calls[urlsplit(path).path.rpartition("/")[2] + form] += 1
        return super().send(method, path, headers, *rest, **more)


def test_a_walk_lists_rbac_once_and_only_the_metadata_of_crds():
    objects = [obj("CustomResourceDefinition", "dbs.x.io"), h.role("db", h.RECONCILES)]
    for home in (f"team-{n}" for n in range(5)):
        objects += [h.workload(namespace=home, **w.UNAVAILABLE), h.pod("db", home, **CRASHING)]
        objects += [h.binding("b", (home, "db"), home, ("ClusterRole", "db"))]
    server = Counting(objects)
    assert len(walked(Cluster(Api(server), ALL_RULES.listed_kinds), ALL_RULES, NOW)) == 5
    lists = "roles", "rolebindings", "clusterroles", "customresourcedefinitions metadata"
    assert [server.calls[each] for each in lists] == [1, 1, 1, 1]
    assert not server.calls["customresourcedefinitions"]


def test_events_of_other_workloads_cost_little():
    server = Counting(h.running())
    triggers = Triggers(EXPLAIN_OPERATOR, ALL_RULES.of(EXPLAIN_OPERATOR))

    def calls_for(workload, now=NOW):
        server.calls.clear()
        parsed = KINDS["Deployment"].parse(workload)
        change = Change(parsed.ref, False, parsed)
        assert triggers.objects_to_check(change, CachedView(Api(server)), now) == []
        return server.calls.total()

    rolling = w.shows(w.condition("Available", status="False", since=w.NEW), availableReplicas=0)
    assert calls_for(h.parts()["deployment"]) == calls_for(h.workload("web", **rolling)) == 0
    web, _ = crashing("web")
    assert calls_for(web)
    assert not calls_for(web)
    assert calls_for(w.merged(web, w.born(w.ago(0))))  # newer than what is known
    assert calls_for(web, NOW + timedelta(minutes=2))


def test_a_summary_does_not_say_that_nothing_was_checked(tmp_path):
    save(down(), tmp_path)
    report = inspect_files([str(tmp_path)], NOW, Where(), [], Settings(), lambda _: None)
    assert report.summary.endswith("1 stuck. Checked their workloads.")
