"""The command line reads what each way to install has really written."""

import json

import pytest
from click.testing import CliRunner

from functions.cli.main import main
from functions.sandbox import objects
from functions.sandbox.loader import load
from tests.cli.support import dead_catalog
from tests.install.manifests import INSTALLS, chart, own_kustomization, render

pytestmark = pytest.mark.any_version

FROZEN = {"settings": {"dryRun": True}, "placement": {"architectures": ["amd64"]}}


@pytest.mark.parametrize("way", ["knative", "standalone", "kustomize"])
def test_a_freeze_in_another_namespace_holds(plane, tmp_path, way):
    home = f"ops-{way}"
    if way == "kustomize":
        manifests = render(own_kustomization(tmp_path / "own", INSTALLS["dry-run"], namespace=home))
    else:
        manifests = chart(home, host=way, **FROZEN)
    workloads = [each for each in manifests if each["kind"] in ("Service", "Deployment")]
    config_maps = [each for each in manifests if each["kind"] == "ConfigMap"]
    load(plane.client, [*config_maps, *workloads, objects.node(way), *dead_catalog(namespace=way)])

    command = ["repair", "--yes", "--installed-settings", "-n", way, "-o", "json"]
    command += ["--kubeconfig", str(plane.kubeconfig)]
    result = CliRunner().invoke(main, command, env={"OPMEDIC_NAMESPACE": home})
    report = json.loads(result.stdout)

    assert report["notes"] == [
        f"These are the settings of the opmedic installed in namespace {home}."
    ]
    outcomes = {each["rule"]: each["outcome"] for each in report["findings"]}
    placed = {} if way == "kustomize" else {"catalog-placement": "dry-run"}
    assert outcomes == {"dead-catalog-pod": "dry-run", **placed}

    command.remove("--installed-settings")
    unasked = json.loads(CliRunner().invoke(main, command).stdout)
    assert [each["outcome"] for each in unasked["findings"]] == ["dry-run"]
    assert home in unasked["notes"][0]
