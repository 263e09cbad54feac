import time

import pytest

from functions.sandbox import objects
from functions.sandbox.control_plane import ControlPlane
from functions.sandbox.loader import load
from tests.cli.support import Terminal, dead_catalog, lock_of_a_vanished_pod, may
from tests.support.cases import case_objects


def written(cluster):
    return sorted(request.name for request in cluster.writes())


def outcomes(report):
    return [each["outcome"] for each in report["findings"]]


@pytest.fixture
def at_terminal(cluster):
    return lambda **env: Terminal("repair", "--kubeconfig", cluster.kubeconfig, **env)


def test_yes_repairs_and_leaves_a_budget_and_an_event(cluster, opmedic):
    cluster.load(*dead_catalog(), *case_objects("healthy-catalog-pod.json"))
    result = opmedic("repair", "--yes")
    assert (result.exit_code, written(cluster)) == (0, ["catalog-1"])
    assert "Leases in namespace opmedic" in result.words
    assert "1 repaired" in result.words
    assert cluster.list("Lease", "opmedic")
    assert [event["reason"] for event in cluster.list("Event", objects.NAMESPACE)] == ["Repaired"]
    assert "No findings" in opmedic("repair", "--yes").words


@pytest.mark.parametrize(
    ("flags", "env", "code", "says"),
    [
        ([], {}, 2, "no terminal"),
        (["-o", "json"], {}, 2, "--yes"),
        (["--dry-run"], {}, 0, "1 to repair"),
        (["--dry-run", "--yes"], {}, 0, "1 to repair"),
        ([], {"OPMEDIC_DRY_RUN": "true"}, 0, "dry run"),
        (["--yes"], {"OPMEDIC_DRYRUN": "true"}, 2, "did you mean OPMEDIC_DRY_RUN"),
        (["--yes", "-n", ""], {}, 2, "empty"),
        (["--yes", "--rule", "dead-catalog-pods"], {}, 2, "did you mean dead-catalog-pod"),
        (["--yes", "--rule", "orphan-csv"], {"OPMEDIC_RULES": "orphan-csv=off"}, 2, "off"),
        (["--yes", "catalog-1"], {}, 2, "KIND/NAME"),
        (["--yes", "pood/catalog-1"], {}, 2, "did you mean pod"),
    ],
)
def test_these_write_nothing_at_all(cluster, opmedic, flags, env, code, says):
    cluster.load(*dead_catalog(), lock_of_a_vanished_pod())
    result = opmedic("repair", *flags, stdin="y\n", **env)
    assert (result.exit_code, cluster.writes(bookkeeping=True)) == (code, [])
    assert says in result.words


@pytest.mark.parametrize(
    ("env", "outcome"),
    [
        ({"OPMEDIC_DRY_RUN": "true"}, "dry-run"),
        ({"OPMEDIC_RULES": "dead-catalog-pod=report"}, "reported"),
        ({"OPMEDIC_EXCLUDE_NAMESPACES": "oper*"}, "ignored"),
    ],
)
def test_a_brake_holds_and_is_no_failure(cluster, opmedic, env, outcome):
    cluster.load(*dead_catalog())
    report = opmedic.json("repair", "--yes", **env)
    assert (outcomes(report), report["exit"], written(cluster)) == ([outcome], 0, [])


@pytest.mark.parametrize(
    ("flags", "repaired"),
    [
        (["-n", "other"], ["b-1"]),
        (["--rule", "stale-leader-lock"], ["db-operator-lock"]),
        (["Pod/a-1", "cm/db-operator-lock"], ["a-1", "db-operator-lock"]),
        (["catalogsources.operators.coreos.com/b"], ["b-1"]),
        (["pod/a-1", "-n", "other"], []),
        (["pod/a-1", "--rule", "stuck-catalog-pod"], []),
    ],
)
def test_it_can_be_narrowed(cluster, opmedic, flags, repaired):
    cluster.load(*dead_catalog("a"), *dead_catalog("b", "other"), lock_of_a_vanished_pod())
    assert opmedic("repair", "--yes", "--no-grace", *flags).exit_code == 0
    assert written(cluster) == repaired


def test_grace_runs_from_one_run_to_the_next(cluster, opmedic):
    cluster.load(lock_of_a_vanished_pod())
    result = opmedic("repair", "--yes")
    assert (result.exit_code, written(cluster)) == (0, [])
    assert "1 waiting" in result.words
    assert "--no-grace" in result.words
    time.sleep(0.2)
    assert outcomes(opmedic.json("repair", "--yes", OPMEDIC_GRACE_SECONDS="0.1")) == ["repaired"]


def test_a_cluster_with_neither_opmedic_nor_olm(offline):
    with ControlPlane(crds=None) as plane:
        holder = objects.replica(phase="Failed")
        load(plane.client, [holder, objects.lock(holder)])
        diagnosis = offline("diagnose", "--kubeconfig", plane.kubeconfig, "-n", "default")
        report = offline.json("repair", "--yes", "--kubeconfig", plane.kubeconfig)
        assert plane.client.list("Lease", "default")
    assert (outcomes(report), report["exit"]) == (["repaired"], 0)
    assert report["budget_namespace"] == "default"
    assert diagnosis.exit_code == 0
    assert "OLM is not installed" in diagnosis.words
    assert "healthy" not in diagnosis.output.lower()


def test_a_repair_that_is_forbidden_names_the_right_and_fails(cluster, account):
    cluster.load(*dead_catalog())
    result = account([may("get list", "*"), may("*", "leases", "events")])("repair", "--yes")
    assert result.exit_code == 2
    assert "cannot delete pods" in result.words


@pytest.mark.parametrize("answer", ["n", "", "\x04"])
def test_any_answer_but_yes_writes_nothing(cluster, at_terminal, answer):
    cluster.load(*dead_catalog(), lock_of_a_vanished_pod())
    with at_terminal() as terminal:
        assert terminal.answer(answer) == 1
    assert cluster.writes(bookkeeping=True) == []


def test_yes_at_the_terminal_repairs_only_what_the_plan_showed(cluster, at_terminal):
    *_, source, replaced = cluster.load(*dead_catalog("shown"), *dead_catalog("replaced"))
    with at_terminal() as terminal:
        terminal.await_question()
        assert "Make 2 repairs?" in terminal.screen
        cluster.delete(replaced)
        cluster.load(*dead_catalog("later"), objects.catalog_pod(source, "replaced-1", "Failed"))
        assert terminal.answer("y") == 0
    assert written(cluster) == ["shown-1"]
    assert "1 repaired, 1 left alone" in terminal.screen


def test_yes_starts_the_grace_period(cluster, opmedic, at_terminal):
    cluster.load(lock_of_a_vanished_pod())
    with at_terminal() as terminal:
        assert terminal.answer("y") == 0
    assert written(cluster) == []
    assert outcomes(opmedic.json("repair", "--yes", OPMEDIC_GRACE_SECONDS="0.01")) == ["repaired"]


def test_a_grace_period_that_ends_during_the_question_brings_no_repair(cluster, at_terminal):
    cluster.load(lock_of_a_vanished_pod())
    with at_terminal(OPMEDIC_GRACE_SECONDS="0.1") as terminal:
        terminal.await_question()
        with Terminal("repair", "--yes", "--kubeconfig", cluster.kubeconfig) as cron_job:
            cron_job.finish()
        time.sleep(0.2)
        assert terminal.answer("y") == 0
    assert written(cluster) == []
    assert "run this again" in " ".join(terminal.screen.split())
