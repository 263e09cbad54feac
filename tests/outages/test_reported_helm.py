"""Each is saved as an incident, and diagnosed from those files."""

import json

import pytest

from functions.core.model.settings import Settings
from functions.diagnosis.inspection import inspect_files
from functions.diagnosis.where import Where
from tests.outages.chart import NOW, Chart, ago
from tests.outages.reported_helm import REPORTED
from tests.support.incidents import Incident
from tests.support.logs import logs_in, without_logs


def saved(folder, chart, label):
    objects = chart.objects()
    files = {
        "index.json": json.dumps({"case": {**label, "at": ago(0)}}),
        "case/objects.json": json.dumps(
            {"apiVersion": "v1", "kind": "List", "items": without_logs(objects)}
        ),
    }
    for run, text in logs_in(objects).items():
        name = f"{run.container}{'.previous' if run.is_previous else ''}.log"
        files[f"case/logs/{run.namespace}/{run.pod}/{name}"] = text.decode()
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return Incident(folder / "case")


def broken(folder, build, label):
    roots = [*build(chart := Chart()), chart.deployment, chart.pod]
    root = [{"kind": obj["kind"], "name": obj["metadata"]["name"]} for obj in roots]
    return saved(folder, chart, {**label, "root": root})


def state_of(chart, folder):
    files = [str(saved(folder, chart, {}).folder)]
    report = inspect_files(files, NOW, Where(), [], Settings(), lambda _: None)
    (operator,) = report.operators
    assert len(report.assessments) == (operator.state == "stuck")
    return operator.state


@pytest.mark.parametrize(
    ("target", "flag", "has_a_sidecar", "state"),
    [
        (9443, "", False, "healthy"),  # the chart as it is
        (10250, "--webhook-port=10250", False, "healthy"),  # only its containerPort is wrong
        (10250, "", False, "unknown"),
        (10250, "--webhook-port=9443", True, "unknown"),
        (10250, "-webhook-bind-address :9443", False, "stuck"),
    ],
)
def test_a_target_port_that_no_pod_declares(target, flag, has_a_sidecar, state, tmp_path):
    chart = Chart()
    chart.oven["status"] = {"observedGeneration": 1}
    chart.service["spec"]["ports"][0]["targetPort"] = target
    containers = chart.deployment["spec"]["template"]["spec"]["containers"]
    containers[0]["args"] += flag.split()
    containers += [{"name": "proxy", "image": "proxy:1"}] * has_a_sidecar
    assert state_of(chart, tmp_path) == state


NO_API = 'Get "https://10.96.0.1:443/api/v1/pods": dial tcp: connection refused'
NO_WEBHOOK = 'failed calling webhook "voven.kb.io": certificate signed by unknown authority'


@pytest.mark.parametrize("error", [NO_API, NO_WEBHOOK], ids=["API server", "webhook"])
@pytest.mark.parametrize(("age", "state"), [(5, "progressing"), (900, "healthy")])
def test_calls_that_have_just_failed_are_not_healthy(error, age, state, tmp_path):
    chart = Chart()
    chart.oven["status"] = {"observedGeneration": 1}
    chart.lease = None
    chart.says(f"ERROR {error}", age + 40, age + 20, age)
    assert state_of(chart, tmp_path) == state


@pytest.mark.parametrize(("build", "label"), REPORTED, ids=[row[0].__name__ for row in REPORTED])
def test_the_cause_is_named_with_a_remedy_that_fits(build, label, tmp_path):
    incident = broken(tmp_path, build, label)
    findings = incident.findings()
    assert incident.shortcomings(findings) == [], findings
