import contextlib
import os
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from click.testing import CliRunner

from functions.cli.demo import demo
from functions.sandbox import objects
from functions.sandbox.demo import faults, story
from functions.sandbox.knative.routing import Routing
from functions.sandbox.waiting import wait_until

DEMO = [sys.executable, "-c", "from functions.cli.main import main; main()", "demo"]


def working_in(folder):
    """The sandbox's processes each run in a temporary folder."""
    found = []
    for link in Path("/proc").glob("[0-9]*/cwd"):
        with contextlib.suppress(OSError):
            found += [link] if link.readlink().is_relative_to(folder) else []
    return found


def assert_nothing_left(folder):
    wait_until(lambda: not working_in(folder), "the processes to end", 10)
    assert not list(folder.iterdir())


def test_tells_the_story_whatever_the_users_settings(tmp_path):
    settings = {
        "KUBECONFIG": str(tmp_path / "none"),
        "OPMEDIC_DRY_RUN": "true",
        "OPMEDIC_RULES": "?",
    }
    env = os.environ | settings | {"TMPDIR": str(tmp_path)}
    result = subprocess.run(DEMO, env=env, capture_output=True, text=True)

    assert result.returncode == 0, result.stdout + result.stderr
    lines = result.stdout.splitlines()
    labels = [line[:13].strip() for line in lines]
    assert [labels.count(label) for label in ("stuck", "recovery", "held")] == [11, 9, 1]
    message = " ".join(result.stdout.partition("   message ")[2].split())
    assert message.startswith("[demo] Stuck: payments/db")
    assert "Cure: Give it more memory" in message
    for part in ("• Subscription payments/db", "• Deployment", "128Mi memory limit"):
        assert part in message
    assert "Set the subject's namespace in ClusterRoleBinding cache-operator to caching" in message
    assert "Fix: opmedic fix payments/db" in message
    assert "db is healthy again" in message
    assert "The final state is right" in result.stdout
    assert max(map(len, lines)) <= 80
    assert_nothing_left(tmp_path)


def test_fails_on_a_wrong_trigger_and_on_wrong_writes(monkeypatch, routing):
    def mislabelled(stage, namespace, staging=faults.dead_catalog_pod):
        fault = staging(stage, namespace)
        (pod,) = stage.client.list("Pod", namespace, "olm.catalogSource=community")
        stage.client.ensure_namespace("elsewhere")
        stage.client.create(objects.catalog_source(namespace="elsewhere"))
        wait_until(stage.writes, "the stray catalog's placement")
        return replace(fault, writes=[], look_alikes={"the precious pod": pod})

    triggers = [
        replace(t, attributes={"kind": "pod"}) if t.target == "release_leader_lock" else t
        for t in routing.triggers
    ]
    monkeypatch.setattr(Routing, "read", lambda: replace(routing, triggers=triggers))
    monkeypatch.setattr(faults, "dead_catalog_pod", mislabelled)
    monkeypatch.setattr(story, "PATIENCE", 3)
    result = CliRunner().invoke(demo)

    assert result.exit_code == 1
    output = " ".join(result.output.split())
    assert "Wrong: the precious pod was changed" in output
    assert "Wrong: dead-catalog-pod in olm takes the writes [], but got ['delete pods']" in output
    assert "Wrong: a stray write: patch catalogsources in 'elsewhere'" in output
    assert "Wrong: stale-leader-lock in apps did not end well" in output
    assert "final state is right" not in output


@pytest.mark.skipif(sys.platform != "linux", reason="finds the processes through /proc")
def test_ctrl_c_leaves_nothing_behind(tmp_path):
    env = os.environ | {"TMPDIR": str(tmp_path)}
    # A test run in the background hands down an ignored SIGINT.
    restore = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler); "
    command = [*DEMO[:2], restore + DEMO[2], *DEMO[3:]]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=env, **pipes) as process:
        assert any("stuck" in line for line in process.stdout)
        assert len(working_in(tmp_path)) >= 7
        process.send_signal(signal.SIGINT)
        _, errors = process.communicate()
    assert (process.returncode, errors.strip()) == (130, "Interrupted. Nothing is left running.")
    assert_nothing_left(tmp_path)
