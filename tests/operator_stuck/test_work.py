"""An operator that is Ready, and does not do its work."""

import pytest

from functions.core.engine.survey import survey
from functions.core.kube.api import Api
from functions.core.kube.cluster import Cluster
from tests.operator_stuck import helm_world as h
from tests.operator_stuck import world as w
from tests.operator_stuck.work_world import (
    LONG_AGO,
    USER,
    db,
    definition,
    error,
    failing,
    forbidden,
    handled,
    keeps_logging,
    logs,
    running,
    since,
    started_with,
    table,
)
from tests.operator_stuck.world import NEW, ago
from tests.support.logs import stamped
from tests.support.table import ALL_RULES, NOW
from tests.support.views import Refusing

READS = h.allow(["get", "list", "watch"], "", "configmaps")
WAITING = handled(), db()


def rules(*more):
    return {"rules": [h.RECONCILES, *more]}


def elsewhere(*more, env=None):
    """A second install of the operator, in the namespace blue."""
    second = h.workload(namespace="blue", **started_with(**env or {}))
    account = h.binding("db-blue", ("blue", "db"), role=("ClusterRole", "db"))
    return w.obj("Namespace", "blue"), second, account, *more


def lacks(code):
    return f"missing-permission: {code}"


ESCALATES = (
    f'roles.rbac.authorization.k8s.io "a" is forbidden: user "{USER}" (groups=["b"]) is attempting '
    'to grant RBAC permissions not currently held: {APIGroups:[""], Resources:["configmaps"], '
    'Verbs:["get"]}'
)
OWNS = 'pods "a" is forbidden: cannot set blockOwnerDeletion if an ownerReference refers to'
MAPS = h.role("maps", READS, namespace="shop"), h.binding("maps", namespace="shop")
MARKED = {"metadata": {"labels": {"opmedic/operator": "true"}}}
NAMED = {"metadata": {"name": "db-operator"}}
OWNER = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "db-operator-1"}
NAMED_POD = {"metadata": {"ownerReferences": [OWNER]}}
KOPF = "[2024-12-31 23:00:00,500] kopf.objects         [{}] [shop/{}] {}"
THROTTLES = f"Throttling for 1 seconds due to an unexpected error: {forbidden('create')}"
GIVES_UP = stamped(KOPF.format("ERROR   ", "new", THROTTLES), 3600) + stamped(
    KOPF.format("INFO    ", "new", "Throttling is over."), 3599
)


def then_handles(name):
    return logs(GIVES_UP + stamped(KOPF.format("INFO    ", name, "Creation is processed"), 60))


MISBOUND = h.binding("db", ("default", "db"))

