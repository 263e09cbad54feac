"""The alerts against a real scrape. `opmedic run` serves the metrics of every function."""

import json
import re
import subprocess
import sys

import pytest
import urllib3
from prometheus_client.parser import text_string_to_metric_families

from functions.sandbox.child import clean_environment
from functions.sandbox.waiting import wait_until
from tests.alerts.test_alerts import ALERTS, ROOT
from tests.support import faults

RECORDED = "opmedic_expected_function"


@pytest.fixture
def families(cluster, tmp_path):
    faults.dead_catalog_pod(cluster)
    command = [sys.executable, "-c", "from functions.cli.main import main; main()", "run"]
    command += ["--port=0", "--kubeconfig", cluster.kubeconfig]
    env = clean_environment(tmp_path) | {"OPMEDIC_DRY_RUN": "true"}

    def scrape():
        text = urllib3.request("GET", f"{url}/metrics").data.decode()
        return "opmedic_open_findings{" in text and 'trigger="sweep"' in text and text

    with subprocess.Popen(command, env=env, cwd=ROOT, stdout=subprocess.PIPE) as process:
        try:
            url = json.loads(process.stdout.readline())["url"]
            text = wait_until(scrape, "an open finding")
        finally:
            process.kill()
    return {
        family.name + ("_total" if family.type == "counter" else ""): family.samples
        for family in text_string_to_metric_families(text)
    }


def test_the_alerts_and_the_manual_name_what_is_served(families):
    for alert in ALERTS:
        selectors = re.findall(r"\b(opmedic_\w+)(\{.*?\})?", alert["expr"])
        selectors = [(name, matchers) for name, matchers in selectors if name != RECORDED]
        assert {name for name, _ in selectors} <= families.keys()
        for name, matchers in selectors:
            labels = {pair for sample in families[name] for pair in sample.labels.items()}
            assert set(re.findall(r"(\w+)!?[=~]+\"", matchers)) <= dict(labels).keys()
            for label, values in re.findall(r'(outcome|function)=~?"(.*?)"', matchers):
                assert {(label, value) for value in values.split("|")} <= labels
    assert families["opmedic_open_findings"][0].labels.keys() == {
        "rule",
        "kind",
        "namespace",
        "name",
    }

    manual = (ROOT / "docs/reference.md").read_text()
    served = {name for name in families if "notify" in name and not name.endswith("_created")}
    assert set(re.findall(r"\bopmedic_notify_\w+", manual)) == served
