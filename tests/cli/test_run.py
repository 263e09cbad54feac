"""What a person sees of `opmedic run`. tests/faults/test_standalone.py tests its work."""

import contextlib
import io
import json
import os
import pty
import select
import signal
import socket
import subprocess
import sys

import pytest

from functions.cli.formats.live_view import LiveDisplay
from functions.sandbox.child import LOOPBACK, clean_environment
from functions.sandbox.function_process import PACKAGE_PARENT
from functions.sandbox.waiting import wait_until
from tests.support import faults


@contextlib.contextmanager
def dry_run(cluster, home, stdout):
    program = "from functions.cli.main import main; main()"
    command = [sys.executable, "-X", "importtime", "-c", program, "run", "--port=0"]
    env = clean_environment(home) | {"OPMEDIC_DRY_RUN": "true", "NO_COLOR": "1"}
    with (home / "stderr").open("w") as stderr:
        process = subprocess.Popen(
            [*command, "--kubeconfig", cluster.kubeconfig],
            env=env,
            cwd=PACKAGE_PARENT,
            stdout=stdout,
            stderr=stderr,
        )
    with process:
        try:
            yield process
        finally:
            process.kill()


def test_on_a_terminal_it_is_a_live_view(cluster, tmp_path):
    name = faults.dead_catalog_pod(cluster)["metadata"]["name"]
    screen, terminal = pty.openpty()
    shown = bytearray()

    def has_shown_a_finding():
        if select.select([screen], [], [], 0)[0]:
            shown.extend(os.read(screen, 2**16))
        return b"Remedy" in shown

    with dry_run(cluster, tmp_path, terminal) as process:
        wait_until(has_shown_a_finding, "the finding")
        process.send_signal(signal.SIGINT)
        # A terminal that nobody reads fills up, and would block the last lines.
        wait_until(lambda: has_shown_a_finding() and process.poll() is not None, "it to exit")
        assert process.returncode == 0
    os.close(screen)
    os.close(terminal)
    text = shown.decode()
    assert f"as a dry run that writes nothing; metrics are at http://{LOOPBACK}:" in text
    assert f"dry-run  dead-catalog-pod: Pod operators/{name}" in text
    assert "{" not in text
    assert cluster.writes(bookkeeping=True) == []

    imports = (tmp_path / "stderr").read_text()
    unneeded = ["flask", "gunicorn", "kubernetes", "rich", "pydantic", "apprise", "jinja2"]
    assert " functions.core.hosts.service" in imports
    assert [each for each in unneeded if f" {each}" in imports] == []


def test_it_ends_when_nothing_reads_its_output(cluster, tmp_path):
    with dry_run(cluster, tmp_path, subprocess.PIPE) as process:
        assert json.loads(process.stdout.readline())["dry_run"] is True
        process.stdout.close()
        faults.dead_catalog_pod(cluster)
        assert process.wait(60) == 2
    assert "Traceback" not in (tmp_path / "stderr").read_text()


def test_a_port_that_is_taken(opmedic, cluster):
    with socket.create_server((LOOPBACK, 0)) as taken:
        result = opmedic("run", "--port", taken.getsockname()[1])
    assert (result.exit_code, cluster.requests()) == (2, [])
    assert "Address already in use; choose with --host and --port" in result.words


@pytest.mark.parametrize(
    ("flags", "env", "cause"),
    [
        (["--host="], {}, "it is empty"),
        (["--port=70000"], {}, "not in the range"),
        ([], {"OPMEDIC_DRYRUN": "true"}, "did you mean OPMEDIC_DRY_RUN?"),
        (["--context=other"], {}, "no context named"),
    ],
)
def test_a_mistake_stops_it_before_any_request(opmedic, cluster, flags, env, cause):
    result = opmedic("run", *flags, **env)
    assert (result.exit_code, cluster.requests()) == (2, [])
    assert cause in result.words


def test_the_view_shows_a_state_once_and_text_as_text():
    finding = {"rule": "a-rule", "kind": "Pod", "namespace": "team", "name": "db", "level": "info"}
    finding |= {"problem": "p", "evidence": "\x1b[2Jwiped", "remedy": "r"}
    screen = io.TextIOWrapper(io.BytesIO(), "ascii")
    view = LiveDisplay(screen)
    for outcome in ["waiting", "waiting", "repaired", "repaired"]:
        view.show({**finding, "outcome": outcome, "reason": "é"})
    text = screen.buffer.getvalue().decode()
    assert (text.count("waiting  a-rule: Pod team/db"), text.count("repaired  a-rule")) == (1, 2)
    assert "\\x1b[2Jwiped" in text
    assert "\x1b" not in text
