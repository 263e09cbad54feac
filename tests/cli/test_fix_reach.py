"""`opmedic fix` goes no further than the person meant, and acts on nothing that is out of date."""

# ruff: noqa: F811
import re
from dataclasses import replace
from types import SimpleNamespace

import pytest

from functions.core.cures import steps
from functions.core.model.errors import OpmedicError
from functions.core.model.findings import Finding
from functions.core.model.fixes import Fix
from functions.diagnosis.focus import Focus
from functions.diagnosis.where import Where
from functions.fixing import dependents, naming
from functions.fixing.folder import Folder
from functions.sandbox import objects
from functions.sandbox.controllers.rollouts import run_out_of_memory
from functions.sandbox.crds import install_crds
from functions.sandbox.operator import installed_operator, operator_group
from tests.cli.support import Terminal, serving_catalog
from tests.cli.test_fix import (  # noqa: F401
    BOTH,
    ENOUGH,
    NS,
    hungry,
    limits,
    rollouts,
    run_and_die,
    state,
    written,
)
from tests.cli.test_installed_settings import deployment, settings
from tests.core.engine.test_silences import annotate
from tests.fixes.test_catalogs import BLAMES, DOWN, dead
from tests.support.logs import crd
from tests.support.table import KINDS


def parsed(obj):
    return KINDS[obj["kind"]].parse(obj)


def test_to_name_one_operator_is_not_to_name_the_catalog_that_it_shares():
    catalog = parsed(objects.catalog_source("mirror", "olm"))
    db, mq = (parsed(objects.subscription(each)).ref for each in ("db", "mq"))
    shared = replace(Finding(catalog, "", "", ""), affects=(db, mq))

    def name_to_give(*named):
        return naming.name_to_give(shared, SimpleNamespace(focus=Focus("", frozenset(named))))

    assert name_to_give() == name_to_give(db) == "catalogsource/mirror"
    assert name_to_give(catalog.ref) == name_to_give(db, mq) == ""
    cured = replace(shared, fix=Fix((steps.delete(catalog, ""),)))
    assert cured.fix_summary()["command"] == "opmedic fix catalogsource/mirror -n olm"


def test_a_shared_catalog_is_deleted_only_by_its_printed_command(cluster, opmedic):
    def in_use_by(name):
        sub = objects.subscription(name, NS)
        sub["spec"]["sourceNamespace"] = "olm"
        return sub | {"status": BLAMES["status"] | {"lastUpdated": objects.LONG_AGO}}

    old = objects.catalog_source("old", "olm", status=DOWN | {"reason": "SpecInvalidError"})
    old["spec"] = dead()["spec"]
    cluster.load(operator_group(), *serving_catalog("olm"), old, *map(in_use_by, ("db", "mq")))
    result = opmedic("fix", "db", "--yes")
    assert "only if you name" in result.words
    assert not written(cluster)
    (command,) = (e["fix"]["command"] for e in opmedic.json("diagnose")["findings"] if e["fix"])
    opmedic(*command.split()[1:5], "--yes", "--wait=0s")
    assert written(cluster) == ["delete catalogsources", "patch subscriptions"]


def test_one_answer_is_not_given_to_findings_that_were_not_named(cluster, hungry, opmedic):
    hungry()
    hungry("mq")
    for names in ([], [f"namespace/{NS}"]):
        result = opmedic("fix", *names, *ENOUGH)
        assert "several findings ask for --set memory" in result.words
        assert (result.exit_code, written(cluster)) == (2, [])


def test_a_name_that_fits_two_namespaces_fixes_neither(cluster, hungry, opmedic):
    hungry()
    cluster.load(operator_group("far"))
    source = {"spec": {"sourceNamespace": "far"}}
    cluster.load(*serving_catalog(namespace="far"))
    _, _, csv, workload, _, pod = cluster.load(
        *installed_operator("db", "far", subscription=source)
    )
    run_out_of_memory(cluster, csv, workload, pod)
    result = opmedic("fix", "subscription/db", *ENOUGH)
    assert f"in namespaces far, {NS}" in result.words.replace(" and", ",")
    assert (result.exit_code, written(cluster)) == (2, [])
    opmedic("fix", "subscription/db", "-n", NS, "--wait=0s", *ENOUGH)
    assert written(cluster) == BOTH


def test_it_obeys_both_freezes_also_half_way(cluster, hungry, opmedic):
    def is_held(says):
        result = opmedic("fix", "db", *ENOUGH)
        assert says in result.words
        return result.exit_code == 0 and limits(cluster)[1] == "128Mi"

    hungry()
    home = cluster.get("Namespace", "opmedic")
    try:
        annotate(cluster, home, "true", "opmedic/freeze")
        assert is_held("all repairs are frozen")
        assert not written(cluster)
        run_and_die(cluster, "db", *ENOUGH, "--override-installed")
        assert is_held("all repairs are frozen")
    finally:
        annotate(cluster, home, None, "opmedic/freeze")
    annotate(cluster, cluster.get("Subscription", "db", NS), "true")
    assert is_held("opmedic/ignore")
    annotate(cluster, cluster.get("Subscription", "db", NS), None)
    frozen = settings("opmedic-settings", OPMEDIC_DRY_RUN="true")
    cluster.load(frozen, deployment("opmedic-settings"))
    assert is_held("The installed opmedic is frozen")