test_missing_permission = table(
    {
        "no rule": (
            running(keeps_logging(forbidden()), *WAITING),
            lacks("no-rule"),
            "get, list, watch on configmaps in ClusterRole db",
            "helm upgrade",
        ),
        "no verb": (
            running(keeps_logging(forbidden("delete", namespace="shop")), role=rules(READS)),
            lacks("no-verb"),
        ),
        "all its rights are for its own namespace": (
            running(keeps_logging(forbidden()), *MAPS, binding=None, role=None, deployment=MARKED),
            lacks("other-scope"),
            "RoleBinding shop/maps",
        ),
        "a side role has it for its own namespace": (
            running(keeps_logging(forbidden()), *MAPS),
            lacks("no-rule"),
            "in ClusterRole db",
        ),
        "its role is missing": (
            running(keeps_logging(forbidden()), h.binding("maps")),
            lacks("role-missing"),
            "ClusterRole maps",
        ),
        "RBAC allows it now": (running(keeps_logging(forbidden()), role=rules(READS)),),
        "it has passed": (running(logs(stamped(error(forbidden()), 4000, 3970, 3940))),),
        "it acts as a tenant": (
            running(keeps_logging(forbidden(user="system:serviceaccount:a:b"))),
        ),
        "a condition says it": (running(failing(forbidden())), lacks("no-rule"), "Db shop/old"),
        "a new condition says it": (running(failing(forbidden(), NEW)),),
        "a user's mistake": (running(failing('Secret "a" not found')),),
        "it grants more than it has": (running(keeps_logging(ESCALATES)), lacks("cannot-grant")),
        "it has that now": (running(keeps_logging(ESCALATES), role=rules(READS)),),
        "it may not own": (
            running(keeps_logging(OWNS)),
            lacks("owner-finalizers"),
            "dbs/finalizers (API group x.io) in ClusterRole db",
        ),
        "its token is refused": (
            running(keeps_logging("failed to list *v1.Db: Unauthorized")),
            lacks("token-refused"),
        ),
        "no log: the binding names another namespace": (
            running(binding=MISBOUND),
            lacks("binding-names-other-namespace"),
            "namespace default, not shop",
        ),
        "no log: it is still being installed": (running(binding=None, deployment=w.born(NEW)),),
        "no log: the binding names no role": (
            running(binding={"roleRef": {"name": "typo"}}),
            lacks("role-missing"),
            "with ClusterRole db",
        ),
        "its role was deleted": (
            running(keeps_logging(forbidden()), role=None, deployment=NAMED, pod=NAMED_POD),
            lacks("role-missing"),
        ),
        "no log: its role was deleted": (
            running(definition("Db", "db.io"), role=None, deployment=NAMED, pod=NAMED_POD),
            lacks("role-missing"),
            "Restore ClusterRole db",
        ),
        "an application's role was deleted": (running(keeps_logging(forbidden()), role=None),),
        "no log: the role is named after the release and the workload": (
            running(binding=None, role={"metadata": {"name": "db-db"}}),
            lacks("role-not-bound"),
        ),
        "kopf gave up an hour ago": (running(then_handles("other")), lacks("no-rule")),
        "and has handled it since": (running(then_handles("new")),),
        "no log: no binding": (running(binding=None), lacks("role-not-bound")),
        "no log: a stray binding beside a good one": (
            running(h.binding("stray", ("default", "db"), role=("ClusterRole", "db"))),
        ),
        "no log: an old binding to a missing role": (running(h.binding("psp")),),
        "no log: a second install's binding": (running(*elsewhere(), binding=None),),
    }
)


@pytest.mark.parametrize("unread", ["clusterroles", "clusterrolebindings"])
@pytest.mark.parametrize("role", [{}, rules(READS)])
def test_no_binding_is_blamed_if_the_main_one_cannot_be_seen(unread, role):
    objects = running(keeps_logging(forbidden()), *MAPS, deployment=MARKED, role=role)
    found, _ = survey(
        Cluster(Api(Refusing(objects, unread)), ALL_RULES.listed_kinds), ALL_RULES, NOW
    )
    assert [each.code for each in found] == ["no-rule"]


def no_match(kind, version):
    return f'no matches for kind "{kind}" in version "{version}"'


def needs(code):
    return f"missing-dependency: {code}"


MONITOR = no_match("Monitor", "m.io/v1")
SKIPS = logs(stamped(error(no_match("Db", "x.io/v1")), 7190))
UNRESOLVED = logs(
    stamped(error("Unresolved resources cannot be served: group='x.io', any_name='dbs'"), 7190)
)
WATCHES_CRDS = h.allow(["list", "watch"], "apiextensions.k8s.io", "customresourcedefinitions")
LATE = definition(established=ago(119))
NEEDS_MESH = "operator mesh not found. Please install it"

