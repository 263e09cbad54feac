"""States and helpers that the tests of both commands use."""

import os
import pty
import select
import subprocess
import sys

from functions.sandbox import objects
from functions.sandbox.operator import installed_operator, operator_group


def dead_catalog(name="catalog", namespace=objects.NAMESPACE, **overrides):
    source = objects.catalog_source(name, namespace)
    return [source, objects.catalog_pod(source, f"{name}-1", "Failed", "Evicted", **overrides)]


def lock_of_a_vanished_pod():
    return objects.lock(objects.pod())


def may(verbs, *resources):
    return {"apiGroups": ["*"], "resources": list(resources), "verbs": verbs.split()}


def identities(findings):
    return sorted((each["rule"], each["kind"], each["name"]) for each in findings)


class Terminal:
    """The command as a process of its own, at a terminal."""

    def __init__(self, *arguments, **env):
        self._master, slave = pty.openpty()
        command = [sys.executable, "-c", "from functions.cli.main import main; main()"]
        inherited = {name: value for name, value in os.environ.items() if name != "NO_COLOR"}
        self.process = subprocess.Popen(
            [*command, *map(str, arguments)],
            env={**inherited, "TERM": "xterm", "COLUMNS": "80", **env},
            stdin=slave,
            stdout=slave,
            stderr=slave,
        )
        os.close(slave)
        self.screen = ""

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self._master)

    def await_question(self):
        while "[y/N]" not in self.screen:
            assert self._read(), self.screen

    def answer(self, text):
        self.await_question()
        os.write(self._master, f"{text}\n".encode())
        return self.finish()

    def finish(self):
        while self._read():
            pass
        return self.process.wait(60)

    def _read(self):
        assert select.select([self._master], [], [], 60)[0], self.screen
        try:
            data = os.read(self._master, 65536)
        except OSError:  # how Linux says that the other end has closed
            return False
        self.screen += data.decode(errors="replace")
        return bool(data)


def healthy_operator(name="db", namespace=objects.NAMESPACE, catalog_namespace=objects.NAMESPACE):
    """[Subscription, InstallPlan, CSV, Deployment], with no OperatorGroup and no catalog."""
    source = {"spec": {"sourceNamespace": catalog_namespace}}
    return list(installed_operator(name, namespace, subscription=source)[:4])


def serving_catalog(namespace=objects.NAMESPACE):
    status = {"connectionState": {"lastObservedState": "READY"}}
    source = objects.catalog_source(namespace=namespace, status=status)
    return [source, objects.catalog_pod(source, "catalog-1")]


def healthy_namespace(*names):
    operators = [obj for name in names for obj in healthy_operator(name)]
    return [objects.node(), operator_group(), *serving_catalog(), *operators]
