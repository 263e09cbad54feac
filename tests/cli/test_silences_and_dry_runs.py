"""Silences, freezes and dry runs, as the commands show and obey them."""

from functions.cli.main import COMMANDS
from functions.core.model.operators import OperatorState, State
from functions.core.reporting.telemetry import MAX_OPERATORS, Telemetry
from functions.core.resources.subscriptions import SUBSCRIPTION
from functions.sandbox.events import ping
from tests.core.engine.test_silences import LATER, PAST, PODS, annotate
from tests.core.reporting.support import BrokenOperator, series, serve
from tests.support import faults


def test_diagnose_lists_a_silenced_finding_and_exits_0(cluster, opmedic, offline, tmp_path):
    BrokenOperator(cluster)
    subscription = cluster.get("Subscription", "db", "team-a")
    annotate(cluster, subscription, LATER)
    words = opmedic("diagnose").words
    assert "failing-operator-pod (silenced)" in words
    assert "opmedic/ignore until 2999-02-01T00:00:00Z" in words
    for value, is_silenced in ((LATER, True), (PAST, False), ("next week", False)):
        annotate(cluster, subscription, value)
        saved = str(tmp_path / f"{value}.tar.gz")
        opmedic("collect", saved)
        for report in (opmedic.json("diagnose"), offline.json("diagnose", "-f", saved)):
            assert [each["silenced"] for each in report["findings"]] == [is_silenced]
            assert (report["exit"], report["healthy"]) == (int(not is_silenced), False)
    assert "is not true, false, a date" in opmedic("diagnose").words


def test_the_commands_obey_a_freeze_unless_it_is_overridden(cluster, opmedic):
    faults.dead_catalog_pod(cluster)
    home = cluster.get("Namespace", "opmedic")
    annotate(cluster, home, LATER, "opmedic/freeze")
    try:
        for command in (["diagnose"], ["repair", "--yes"], ["fix", "--yes", "--wait", "1s"]):
            assert "all repairs are frozen: Namespace opmedic has" in opmedic(*command).words
        assert cluster.list("Pod")
        opmedic("repair", "--yes", "--override-installed")
        assert not cluster.list("Pod")
    finally:
        annotate(cluster, home, None, "opmedic/freeze")


def test_history_gives_a_verdict_on_a_dry_run(cluster, function, opmedic):
    passing, _, _ = (faults.dead_catalog_pod(cluster, name) for name in ("a", "b", "c"))
    process = function(PODS, OPMEDIC_DRY_RUN="true")
    process.post(ping())
    cluster.delete(passing)
    serve(cluster, "a")
    opmedic("repair", "--yes", "catalogsource/c")
    process.post(ping())
    process.post(ping())

    listed = sorted(opmedic.json("history")["dry_run"], key=lambda each: each["name"])
    assert [each["verdict"] for each in listed] == ["passed", "still-there", "repaired"]
    assert listed[0]["would_do"] == [f"delete Pod operators/{passing['metadata']['name']}"]
    assert "would have repaired 3 faults: 1 still there" in opmedic("history").words
    assert opmedic.json("history", "-n", "other")["dry_run"] == []


def test_the_gauge_of_states_is_bounded_and_keeps_the_worst():
    refs = [SUBSCRIPTION.ref("n", f"op-{n:04}") for n in range(MAX_OPERATORS + 10)]
    states, telemetry = (
        [OperatorState(r, "", "", "", State.HEALTHY) for r in refs],
        Telemetry("f", ()),
    )
    telemetry.show_states(states, {refs[-1]}, is_all=True)
    telemetry.show_states(states[:1], (), is_all=False)
    shown = series(telemetry.metrics(), "opmedic_operator_state")
    assert (len(shown), shown[0]["name"], shown[0]["state"]) == (
        MAX_OPERATORS,
        refs[-1].name,
        "stuck",
    )
    telemetry.show_states(states[:1], (), is_all=True)
    assert len(series(telemetry.metrics(), "opmedic_operator_state")) == 1


def test_help_lists_the_sandbox_last(offline):
    listed = offline("--help").stdout.partition("Commands:")[2].splitlines()
    names = [line.split()[0] for line in listed if line[2:3].strip()]
    assert names[-2:] == ["demo", "replay"]
    assert len(names) == len(COMMANDS)