test_missing_dependency = table(
    {
        "another product's CRD": (running(keeps_logging(MONITOR), *WAITING), needs("api-missing")),
        "one probe at its start": (running(logs(stamped(error(MONITOR), 7190))),),
        "it has just come": (running(keeps_logging(MONITOR), definition("Monitor", "m.io", NEW)),),
        "it came, and the errors go on": (
            running(keeps_logging(MONITOR), definition("Monitor", "m.io", ago(30))),
            needs("api-came-later"),
        ),
        "a removed API": (
            running(keeps_logging(no_match("CronJob", "batch/v1beta1"))),
            needs("api-removed"),
            "Upgrade the operator",
        ),
        "an old CRD": (
            running(keeps_logging(no_match("Db", "x.io/v2"))),
            needs("version-not-served"),
            "serves v1",
        ),
        "its own CRD came after its start": (
            running(SKIPS, db(), crd=LATE),
            needs("api-came-later"),
            "Restart",
        ),
        "kopf may not watch CRDs": (running(UNRESOLVED, db(), crd=LATE), needs("api-came-later")),
        "kopf may": (running(UNRESOLVED, db(), crd=LATE, role=rules(WATCHES_CRDS)),),
        "and it caught up": (running(SKIPS, handled(created=ago(100)), crd=LATE),),
        "and nothing waits": (running(SKIPS, crd=LATE),),
        "a condition names an API": (running(failing(MONITOR)), needs("api-missing")),
        "that has come since": (running(failing(MONITOR), definition("Monitor", "m.io")),),
        "it applies what users write": (
            running(failing(MONITOR), role=rules(h.allow(["*"], "*", "*"))),
        ),
        "a condition names an operator": (running(failing(NEEDS_MESH)), needs("operator-missing")),
        "that it does without": (running(failing(f"{NEEDS_MESH}; it is optional")),),
    }
)

UNDECODABLE = (
    "failed to list *v1.Db: json: cannot unmarshal number into Go struct field S.items.spec.cpu of "
    "type string"
)

test_undecodable_resource = table(
    {
        "the first that waits": (
            running(keeps_logging(UNDECODABLE), *WAITING, db("also", created=ago(30))),
            "undecodable-resource: undecodable",
            "likeliest is Db shop/new",
            "spec.cpu",
        ),
        "one resource's own data": (
            running(keeps_logging("Reconciler error: json: cannot unmarshal number into Go value")),
        ),
    }
)


def edited(name="old", time=None, answered=LONG_AGO, status="True"):
    writes = [{"time": time, "fieldsV1": {"f:spec": {}}}] if time else []
    ready = w.condition("Ready", status=status, since=answered)
    return handled(name, LONG_AGO, ready, generation=2, managedFields=writes)


def deleted(time, *conditions, finalizer="x.io/clean"):
    return handled("old", LONG_AGO, *conditions, deletionTimestamp=time, finalizers=[finalizer])


def waits(code):
    return f"unhandled-resource: {code}"


OWN_NAMESPACE = started_with(WATCH_NAMESPACE="shop")
ABROAD = handled(), db(namespace="blue")
OFF = {"spec": {"replicas": 0}, "status": None}
CLEANING = w.condition("Ready", "Deleting", "the bucket is not empty", "False", ago(19))
NO_SUBRESOURCE = {"spec": {"versions": [{"name": "v1", "served": True, "storage": True}]}}
RECONCILE = 'Reconciler error" name="new" namespace="shop" err="bad size"'

test_unhandled_resource = table(
    {
        "never handled": (running(*WAITING), waits("not-reconciled"), "Db shop/new", "Restart"),
        "just made": (running(handled(), db(created=ago(3))),),
        "a kind with no status": (running(db("a"), db("b")),),
        "paused": (running(handled(), db(annotations={"crossplane.io/paused": "true"})),),
        "a later one was handled": (running(*WAITING, handled("later", ago(30))),),
        "only some of its kind get a status": (running(*WAITING, db("first", created=ago(900))),),
        "edited twice at unknown times": (
            running(w.merged(edited(), {"metadata": {"generation": 3}})),
            waits("not-reconciled"),
        ),
        "it has just restarted": (running(*WAITING, db("b"), pod=since(ago(1))),),
        "one alone outlived a restart": (running(*WAITING, pod=since(ago(30))),),
        "two outlived a restart": (
            running(*WAITING, db("b"), pod=since(ago(30))),
            waits("not-reconciled"),
        ),
        "the log shows it at work on it": (running(*WAITING, keeps_logging(RECONCILE)),),
        "an Event shows that": (
            running(*WAITING, w.warning("Db", "new", "Bad", "size") | {"lastTimestamp": ago(9)}),
        ),
        "behind": (running(edited(time=ago(30))), waits("not-reconciled"), "observedGeneration 1"),
        "just edited": (running(edited(time=NEW)),),
        "edited at an unknown time": (running(edited()),),
        "behind, with an answer": (running(edited("a", ago(30), ago(29), "False")),),
        "its status raises the generation": (running(edited(time=ago(30)), crd=NO_SUBRESOURCE),),
        "in a namespace that it does not watch": (
            running(*ABROAD, deployment=OWN_NAMESPACE),
            waits("outside-watched-namespaces"),
            "blue",
            "WATCH_NAMESPACE",
        ),
        "its first resource is there": (
            running(db(namespace="blue"), deployment=OWN_NAMESPACE),
            waits("outside-watched-namespaces"),
        ),
        "settings with no status are there": (
            running(db("a"), db(namespace="blue"), deployment=OWN_NAMESPACE),
        ),
        "a second install watches it": (
            running(
                db(namespace="blue"),
                *elsewhere(env={"WATCH_NAMESPACE": "blue"}),
                deployment=OWN_NAMESPACE,
            ),
        ),
        "stuck deleting": (running(deleted(ago(20))), waits("stuck-deleting"), "x.io/clean"),
        "just deleted": (running(deleted(ago(2))),),
        "it is cleaning up": (running(deleted(ago(20), CLEANING)),),
        "it cannot clean up": (
            running(deleted(ago(90), CLEANING)),
            waits("stuck-deleting"),
            "bucket",
        ),
        "Kubernetes deletes its parts": (
            running(deleted(ago(20), finalizer="foregroundDeletion")),
        ),
        "scaled to 0, and one waits": (running(*WAITING, deployment=OFF), waits("scaled-to-zero")),
        "scaled to 0, and none waits": (running(handled(), deployment=OFF),),
    }
)

