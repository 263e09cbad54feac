"""What a fix may do and what nobody may, whatever a cure asks for."""

import pytest

from functions.core.cures import steps
from functions.core.cures.cure import cure
from functions.core.cures.guard import refusal
from functions.core.model.findings import Finding
from functions.core.model.fixes import Item, Verb
from functions.core.model.objects import Kind, Object
from functions.core.model.view import MemoryView, TolerantView
from tests.support.table import KINDS, NOW

OTHERS = {
    "Secret": Kind("v1", "Secret", "secrets", Object),
    "Claim": Kind("v1", "PersistentVolumeClaim", "persistentvolumeclaims", Object),
    "Db": Kind("x.io/v1", "Db", "dbs", Object),
}


def a(kind, name="x"):
    metadata = {"name": name, "namespace": "shop", "uid": "1", "finalizers": ["x.io/a", "x.io/b"]}
    return (KINDS | OTHERS)[kind].parse({"metadata": metadata})


def delete(kind, loses="Something."):
    return steps.delete(a(kind), "", loses=loses)


def edit(kind, path, old="a", new="b"):
    return steps.edit(a(kind), "", steps.change(path, old, new))


def release(kind, loses="Something."):
    return steps.remove_finalizers(a(kind), "", "x.io/a", loses=loses)


ALLOWED = [
    *map(delete, ["Subscription", "ClusterServiceVersion", "APIService", "Deployment", "Pod"]),
    edit("InstallPlan", "spec.approved", False, True),
    edit("Subscription", "status.installedCSV"),
    edit("ResourceQuota", "spec.hard.memory", "1Gi", "1025Mi"),
    release("Db"),
    steps.restart(a("StatefulSet"), ""),
    steps.nudge(a("ReplicaSet"), ""),
    steps.create(a("OperatorGroup").ref, "", spec={}),
]
REFUSED = [
    *map(delete, ["CustomResourceDefinition", "Namespace", "Claim", "Db", "Secret"]),
    *map(delete, ["ClusterExtension", "StatefulSet", "ResourceQuota"]),
    delete("ClusterServiceVersion", loses=""),
    delete("ValidatingWebhookConfiguration", loses=""),
    *map(release, ["CustomResourceDefinition", "Namespace", "Claim", "Secret"]),
    release("Db", loses=""),
    steps.edit(a("Db"), "", steps.change("metadata.finalizers", ["a"], ["b"]), loses="x"),
    *(steps.create(a(kind).ref, "") for kind in ["RoleBinding", "ClusterServiceVersion", "Pod"]),
    steps.create(a("OperatorGroup").ref, "", metadata={"name": "another"}),
    edit("ClusterRole", "rules"),
    edit("Db", "spec.size"),
    edit("ClusterServiceVersion", "spec.install.spec.clusterPermissions"),
    edit("ClusterServiceVersion", "spec.install"),
    edit("ClusterServiceVersion", ("spec", "install", "spec", "deployments", Item("db"))),
    edit("InstallPlan", "status.plan"),
    edit("OperatorGroup", "spec.serviceAccountName", "scoped", None),
    edit("Deployment", "spec.template.spec.serviceAccountName"),
    edit("Deployment", "metadata.ownerReferences"),
    edit("ResourceQuota", "spec.hard.memory", "1Gi", "1000Mi"),
    edit("ResourceQuota", "spec.hard.memory", "1Gi", None),
    steps.wait_for(a("Secret").ref, ""),
    steps.delete(a("Pod", "--all"), ""),
]


def name_of(step):
    return f"{step.verb} {step.target.kind} {' '.join(map(str, step.changes))}"


def fix_by(*yielded, proved=True):
    declared = cure("rule", "code", proved=proved)(lambda _: yielded)
    return declared.fix(Finding(a("Pod"), "", "", ""), TolerantView(MemoryView()), NOW, {})


@pytest.mark.parametrize("step", ALLOWED, ids=name_of)
def test_allowed(step):
    assert not refusal(step)
    assert not fix_by(step).only_printed


@pytest.mark.parametrize("step", REFUSED, ids=name_of)
def test_a_cure_that_asks_for_this_has_no_fix(step):
    assert fix_by(ALLOWED[0], step) is None


def test_a_permission_and_what_is_not_proved_are_only_printed():
    assert fix_by(steps.by_hand("Apply this.", {"kind": "Role"}), ALLOWED[0]).only_printed
    assert fix_by(ALLOWED[0], proved=False).only_printed


def test_a_cure_that_crashes_says_so():
    broken = cure("rule", "code", proved=True)(lambda case: [case.finding.facts.missing])
    fix = broken.fix(Finding(a("Pod"), "", "", ""), TolerantView(MemoryView()), NOW, {})
    assert not fix.steps
    assert "AttributeError" in fix.only_printed


def test_a_status_is_patched_as_one():
    assert edit("Subscription", "status.state").verb == Verb.PATCH_STATUS