def test_a_silenced_finding_asks_nothing_and_fails_only_its_own_gate(cluster, hungry, opmedic):
    hungry(subscription={"metadata": {"annotations": {"opmedic/ignore": "true"}}})
    assert (opmedic("fix", "--yes").exit_code, written(cluster)) == (0, [])
    gates = [], ["db"], ["namespace/default"]  # the last has no operator
    codes = [opmedic("diagnose", "--wait=0s", *names).exit_code for names in gates]
    assert codes == [0, 1, 3]


def test_what_was_put_back_is_planned_anew(cluster, hungry, opmedic, shell, state):
    hungry()
    printed = run_and_die(cluster, "db", *ENOUGH)
    assert shell(re.search(r"sh \S+put-back.sh", printed)[0]).returncode == 0
    printed = run_and_die(cluster, "db", "--set=memory=2Gi", "--yes")
    assert "It has changed nothing, so opmedic does not continue it" in printed

    (folder,) = Folder.unfinished(connect(cluster).connection.server)
    run_and_die(cluster, "db", "--yes")
    with pytest.raises(OpmedicError, match="meanwhile"), folder.held():
        pass

    cluster.patch(cluster.get("Subscription", "db", NS), {"spec": {"config": None}})
    assert "Step 1 has been undone" in opmedic("fix", "db", "--yes").words
    assert limits(cluster)[0] is None


def test_a_fix_whose_object_has_gone_meanwhile_does_not_fail(cluster, hungry, opmedic):
    hungry()
    run_and_die(cluster, "db", *ENOUGH)
    cluster.kubectl("delete", "subscriptions.operators.coreos.com/db", "-n", NS)
    result = opmedic("fix", "db", "--yes")
    assert "is gone, or was recreated, so opmedic does not continue it" in result.words
    assert result.exit_code == 0
    assert not list(Folder.unfinished(connect(cluster).connection.server))


def test_the_put_back_script_spares_what_another_wrote(cluster, hungry, opmedic, shell):
    hungry()
    printed = run_and_die(cluster, "db", *ENOUGH)
    cluster.kubectl("set", "resources", "deployment/db", "-n", NS, "--limits=memory=200Mi")
    assert "has changed meanwhile" in opmedic("fix", "db", "--yes").words
    assert shell(re.search(r"sh \S+put-back.sh", printed)[0]).returncode == 0
    assert limits(cluster) == [None, "200Mi"]


def test_a_fault_that_passes_during_the_question_is_not_fixed(cluster, hungry):
    hungry()
    with Terminal("fix", "--set=memory=1Gi", "--wait=0s", "--kubeconfig", cluster.kubeconfig) as t:
        t.await_question()
        cluster.kubectl("delete", "pod", "--all", "-n", NS, "--force", "--grace-period=0")
        cluster.forget_requests()
        assert t.answer("y") == 2
    assert "the cluster has changed" in t.screen
    assert not written(cluster)


def connect(cluster):
    return Where(kubeconfig=str(cluster.kubeconfig)).connect()


@pytest.fixture
def vaults(cluster):
    install_crds(cluster, [definition := crd("Vault")])
    yield definition["metadata"]["name"]
    cluster.delete(definition)


def test_a_deletion_takes_no_custom_resource_or_claim_along(cluster, vaults):
    owned = [{"name": vaults, "kind": "Vault", "version": "v1"}]
    spec = {"spec": {"customresourcedefinitions": {"owned": owned}}}
    _, _, csv, workload, *_ = cluster.load(*installed_operator(csv=spec))
    api = connect(cluster)

    def loss(obj):
        return dependents.taken_along(api, steps.delete(parsed(obj), ""))

    room = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    vault = objects.build("example.com/v1", "Vault", "data", NS)
    claim = objects.build("v1", "PersistentVolumeClaim", "data", NS, spec=room)
    for each in cluster.load(vault, claim):
        assert not loss(csv)
        for owner in (csv, workload):
            cluster.patch(each, {"metadata": objects.owned_by(owner)})
            assert f"{each['kind']} {NS}/data" in loss(csv)
            assert bool(loss(workload)) == (owner is workload)
        cluster.patch(each, {"metadata": {"ownerReferences": None, "finalizers": None}})
        cluster.delete(each)
    cluster.patch(csv, {"spec": {"cleanup": {"enabled": True}}})
    assert "spec.cleanup" in loss(csv)
