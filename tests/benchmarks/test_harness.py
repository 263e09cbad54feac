"""That each benchmark runs, and refuses work that was not done. No time is judged here."""

import subprocess
import sys
from dataclasses import replace
from importlib.util import find_spec
from xml.etree import ElementTree

import pytest

from benchmarks import events, watchers
from benchmarks.figures import NotDone
from benchmarks.lab import PEERS, installed

needs_extra = pytest.mark.skipif(
    not (find_spec("kopf") and find_spec("matplotlib")), reason="needs the extra `bench`"
)


@pytest.fixture(scope="module")
def lab():
    with installed(audit=False) as lab:
        yield lab


def run(*arguments):
    command = [sys.executable, "-m", "benchmarks", *arguments]
    return subprocess.run(command, cwd=PEERS.parents[1], capture_output=True, text=True)


def test_healthy_events_cost_no_api_call(lab):
    *_, calls = events.healthy_event(lab, quick=True)

    assert (calls.figure, calls.met) == ("0", True)


def test_the_server_counts_the_bare_functions_two_calls(lab):
    _, _, calls, *_ = events.repair(lab, quick=True)

    assert calls.peer == "bare: 2"


def test_a_cold_start_runs_beside_its_peer(lab):
    (row,) = events.cold_start(lab, quick=True)

    assert row.peer.startswith("bare:")


@needs_extra
def test_both_hosts_run_beside_kopf():
    assert [row.peer.partition(":")[0] for row in watchers.failed_to_gone(True)] == ["kopf"] * 5


def test_a_function_that_repairs_nothing_gets_no_figure(lab):
    idle = replace(lab, env=lab.env | {"OPMEDIC_DRY_RUN": "true"})

    with pytest.raises(NotDone, match="expected 200, got 204"):
        list(events.cold_start(idle, quick=True))


@needs_extra
def test_the_command_prints_a_table_and_draws_the_plot(tmp_path):
    names = "large-objects", "sweep", "live-diagnose", "reboot", "must-gather"
    names += "far-diagnose", "many-faults"
    result = run("--quick", *names, "--plot", tmp_path / "scaling.svg")

    assert result.returncode == 0, result.stderr
    assert "| sweep of 200 pods: API calls " in result.stdout
    assert "| reboot with 10 faults: ticks to repair all " in result.stdout
    assert "| diagnose 10 operators, 200 pods: time " in result.stdout
    assert "| large objects: `opmedic run` " in result.stdout
    assert "| diagnose 6 operators, 5 broken, 120 pods, over a far link" in result.stdout
    assert "| diagnose -f, 10 image-pull faults " in result.stdout
    assert " MB must-gather archive " in result.stdout
    assert "pods" in ElementTree.parse(tmp_path / "scaling.svg").getroot().itertext()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["swep"], "'sweep'"),
        (["repair", "--plot", "scaling.svg"], "name that too"),
        (["--plot", "no-such-folder/scaling.svg"], "there is no folder"),
    ],
)
def test_a_wrong_argument_is_refused_before_anything_runs(arguments, message):
    result = run(*arguments)

    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr
