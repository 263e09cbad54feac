"""What an Operator gives its rules: hooks, Leases, rights and the namespaces that it watches."""

import json

import pytest

from functions.core.dumps.shareable import shareable
from functions.core.model.view import MemoryView
from functions.core.operators.finders import find_operator
from tests.operator_stuck import helm_world as h
from tests.operator_stuck import world as w
from tests.operator_stuck.world import obj
from tests.support.table import KINDS, NOW


def operator_in(objects, kind="Deployment", is_whole=True):
    """As it comes back from an archive of `opmedic collect`."""
    saved = [shareable(KINDS[each["kind"]].parse(each), True) for each in objects]
    view = MemoryView(KINDS[o["kind"]].parse(s) for o, s in zip(objects, saved, strict=True))
    view.covers = lambda *_: is_whole
    return find_operator(view.get(KINDS[kind].ref("shop", "db")), view, NOW)


def service(selects, name="hook", namespace="shop"):
    return obj("Service", name, namespace, spec={"selector": {"app": selects}})


def webhook(namespace="shop", **rest):
    hook = {"name": "v.x.io", "clientConfig": {"service": {"namespace": namespace, "name": "hook"}}}
    return obj("ValidatingWebhookConfiguration", "checks", webhooks=[hook], **rest)


API = obj("APIService", "v1.m.io", spec={"service": {"namespace": "shop", "name": "hook"}})
PEER = (
    h.workload("log-controller", **h.released()),
    h.binding("l", ("shop", "log-controller"), role=("ClusterRole", "db")),
)
HOOKS = {
    "by its Service": ([webhook(), service("db")], ["checks"]),
    "an APIService": ([API, service("db")], ["v1.m.io"]),
    "through a sibling": ([webhook(), service("db-webhook"), h.workload("db-webhook")], ["checks"]),
    "its Service is missing": ([webhook(**h.released())], ["checks"]),
    "its Service is elsewhere": ([webhook("default", **h.released())], ["checks"]),
    "its Service selects others": (
        [webhook(**h.released()), service("web"), h.workload("web")],
        ["checks"],
    ),
    "a stranger's": ([webhook(), service("web"), h.workload("web")], []),
    "of a release of that name elsewhere": ([webhook("far", **h.released(namespace="far"))], []),
    "of another controller of its chart": (
        [webhook(**h.released()), service("log-controller"), *PEER],
        [],
    ),
}


@pytest.mark.parametrize(("more", "names"), HOOKS.values(), ids=HOOKS)
def test_its_hooks(more, names):
    assert [each.declared_in.name for each in operator_in(h.running(*more)).hooks] == names


def test_its_conversions():
    config = {"clientConfig": {"service": {"namespace": "shop", "name": "hook"}}}
    (hook,) = operator_in(h.running(crd={"spec": {"conversion": {"webhook": config}}})).conversions
    assert (hook.declared_in.name, hook.service.name) == ("dbs.x.io", "hook")
    assert operator_in(h.running()).conversions == []


@pytest.mark.parametrize(
    ("holder", "namespace", "is_its"),
    [
        ("db-7f4b4bff59-rw8zn_0f6c", "shop", True),
        ("db-7f4b4bff59-rw8zn", "kube-system", True),
        ("db-7f4b4bff59-rw8zn-external-db-controller", "kube-system", True),
        ("db-proxy-7f4b4bff59-rw8zn_0f6c", "shop", False),
        ("db-7f4b4bff59-rw8zn_0f6c", "twin", False),
        ("node_0f6c", "shop", False),
    ],
)
def test_its_leases(holder, namespace, is_its):
    lease = obj("Lease", "leader", namespace, spec={"holderIdentity": holder})
    assert bool(operator_in(h.running(lease, h.workload(namespace="twin"))).leases) == is_its


def test_on_the_hosts_network_its_lease_names_the_node():
    lease = obj("Lease", "leader", spec={"holderIdentity": "node_0f6c"})
    assert operator_in(h.running(lease, deployment=h.template(hostNetwork=True))).leases


