"""Curing a staged fault with only `opmedic fix`, which is killed after each of its writes."""

import json
import shlex
import signal
import sys
import threading
import time

from functions.sandbox import objects
from tests.real.cluster import eventually
from tests.support import killed

PATIENCE = 900  # seconds; some states count as faults only after 10 minutes
MOST_WRITES = 20
_FEW_AT_ONCE = threading.Semaphore(2)  # many cases wait for their findings, and OLM needs CPU too


def fix_until_done(real, namespace, rule, code, choices, *flags, to="healthy"):
    """Returns what the last run printed, once it has exited 0 and diagnose agrees."""
    command = eventually(lambda: _fix_command(real, namespace, rule, code), code, PATIENCE)
    printed = run_with_kills(real, command, choices, *flags)
    report = _diagnose(real, namespace)
    assert not report["findings"]
    assert {each["state"] for each in report["operators"]} <= {to}
    return printed


def run_with_kills(real, command, choices, *flags):
    chosen = [f"--set={key}={value}" for key, value in choices.items()]
    arguments = [*shlex.split(command)[1:], "--yes", "--wait=8m", *chosen, *flags]
    for writes in range(MOST_WRITES):
        run = real.run(sys.executable, killed.__file__, *arguments, check=False)
        print(run.stdout, run.stderr)
        if run.returncode != -signal.SIGKILL:
            assert writes, "the fix wrote nothing"
            break
    assert run.returncode == 0, run.stdout + run.stderr
    return run.stdout


def custom_resource(real, crd, namespace):
    """One of that CRD, or None if the CRD is not installed."""
    if not real.client.find("CustomResourceDefinition", crd["metadata"]["name"]):
        return None
    version, kind = f"{crd['spec']['group']}/v1", crd["spec"]["names"]["kind"]
    precious = objects.build(version, kind, "precious", namespace, spec={"size": 3})
    return json.loads(real.kubectl("create", "-f-", "-ojson", stdin=json.dumps(precious)).stdout)


def is_intact(real, resource):
    kind = f"{resource['apiVersion']}/{resource['kind']}"
    now = real.client.find(kind, "precious", resource["metadata"]["namespace"]) or {}
    return now.get("metadata", {}).get("resourceVersion") == resource["metadata"]["resourceVersion"]


def _fix_command(real, namespace, rule, code):
    with _FEW_AT_ONCE:
        findings = _diagnose(real, namespace)["findings"]
    for finding in findings:
        if (finding["rule"], finding["code"]) == (rule, code):
            assert (finding["fix"] or {}).get("command"), finding
            return finding["fix"]["command"]
    return time.sleep(10)


def _diagnose(real, namespace):
    return json.loads(
        real.run("opmedic", "diagnose", "-n", namespace, "-ojson", check=False).stdout
    )
