"""The real `opmedic fix`, run on the operator that has run out of memory."""

import subprocess
import sys

from functions.sandbox.child import clean_environment
from functions.sandbox.controllers.rollouts import Rollouts
from functions.sandbox.demo.stage import DemoCluster

_OPMEDIC = (sys.executable, "-c", "from functions.cli.main import main; main()")


def run_fix(stage: DemoCluster, *arguments: str) -> subprocess.CompletedProcess[str]:
    """As the cluster's admin, and with a home of its own for the saved objects."""
    env = clean_environment(stage.plane.folder) | {"KUBECONFIG": str(stage.plane.kubeconfig)}
    with Rollouts(stage.client):
        command = [*_OPMEDIC, "fix", *arguments]
        return subprocess.run(command, env=env, capture_output=True, text=True, check=False)