PODS = h.allow(["list"], "", "pods")
EVERYONE = {"subjects": [{"kind": "Group", "name": "system:serviceaccounts:shop"}]}
AS_A_USER = {"subjects": [{"kind": "User", "name": "system:serviceaccount:shop:db"}]}
RIGHTS = {
    "given": ([h.role("r", PODS), h.binding("r")], True, []),
    "to its group": ([h.role("r", PODS), h.binding("r") | EVERYONE], True, []),
    "to its user name": ([h.role("r", PODS), h.binding("r") | AS_A_USER], True, []),
    "in no role": ([], False, []),
    "another verb": (
        [h.role("r", h.allow(["get"], "", "pods")), h.binding("r")],
        False,
        ["no-verb"],
    ),
    "some names": (
        [h.role("r", PODS | {"resourceNames": ["a"]}), h.binding("r")],
        False,
        ["no-verb"],
    ),
    "only a subresource": (
        [h.role("r", h.allow(["*"], "", "*/status")), h.binding("r")],
        False,
        [],
    ),
    "one namespace": (
        [h.role("r", PODS, namespace="shop"), h.binding("r", namespace="shop")],
        False,
        ["other-scope"],
    ),
    "its namesake": (
        [h.role("r", PODS), h.binding("r", ("default", "db"))],
        False,
        ["other-account"],
    ),
    "no role": ([h.binding("r")], False, ["no-role"]),
    "no binding": ([h.role("db-pods", PODS)], False, ["not-bound"]),
}


@pytest.mark.parametrize(("more", "may", "flaws"), RIGHTS.values(), ids=RIGHTS)
def test_its_rights(more, may, flaws):
    (account,) = operator_in(h.running(*more)).accounts
    assert account.may("list", "", "pods") is may
    assert [each.flaw for each in account.nearly_giving("list", "", "pods")] == flaws


def test_part_of_rbac_can_prove_a_right_but_not_its_absence():
    (account,) = operator_in(h.running(h.binding("r")), is_whole=False).accounts
    assert account.may("watch", "x.io", "dbs", "any") is True
    assert account.may("list", "", "pods") is None
    assert account.nearly_giving("list", "", "pods") == []


OWN = {"valueFrom": {"fieldRef": {"fieldPath": "metadata.namespace"}}}


def started_with(**container):
    return h.template(containers=[{"name": "main", **container}])


@pytest.mark.parametrize(
    ("container", "namespaces"),
    [
        ({"env": [{"name": "WATCH_NAMESPACE", "value": "a, b"}]}, {"a", "b"}),
        ({"env": [{"name": "DB_WATCH_NAMESPACES", **OWN}]}, {"shop"}),
        ({"env": [{"name": "WATCH_NAMESPACE"}]}, set()),
        ({"env": [{"name": "STRIMZI_NAMESPACE", "value": "*"}]}, set()),
        ({"env": [{"name": "WATCH_NAMESPACE", "valueFrom": {"configMapKeyRef": {}}}]}, None),
        ({"env": [{"name": "POD_NAMESPACE", **OWN}]}, None),
        ({"args": ["-namespaces", "a"]}, {"a"}),
        ({"args": ["--watch-namespace=$(NS)"], "env": [{"name": "NS", **OWN}]}, {"shop"}),
        ({"args": ["--watch-all-namespaces=false"]}, {"shop"}),
        ({"command": ["kopf", "run", "-n", "a", "--namespace=b"]}, {"a", "b"}),
        ({"command": ["kopf", "run", "--namespace=team-*"]}, None),
        ({"args": ["--namespace=shop"]}, None),
    ],
)
def test_what_it_watches(container, namespaces):
    scope = operator_in(h.running(deployment=started_with(**container))).watch_scope
    assert (scope and scope.namespaces) == namespaces


def test_roles_and_operator_groups_set_what_it_watches():
    narrow = h.running(h.binding("b", namespace="a", role=("ClusterRole", "db")), binding=None)
    assert operator_in(narrow).watch_scope.namespaces == {"a"}
    scope = operator_in(w.running(), "Subscription").watch_scope
    assert (scope.namespaces, scope.set_by) == ({"shop"}, "OperatorGroup group")


def test_no_other_setting_and_no_person_is_kept():
    env = [{"name": name, "value": "Hunter2"} for name in ("PASSWORD", "WATCH_NAMESPACE")]
    args = ["--token=hunter2", "--namespaces=$(PASSWORD)", "--leader-elect", "hunter2"]
    workload = h.workload(**started_with(env=env, args=args))
    binding = h.binding("b") | {"subjects": [{"kind": "User", "name": "hunter2@example.com"}]}
    for each in (workload, binding):
        saved = shareable(KINDS[each["kind"]].parse(each), True)
        assert "hunter2" not in json.dumps(saved).lower()
