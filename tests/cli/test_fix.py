"""`opmedic fix` on the real API server. A stand-in for the kubelet brings the operator back."""

import json
import os
import re
import signal
import stat
import subprocess
import sys
from collections import Counter

import pytest

from functions.diagnosis import watching
from functions.fixing import recovery
from functions.sandbox import objects
from functions.sandbox.controllers.rollouts import Rollouts, run_out_of_memory
from functions.sandbox.operator import installed_operator, operator_group
from tests.cli.support import Terminal, dead_catalog, may, serving_catalog
from tests.support import faults, killed

NS = objects.NAMESPACE
ENOUGH = ("--set", "memory=1024Mi", "--yes")
ARGO = {"metadata": {"annotations": {"argocd.argoproj.io/tracking-id": "shop:x/Subscription:a/b"}}}
BOTH = ["patch subscriptions", "patch deployments"]


@pytest.fixture(autouse=True)
def state(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    monkeypatch.setattr(watching, "PAUSE_SECONDS", 0.05)
    for name in ("HEALTHY_FOR", "NEXT_FAULT_FOR", "BLOCKED_FOR"):
        monkeypatch.setattr(recovery, name, 0)
    return tmp_path / "opmedic" / "fixes"


@pytest.fixture
def hungry(cluster):
    """`hungry(name, **overrides)` stages an operator that needs more than its 128Mi."""
    cluster.load(objects.node(), operator_group(), *serving_catalog())

    def stage(name="db", **overrides):
        _, _, csv, deployment, _, pod = cluster.load(*installed_operator(name, **overrides))
        run_out_of_memory(cluster, csv, deployment, pod)

    return stage


@pytest.fixture
def rollouts(cluster):
    with Rollouts(cluster):
        yield


def limits(cluster, name="db"):
    config = cluster.get("Subscription", name, NS)["spec"].get("config", {})
    (container,) = cluster.get("Deployment", name, NS)["spec"]["template"]["spec"]["containers"]
    return [e.get("resources", {}).get("limits", {}).get("memory") for e in (config, container)]


def written(cluster):
    writes = [each for each in cluster.writes() if not each.resource.endswith("reviews")]
    return [each.summary for each in writes if each.code < 300]


def run_and_die(cluster, *arguments):
    command = [sys.executable, killed.__file__, "fix", "--kubeconfig", cluster.kubeconfig]
    run = subprocess.run([*command, *arguments], capture_output=True, text=True)
    assert run.returncode == -signal.SIGKILL, run.stdout + run.stderr
    return " ".join(run.stdout.split())


def with_a_sidecar():
    main = {"name": "main", "image": "x", "resources": {"limits": {"memory": "128Mi"}}}
    return {"spec": {"template": {"spec": {"containers": [main, {"name": "proxy", "image": "x"}]}}}}


def test_it_shows_saves_cures_and_records(cluster, hungry, rollouts, opmedic, state, shell):
    hungry()
    result = opmedic("fix", "db", *ENOUGH)
    assert result.exit_code == 0, result.output
    assert "containers[main].resources.limits.memory: 128Mi -> 1024Mi" in result.words
    assert re.search(r"db is healthy again \(\d+ s\)", result.words)
    assert (written(cluster), limits(cluster)) == (BOTH, ["1024Mi", "1Gi"])

    (folder,) = state.iterdir()
    assert {stat.S_IMODE(each.stat().st_mode) for each in folder.iterdir()} == {0o600}
    sub, deployment = json.loads((folder / "objects.json").read_text())["items"]
    assert "config" not in sub["spec"]
    assert deployment["spec"]["strategy"]

    (entry,) = opmedic.json("history")["repairs"]
    assert (entry["function"], entry["recovery"]) == ("fix", "recovered")
    assert [step["outcome"] for step in entry["steps"]] == ["done", "done"]
    assert f"by {entry['user']} (opmedic fix)" in opmedic("history").words
    assert entry["user"]

    assert "nothing to fix" in opmedic("fix", "db", *ENOUGH).words
    assert shell(re.search(r"sh \S+put-back.sh", result.output)[0]).returncode == 0
    assert limits(cluster) == [None, "128Mi"]


def test_the_printed_commands_do_the_same(cluster, hungry, opmedic, shell):
    hungry()
    (finding,) = opmedic.json("diagnose")["findings"]
    assert finding["fix"]["command"].startswith(f"opmedic fix {NS}/db --kubeconfig=")
    assert list(finding["fix"]["needs"]) == ["memory"]
    for command in finding["fix"]["kubectl"]:
        assert shell(command.replace("<memory>", "1Gi")).returncode == 0
    assert limits(cluster) == ["1Gi", "1Gi"]
    hungry("mq")
    for output in ("table", "markdown", "html"):
        text = opmedic("diagnose", "mq", "-o", output).output
        assert (
            text.index(f"opmedic fix {NS}/mq") < text.index("Remedy") < text.index("--type=merge")
        )


def test_killed_after_each_write_it_goes_on_where_it_stopped(cluster, hungry, rollouts, opmedic):
    hungry()
    run_and_die(cluster, "db", *ENOUGH)
    (entry,) = opmedic.json("history")["repairs"]
    assert [step["outcome"] for step in entry["steps"]] == ["unknown", "not-tried"]
    assert "was begun with memory=1024Mi" in opmedic("fix", "db", "--set=memory=2Gi", "-y").words

    second = run_and_die(cluster, "db", *ENOUGH)
    assert "stopped at step 1 of 2" in second
    assert "Step 1 of 2 was done already" in second
    last = opmedic("fix", "--yes")  # by now there is no finding
    assert "stopped at step 2 of 2" in last.words
    assert "db is healthy again" in last.words
    assert (last.exit_code, written(cluster)) == (0, BOTH)
    assert [each["outcome"] for each in opmedic.json("history")["repairs"]] == ["repaired"]


def test_a_field_that_changed_meanwhile_is_not_overwritten(cluster, hungry, opmedic):
    hungry()
    run_and_die(cluster, "db", *ENOUGH)
    cluster.kubectl("set", "resources", "deployment/db", "-n", NS, "--limits=memory=200Mi")
    result = opmedic("fix", "db", "--yes")
    assert (result.exit_code, limits(cluster)) == (2, ["1024Mi", "200Mi"])
    assert "has changed meanwhile" in result.words
    assert "stopped at" not in opmedic("fix", "db", "--dry-run").words


@pytest.mark.parametrize(
    ("overrides", "arguments", "env", "code", "says"),
    [
        ({}, ["db", "--yes"], {}, 2, "It is 128Mi now. Twice that is 256Mi. Give it with --set"),
        ({}, ["db", "--yes", "--set=memory=512"], {}, 2, "give more than 128Mi, with a unit"),
        ({}, ["db", "--set=memory=1Gi"], {}, 2, "there is no terminal"),
        ({}, ["db", "--set=memory", "--yes"], {}, 2, "KEY=VALUE"),
        ({}, ["--dry-run"], {}, 0, "128Mi -> <memory>"),
        ({}, ["--dry-run", *ENOUGH], {}, 0, "128Mi -> 1024Mi"),
        ({}, ENOUGH, {"OPMEDIC_DRY_RUN": "true"}, 0, "Held back: OPMEDIC_DRY_RUN"),
        ({}, ENOUGH, {"OPMEDIC_EXCLUDE_NAMESPACES": NS}, 0, "is excluded"),
        (
            {"csv": {"metadata": {"annotations": {"opmedic/ignore": "true"}}}},
            ["db", *ENOUGH],
            {},
            0,
            "opmedic/ignore",
        ),
        (
            {"subscription": ARGO},
            ["db", *ENOUGH],
            {},
            0,
            "config: resources: limits: memory: 1024Mi",
        ),
        ({"deployment": with_a_sidecar()}, ENOUGH, {}, 2, f"opmedic fix {NS}/db --yes"),
        ({"deployment": with_a_sidecar()}, [f"namespace/{NS}", *ENOUGH], {}, 2, "only if you name"),
    ],
)
def test_nothing_is_written(cluster, hungry, opmedic, state, overrides, arguments, env, code, says):
    hungry(**overrides)
    result = opmedic("fix", *arguments, **env)
    assert says in result.words
    assert (result.exit_code, cluster.writes(bookkeeping=True) if code == 0 else []) == (code, [])
    assert not written(cluster)
    assert not state.exists()


def test_a_missing_right_stops_it_before_the_first_step(cluster, hungry, account):
    hungry()
    result = account([may("get list", "*"), may("patch", "subscriptions")])("fix", *ENOUGH)
    assert f"you may not patch Deployment {NS}/db" in result.words
    assert (result.exit_code, written(cluster)) == (2, [])


def test_it_goes_through_all_findings_and_makes_the_repairs(cluster, hungry, rollouts, opmedic):
    hungry(subscription=ARGO)
    hungry("mq")
    cluster.load(*dead_catalog("other", "far"))
    names = "db", "mq", "namespace/far"
    result = opmedic(
        "fix", *names, *ENOUGH, "--in-cluster", "--wait=10s", OPMEDIC_GRACE_SECONDS="0"
    )
    assert sorted(written(cluster)) == sorted(["delete pods", *BOTH, *BOTH]), result.output
    assert "db is healthy again" in result.words
    assert "mq is healthy again" in result.words


def test_it_says_what_blocks_an_operator_that_does_not_come_back(hungry, opmedic):
    hungry(deployment=with_a_sidecar())
    result = opmedic("fix", "db", *ENOUGH, "--wait=0s")
    assert result.exit_code == 3
    assert "Blocked now by failing-operator-pod" in result.words
    assert opmedic.json("history")["repairs"][0]["recovery"] == "not-recovered"


def test_the_prompts_at_a_real_terminal(cluster, hungry, rollouts):
    hungry(deployment=with_a_sidecar())

    def session(*exchanges):
        with Terminal("fix", "--kubeconfig", cluster.kubeconfig) as terminal:
            for prompt, answer in exchanges:
                while prompt not in terminal.screen:
                    assert terminal._read(), terminal.screen
                os.write(terminal._master, f"{answer}\n".encode())
            return terminal.finish(), terminal.screen

    chosen = ("memory:", "64Mi"), ("is not valid", "1Gi"), ("Run 2 steps? [y/N]", "y")
    code, screen = session(*chosen, ("To go on, type db", "yes"))
    assert (code, written(cluster)) == (1, [])
    assert "Can lose:" in screen
    code, screen = session(*chosen, ("To go on, type db", "db"))
    assert (code, written(cluster)) == (0, BOTH), screen
    assert "db is healthy again" in screen


def test_diagnose_waits(cluster, hungry, opmedic):
    def wait(*arguments):
        return opmedic("diagnose", "--wait", *arguments)

    assert (wait("0.2s").exit_code, wait("0.2s", "db").exit_code) == (3, 3)
    *_, deployment, _, _ = cluster.load(*installed_operator("mq"))
    assert wait("1m", "mq").exit_code == 0
    cluster.patch(deployment, {"spec": {"minReadySeconds": 1}})  # a rollout that nothing finishes
    result = wait("0.2s", "mq")
    assert result.exit_code == 3
    assert "mq is progressing" in result.words
    hungry()
    cluster.forget_requests()
    result = wait("1h", "db")
    logs = Counter(str((e.path, e.query)) for e in cluster.requests() if e.subresource == "log")
    assert set(logs.values()) == {2}  # it looked twice, and read them afresh
    assert result.exit_code == 1
    assert "opmedic fix" in result.words


def test_repair_waits_out_a_grace_period(cluster, opmedic):
    faults.staged_wedged_upgrade(cluster)
    assert opmedic("repair", "--yes", "--wait", "0.1s").exit_code == 3
    assert not written(cluster)
    result = opmedic.json("repair", "--yes", "--wait", "4s", OPMEDIC_GRACE_SECONDS="3")
    assert [each["outcome"] for each in result["findings"]] == ["repaired"]