UNINSTALLED = dict.fromkeys(["role", "binding", "deployment", "replicas"])
GOING = {"metadata": {"deletionTimestamp": ago(30)}}


def uninstalled(*more, **patches):
    return [each for each in running(*more, **UNINSTALLED | patches) if each["kind"] != "Pod"]


def left_webhook(operation="UPDATE"):
    rule = {"apiGroups": ["x.io"], "resources": ["dbs"], "operations": [operation]}
    client = {"service": {"namespace": "shop", "name": "hook"}}
    hook = {"name": "v.x.io", "rules": [rule], "clientConfig": client}
    return w.obj("ValidatingWebhookConfiguration", "db", webhooks=[hook])


TERMINATING = GOING | w.shows(
    w.condition("NamespaceFinalizersRemaining", message="x.io/clean in 1 resource instances"),
    w.condition("NamespaceContentRemaining", message="dbs.x.io has 1 resource instances"),
)
BLUE = w.obj("Namespace", "blue", **TERMINATING)

test_uninstalled_first = table(
    {
        "a resource waits": (
            uninstalled(deleted(ago(20))),
            "stuck-uninstall: finalizer-without-operator",
            "x.io/clean keeps Db shop/old",
        ),
        "two kinds wait": (
            uninstalled(deleted(ago(20)), definition("Log"), deleted(ago(20)) | {"kind": "Log"}),
            "stuck-uninstall: finalizer-without-operator",
            "Db shop/old, Log shop/old",
        ),
        "it was just deleted": (uninstalled(deleted(ago(2))),),
        "none is deleted": (uninstalled(handled(finalizers=["x.io/clean"])),),
        "its CRD waits": (uninstalled(crd=GOING), "stuck-uninstall: finalizer-without-operator"),
        "its CRD waits, and the operator is there": (
            running(deleted(ago(20)), crd=GOING),
            waits("stuck-deleting"),
        ),
        "its namespace waits": (
            uninstalled(deleted(ago(20)), namespace=TERMINATING),
            "stuck-uninstall: finalizer",
        ),
        "a namespace waits, and the operator is there": (
            running(BLUE, w.merged(deleted(ago(20)), {"metadata": {"namespace": "blue"}})),
            "stuck-uninstall: finalizer-of-installed-operator",
        ),
        "a webhook keeps the namespace": (
            uninstalled(left_webhook(), namespace=TERMINATING),
            "orphaned-webhook: operator-gone",
            "stuck Terminating on x.io/clean",
            "remove the finalizer",
        ),
        "a webhook keeps a resource": (
            uninstalled(left_webhook(), deleted(ago(20))),
            "orphaned-webhook: operator-gone",
            "remove the finalizer",
        ),
    }
)
