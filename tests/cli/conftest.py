import json

import pytest
from click.testing import CliRunner

from functions.cli.main import main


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
