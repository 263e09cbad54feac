import contextlib

import pytest

from functions import registry
from functions.core.engine import gates
from functions.core.hosts.service import FunctionService
from functions.core.kube.connection import Connection
from functions.pod_failed.function import REPLACE_CATALOG_POD
from functions.sandbox import objects
from functions.sandbox.events import ping
from tests.support import faults


def healthy_namespace(cluster, name):
    source, leader = objects.catalog_source(namespace=name), objects.pod(namespace=name)
    plan = objects.install_plan(objects.subscription(namespace=name))
    subscription = objects.subscription(namespace=name, status=objects.installed_status(plan))
    catalog = [source, objects.catalog_pod(source)]
    cluster.load(
        *catalog, leader, objects.lock(leader), subscription, plan, objects.csv(namespace=name)
    )


@pytest.mark.parametrize("target", registry.PACKAGES)
def test_a_healthy_sweep_costs_pages_not_objects(cluster, function, target):
    def requests():
        cluster.forget_requests()
        assert function(target).post(ping()).status == 204
        return cluster.requests()

    cluster.load(objects.node())
    healthy_namespace(cluster, "a")
    requests()  # the first also finds opmedic's namespace
    few = requests()
    for name in "bcd":
        healthy_namespace(cluster, name)
    assert len(requests()) == len(few)
    assert {(each.verb, "limit" in each.query) for each in few} == {("list", True)}


def test_it_reads_every_page(cluster, function):
    cluster.ensure_namespace("a")
    for index in range(501):
        cluster.create(objects.build("v1", "ConfigMap", f"c{index}", "a"))
    faults.dead_leader(cluster, namespace="z")
    assert function("release_leader_lock").post(ping()).status == 200
    assert any("continue" in request.query for request in cluster.requests())


def test_a_forbidden_namespace_does_not_stop_the_rest(cluster, function, control_plane):
    def grant(name, namespace, resources, verbs):
        kind, api = "Role" if namespace else "ClusterRole", "rbac.authorization.k8s.io"
        rules = [{"apiGroups": ["*"], "resources": resources, "verbs": verbs}]
        cluster.create(objects.build(f"{api}/v1", kind, name, namespace, rules=rules))
        binding = {
            "roleRef": {"apiGroup": api, "kind": kind, "name": name},
            "subjects": [{"kind": "ServiceAccount", "name": "narrow", "namespace": "opmedic"}],
        }
        cluster.create(objects.build(f"{api}/v1", f"{kind}Binding", name, namespace, **binding))

    for namespace in "az":
        faults.dead_catalog_pod(cluster, namespace=namespace)
    cluster.create(objects.build("v1", "ServiceAccount", "narrow", "opmedic"))
    grant("read", None, ["*"], ["get", "list"])
    grant("leases", "opmedic", ["leases"], ["*"])
    grant("write", "z", ["pods", "events"], ["*"])

    process = function("replace_catalog_pod", control_plane.kubeconfig_for("opmedic", "narrow"))
    assert process.post(ping()).status == 200
    by_namespace = {each["namespace"]: each for each in process.outcomes()}
    assert by_namespace["z"]["outcome"] == "repaired"
    assert "cannot delete pods in namespace a" in by_namespace["a"]["reason"]
    assert process.post(ping()).status == 403


def test_a_bug_outside_a_rule_costs_only_its_object(cluster, monkeypatch):
    def crash_on_one(finding, settings):
        return {}["bug"] if finding.subject.namespace == "a" else ""

    for namespace in "abcdef":
        faults.dead_catalog_pod(cluster, namespace=namespace)
    monkeypatch.setattr(gates, "exclusion", crash_on_one)
    settings = registry.load_settings({"OPMEDIC_NAMESPACE": "opmedic"})
    rules = registry.load_rules(settings).of(REPLACE_CATALOG_POD)
    service = FunctionService(
        REPLACE_CATALOG_POD, rules, settings, Connection(str(cluster.kubeconfig))
    )
    with contextlib.closing(service):
        report = service.on_tick()
    assert sorted(each.subject.namespace for each in report.repairs) == list("bcdef")
    (error,) = report.errors
    assert "cannot check Pod a/" in str(error)
