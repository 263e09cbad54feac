"""The example alerts and the manual against what a function serves. No Prometheus runs here."""

import re

import pytest
from prometheus_client.parser import text_string_to_metric_families

from functions.sandbox.events import ping
from tests.install.manifests import KNATIVE, ROOT, by_name, render

METRIC = r"\bopmedic_\w+"


@pytest.fixture
def families(cluster, function):
    process = function("replace_catalog_pod")
    process.post(ping())
    return list(text_string_to_metric_families(process.get("/metrics").data.decode()))


def alerts():
    (group,) = by_name(render(KNATIVE / "monitoring"), "PrometheusRule")["opmedic"]["spec"][
        "groups"
    ]
    return group["rules"]


def test_the_alerts_name_real_metrics_labels_and_values(families):
    samples = [sample for family in families for sample in family.samples]
    assert alerts()
    for alert in alerts():
        (name,) = set(re.findall(METRIC, alert["expr"]))
        labels = {pair for each in samples if each.name == name for pair in each.labels.items()}
        assert labels, name
        for label, values in re.findall(r'(\w+)=~?"([^"]*)"', alert["expr"]):
            assert {(label, value) for value in values.split("|")} <= labels
        kept = set(re.findall(r"\w+", " ".join(re.findall(r"by \((.*?)\)", alert["expr"]))))
        assert kept <= dict(labels).keys()
        assert set(re.findall(r"\$labels\.(\w+)", str(alert["annotations"]))) <= kept


def test_the_manual_lists_every_metric_and_alert(families):
    manual = (ROOT / "docs/operating.md").read_text()
    served = {
        family.name + ("_total" if family.type == "counter" else "")
        for family in families
        if not family.name.endswith("_created")
    }
    assert set(re.findall(METRIC, manual)) == served
    assert set(re.findall(r"\bOpmedic[A-Z]\w+", manual)) == {alert["alert"] for alert in alerts()}


def test_the_pod_monitor_selects_every_function():
    monitor = by_name(render(KNATIVE / "monitoring"), "PodMonitor")["opmedic"]
    wanted = monitor["spec"]["selector"]["matchLabels"]
    services = by_name(render(KNATIVE), "Service").values()
    assert [each["spec"]["template"]["metadata"]["labels"] for each in services] == [wanted] * 5
