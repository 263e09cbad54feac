import pytest

from tests.operator_stuck.test_leadership import DENIED
from tests.operator_stuck.test_work import MISBOUND
from tests.operator_stuck.work_world import forbidden, keeps_logging, running
from tests.support.fixes import fix_of

ACCOUNT = [{"kind": "ServiceAccount", "name": "db", "namespace": "shop"}]
ROWS = {
    "at the cluster scope": (forbidden(), "ClusterRole", None, "", "configmaps", "get list watch"),
    "in a namespace": (forbidden("delete", "pods", "", "web"), "Role", "web", "", "pods", "delete"),
    "its Lease": (DENIED, "Role", "shop", "coordination.k8s.io", "leases", "get create update"),
}


def printed(objects):
    fix = fix_of(objects)
    assert fix.only_printed
    assert not any(step.writes for step in fix.steps)
    return fix.steps[0].manifests


@pytest.mark.parametrize("row", ROWS.values(), ids=ROWS)
def test_only_what_it_lacks_is_granted(row):
    refusal, kind, namespace, group, resource, verbs = row
    role, binding = printed(running(keeps_logging(refusal)))
    assert role["rules"] == [
        {"apiGroups": [group], "resources": [resource], "verbs": verbs.split()}
    ]
    assert (role["kind"], role["metadata"].get("namespace")) == (kind, namespace)
    assert (binding["kind"], binding["metadata"]) == (f"{kind}Binding", role["metadata"])
    assert (binding["roleRef"]["name"], binding["subjects"]) == (role["metadata"]["name"], ACCOUNT)


def test_a_second_grant_does_not_replace_the_first():
    first, second = (
        printed(running(keeps_logging(forbidden(resource=e)))) for e in ("pods", "nodes")
    )
    assert first[0]["metadata"] != second[0]["metadata"]


def test_a_role_that_exists_is_only_bound():
    (binding,) = printed(running(binding=MISBOUND))
    assert (binding["kind"], binding["roleRef"]["name"]) == ("ClusterRoleBinding", "db")
    assert binding["subjects"] == ACCOUNT
