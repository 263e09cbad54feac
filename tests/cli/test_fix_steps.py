"""Each kind of step on the real API server: taken, taken again, undone, and taken by hand."""

import pytest

from functions.core.cures import steps
from functions.core.model.fix_commands import commands_for
from functions.core.model.fixes import Item
from functions.diagnosis.where import Where
from functions.fixing import put_back, tasks
from functions.sandbox import objects
from functions.sandbox.operator import installed_operator, operator_group
from tests.support.table import KINDS

NS, BEGUN = objects.NAMESPACE, "2025-01-01T00:00:00Z"


@pytest.fixture
def api(cluster):
    return Where(kubeconfig=str(cluster.kubeconfig)).connect()


@pytest.fixture
def loaded(cluster):
    held = {"metadata": {"finalizers": ["x.io/a", "x.io/b"]}}
    cluster.load(operator_group(), *installed_operator(replica_set=held))
    cluster.kubectl("delete", "replicaset", "db-1", "-n", NS, "--wait=false")
    return lambda kind: cluster.list(f"{KINDS[kind].api_version}/{kind}".removeprefix("v1/"), NS)[0]


def every_kind_of_step(loaded):
    def the(kind):
        return KINDS[kind].parse(loaded(kind))

    sub, group, csv = the("Subscription"), the("OperatorGroup"), the("ClusterServiceVersion")
    replicas = ("spec", "install", "spec", "deployments", Item("db", index=0), "spec", "replicas")
    new_group = group.kind.ref(NS, "new")
    return [
        steps.delete(group, ""),
        steps.wait_until_gone(group, ""),
        steps.create(new_group, "", spec={"targetNamespaces": [NS]}),
        steps.wait_for(new_group, "", steps.expect("spec.targetNamespaces")),
        steps.edit(sub, "", steps.change("spec.channel", sub.channel, "it's $(new)")),
        steps.edit(sub, "", steps.change("status.installedCSV", sub.installed_csv, None)),
        steps.nudge(sub, ""),
        steps.edit(csv, "", steps.change(replicas, 1, 2)),
        steps.restart(the("Deployment"), ""),
        steps.remove_finalizers(the("ReplicaSet"), "", "x.io/a", loses="Nothing much."),
    ]


def undoable(loaded):
    sub, group = loaded("Subscription"), loaded("OperatorGroup")
    return (
        (group["metadata"]["name"], group.get("spec", {}).get("targetNamespaces")),
        (sub["spec"]["channel"], sub["status"].get("installedCSV")),
        sub["metadata"].get("annotations", {}).get("opmedic/nudge"),
        loaded("ClusterServiceVersion")["spec"]["install"]["spec"]["deployments"][0]["spec"][
            "replicas"
        ],
    )


def assert_all_were_taken(loaded):
    assert undoable(loaded) == (("new", [NS]), ("it's $(new)", None), "1", 2)
    assert "restartedAt" in str(loaded("Deployment")["spec"]["template"])
    assert loaded("ReplicaSet")["metadata"]["finalizers"] == ["x.io/b"]


def test_each_can_be_taken_twice_and_put_back(cluster, api, loaded, shell):
    before, plan, saved = undoable(loaded), every_kind_of_step(loaded), []

    def take(step):
        return tasks.take(api, step, BEGUN, 0, lambda obj: saved.append(obj._json), False)

    for step in plan:
        assert (take(step), take(step)) == (step.writes, False)
    assert_all_were_taken(loaded)
    result = shell(put_back.script(plan, saved, []), cluster.kubeconfig)
    assert (result.returncode, undoable(loaded)) == (0, before), result.stderr


@pytest.mark.any_version  # it tests kubectl
def test_the_kubectl_commands_do_the_same(cluster, loaded, shell):
    script = " && ".join(each.in_a_shell() for each in commands_for(every_kind_of_step(loaded)))
    result = shell(script, cluster.kubeconfig)
    assert result.returncode == 0, result.stderr
    assert_all_were_taken(loaded)


def test_a_step_spares_what_it_was_not_shown(cluster, api, loaded):
    def take(step):
        return tasks.take(api, step, BEGUN, 0, lambda _: None, False)

    sub, group = (KINDS[kind].parse(loaded(kind)) for kind in ("Subscription", "OperatorGroup"))
    cluster.delete(loaded("OperatorGroup"))
    cluster.load(operator_group())
    cluster.forget_requests()
    assert not take(steps.delete(group, ""))
    for step in (
        steps.edit(group, "", steps.change("spec.targetNamespaces", None, ["a"])),
        steps.create(group.ref, "", spec={"targetNamespaces": ["a"]}),
        steps.delete(sub, "", only_if=[steps.expect("status.installedCSV", None)]),
        steps.edit(sub, "", steps.change("spec.channel", "another", "new")),
        steps.delete(KINDS["Namespace"].parse(cluster.get("Namespace", NS)), ""),
    ):
        with pytest.raises(tasks.Outdated):
            take(step)
    with pytest.raises(tasks.StillWaiting):
        take(steps.wait_until_gone(sub, ""))
    assert not cluster.writes()


def test_a_change_between_the_check_and_the_write_is_seen(cluster, api, loaded):
    sub = KINDS["Subscription"].parse(loaded("Subscription"))

    def meddle(_):
        cluster.patch(loaded("Subscription"), {"spec": {"channel": "theirs"}})

    step = steps.edit(sub, "", steps.change("spec.channel", sub.channel, "mine"))
    with pytest.raises(tasks.Outdated):
        tasks.take(api, step, BEGUN, 0, meddle, False)
    assert loaded("Subscription")["spec"]["channel"] == "theirs"
