"""What Prometheus is told to scrape and to expect. tests/alerts runs the alerts."""

import re

import pytest
from prometheus_client.parser import text_string_to_metric_families

from functions.core.model.settings import VARIABLES
from functions.registry import FUNCTIONS
from functions.sandbox.events import ping
from tests.install.manifests import (
    KNATIVE,
    NEED_NO_OLM,
    ROOT,
    by_name,
    chart,
    edit,
    pod_templates,
    render,
)

MANUAL = (ROOT / "docs/reference.md").read_text()
ON = {"enabled": True}


def expected(objects):
    files = by_name(objects, "PrometheusRule").values()
    groups = [group for file in files for group in file["spec"]["groups"]]
    rules = [rule for group in groups for rule in group["rules"]]
    assert [rule for rule in rules if "alert" in rule]
    return {rule["labels"]["function"] for rule in rules if "record" in rule}


def test_the_manual_lists_every_metric_of_a_function(cluster, function):
    process = function("replace_catalog_pod")
    process.post(ping())
    served = {
        family.name + ("_total" if family.type == "counter" else "")
        for family in text_string_to_metric_families(process.get("/metrics").data.decode())
        if not family.name.endswith("_created")
    }
    assert set(re.findall(r"\bopmedic_(?!notify|watch)\w+", MANUAL)) == served


def test_the_manual_lists_every_setting():
    assert set(re.findall(r"^\| `(OPMEDIC_\w+)`", MANUAL, re.MULTILINE)) == set(VARIABLES)


@pytest.mark.parametrize(("host", "port"), [("knative", "user-port"), ("standalone", "http")])
def test_the_pod_monitor_selects_every_pod(host, port):
    objects = chart(host=host, monitoring=ON)
    spec = by_name(objects, "PodMonitor")["opmedic"]["spec"]
    assert spec["podMetricsEndpoints"][0]["port"] == port
    for template in pod_templates(objects).values():
        assert spec["selector"]["matchLabels"].items() <= template["metadata"]["labels"].items()
        # Knative gives its own name to a port that has none.
        assert template["spec"]["containers"][0]["ports"][0].get("name", "user-port") == port


def test_only_the_installed_functions_are_expected():
    assert expected(render(KNATIVE / "monitoring")) == {*FUNCTIONS, "notify"}
    assert expected(chart(host="standalone", monitoring=ON)) == set(FUNCTIONS)
    assert expected(chart(olm="none", monitoring=ON)) == {*NEED_NO_OLM, "notify"}


def test_without_olm_kustomize_expects_only_the_functions_that_it_keeps(editable):
    edit(editable / "kustomization.yaml", "- base", "- base\n  - monitoring")
    edit(editable / "kustomization.yaml", "# - components/without-olm", "- components/without-olm")
    assert expected(render(editable)) == {*NEED_NO_OLM, "notify"}
