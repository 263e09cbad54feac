import json
import os
import subprocess

import pytest
from click.testing import CliRunner

from functions.cli.main import main
from functions.sandbox import objects
from functions.sandbox.waiting import wait_until


class Opmedic:
    """The command, run in this process. A traceback fails the test."""

    def __init__(self, *flags):
        self._flags = flags

    def __call__(self, *arguments, stdin=None, **env):
        arguments = [str(each) for each in (arguments[0], *self._flags, *arguments[1:])]
        result = CliRunner().invoke(main, arguments, stdin, env, catch_exceptions=False)
        result.words = " ".join(result.output.split())
        return result

    def json(self, *arguments, **options):
        result = self(*arguments, "-o", "json", **options)
        return {**json.loads(result.stdout), "exit": result.exit_code}


@pytest.fixture
def offline():
    return Opmedic()


@pytest.fixture
def opmedic(cluster):
    return Opmedic("--kubeconfig", cluster.kubeconfig)


@pytest.fixture
def account(cluster):
    """`account(rules, namespace="")`: the command under an account with only those rights."""

    def create(rules, namespace=""):
        rbac, role = "rbac.authorization.k8s.io/v1", "Role" if namespace else "ClusterRole"
        cluster.load(
            objects.build("v1", "ServiceAccount", "engineer", "opmedic"),
            objects.build(rbac, role, "engineer", namespace or None, rules=rules),
            objects.build(
                rbac,
                f"{role}Binding",
                "engineer",
                namespace or None,
                roleRef={"kind": role, "name": "engineer"},
                subjects=[{"kind": "ServiceAccount", "name": "engineer", "namespace": "opmedic"}],
            ),
        )
        kubeconfig = cluster.control_plane.kubeconfig_for("opmedic", "engineer")
        can_list = ["auth", "can-i", "list", "pods", "-n", namespace or "default"]
        wait_until(
            lambda: cluster.kubectl(*can_list, kubeconfig=kubeconfig, check=False).returncode == 0,
            "the role to apply",
        )
        return Opmedic("--kubeconfig", kubeconfig)

    return create


@pytest.fixture
def shell(cluster, tmp_path):
    """Runs a printed command with the sandbox's kubectl, and no kubeconfig but the one given."""

    def run(command, kubeconfig=os.devnull):
        path = f"{cluster.control_plane.kubectl_path.parent}:{os.defpath}"
        env = {"PATH": path, "HOME": str(tmp_path), "KUBECONFIG": str(kubeconfig)}
        return subprocess.run(
            ["sh", "-c", command], env=env, cwd=tmp_path, capture_output=True, text=True
        )

    return run
