import json
import socket
import threading

import pytest

from functions.core.model.errors import Unavailable
from functions.diagnosis.fleet import Fleet
from tests.cli.support import dead_catalog, healthy_namespace


@pytest.fixture
def kubeconfig(cluster, tmp_path):
    """`kubeconfig(*contexts)`: each leads to the sandbox, but for `down`."""
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        config = json.loads(cluster.kubeconfig.read_text())
        down = {"server": f"https://127.0.0.1:{unheard.getsockname()[1]}"}
        config["clusters"].append({"name": "down", "cluster": down})

        def write(*names):
            config["contexts"] = [
                {
                    "name": n,
                    "context": {"cluster": n if n == "down" else "sandbox", "user": "sandbox"},
                }
                for n in names
            ]
            (tmp_path / "config").write_text(json.dumps(config))
            return ["diagnose", "--kubeconfig", tmp_path / "config"]

        yield write


def test_a_cluster_that_is_down_is_a_row_and_a_shared_fault_is_shown_once(
    cluster, offline, kubeconfig
):
    cluster.load(*dead_catalog())
    command = [*kubeconfig("down", "east", "west"), "--all-contexts"]
    fleet = offline.json(*command, OPMEDIC_CLUSTER_NAME="one-name")
    down, east, west = fleet["clusters"]
    assert (down["state"], "cannot reach" in down["error"]) == ("error", True)
    assert (east["cluster"], west["cluster"], fleet["exit"]) == ("east", "west", 1)
    assert "--context=west" in west["findings"][0]["command"]
    assert [each["clusters"] for each in fleet["faults"]] == [["east", "west"]]
    for output in ("table", "markdown", "html"):
        result = offline(*command, "-o", output)
        assert result.exit_code == 1
        assert result.output.count("dead-catalog-pod") == 1
        assert "1 of 3 clusters could not be diagnosed" in result.words


def test_a_fleet_is_healthy_only_if_every_cluster_answered(cluster, offline, kubeconfig):
    cluster.load(*healthy_namespace("db"))
    command = kubeconfig("down", "east", "west")
    up = offline(*command, "--context", "east", "--context", "west")
    assert (up.exit_code, up.output.splitlines()[-1]) == (0, "Healthy: checked 2 clusters.")
    for other in ("down", "misspelt"):
        result = offline(*command, "--context", "east", "--context", other)
        assert (result.exit_code, "Healthy" in result.output) == (2, False)


@pytest.mark.parametrize("flags", [["--all-contexts"], ["--context", "east"] * 2], ids=" ".join)
def test_one_cluster_keeps_the_shape_of_the_json(cluster, offline, kubeconfig, flags):
    report = offline.json(*kubeconfig("east"), *flags)
    assert (report["cluster"], report["findings"], "clusters" in report) == ("east", [], False)


@pytest.mark.parametrize(
    ("patterns", "chosen"),
    [
        (["prod-*"], ["prod-b", "prod-a"]),
        (["lab", "*-a", "prod-?"], ["lab", "prod-a", "prod-b"]),
        (["*/eu", "x[1]"], ["arn:cluster/eu", "x[1]"]),
        (["pre*"], ["preprod-c"]),
        (["lab", "Prod-*"], None),
    ],
)
def test_a_pattern_chooses_contexts(offline, tmp_path, monkeypatch, patterns, chosen):
    def unanswered(*_):
        raise Unavailable("silent")

    monkeypatch.setattr("functions.cli.diagnose.inspect_cluster", unanswered)
    names = ["prod-b", "prod-a", "preprod-c", "lab", "arn:cluster/eu", "x[1]", "x1"]
    config = {"contexts": [{"name": name, "context": {}} for name in names]}
    (tmp_path / "config").write_text(json.dumps(config))
    command = ["diagnose", f"--kubeconfig={tmp_path}/config", *(f"--context={p}" for p in patterns)]
    if chosen:
        assert [each["context"] for each in offline.json(*command)["clusters"]] == chosen
        if chosen[1:]:
            assert "--wait follows one cluster" in offline(*command, "--wait=1s").words
    else:
        result = offline(*command)
        assert (result.exit_code, "no context matches 'Prod-*'" in result.words) == (2, True)


def test_a_kubeconfig_with_no_context_is_an_error(offline, kubeconfig):
    result = offline(*kubeconfig(), "--all-contexts")
    assert (result.exit_code, result.stdout) == (2, "")


def test_no_cluster_waits_for_another():
    contexts = [f"cluster-{number}" for number in range(20)]
    all_begun = threading.Barrier(len(contexts))

    def inspect(_context):
        all_begun.wait(30)
        raise Unavailable("silent")

    fleet = Fleet.inspect(contexts, inspect)
    assert {each.error for each in fleet.members} == {"silent"}
    assert fleet.summary == "No cluster could be diagnosed."
