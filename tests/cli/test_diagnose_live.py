import json
import socket

import pytest

from functions.sandbox import objects
from tests.cli.support import dead_catalog, identities, lock_of_a_vanished_pod, may
from tests.support.cases import EXPECTED, case_objects
from tests.support.dumps import save


@pytest.mark.parametrize("case", EXPECTED)
def test_each_case_gives_its_findings_and_nothing_is_written(cluster, opmedic, case):
    cluster.load(*case_objects(case))
    report = opmedic.json("diagnose")
    assert identities(report["findings"]) == identities(EXPECTED[case])
    assert (report["exit"], report["unchecked"]) == (1 if EXPECTED[case] else 0, [])
    assert not any(each["unconfirmed"] for each in report["findings"])
    assert {request.verb for request in cluster.requests()} <= {"get", "list"}


def test_an_empty_cluster_gets_a_heading_and_one_sentence(cluster, opmedic):
    heading, _, *rest = opmedic("diagnose", "-A").output.splitlines()
    line = " ".join(rest)
    assert heading.startswith("Cluster sandbox (https://127.0.0.1:")
    assert line.startswith("No findings. No operator was found.")
    assert "0 catalog pods" in line


def test_it_needs_no_right_to_leases(cluster, account):
    cluster.load(*dead_catalog())
    kinds = ("pods", "configmaps", "nodes", "namespaces", "subscriptions", "catalogsources")
    report = account([may("get list", *kinds)]).json("diagnose")
    assert [each["would_repair"] for each in report["findings"]] == ["now"]
    assert "lease" not in json.dumps(report["findings"]).lower()


def test_a_forbidden_read_is_named_and_is_an_error_unless_there_are_findings(cluster, account):
    limited = account([may("get list", "pods", "configmaps")])
    result = limited("diagnose")
    assert result.exit_code == 2
    assert "Not checked: Subscriptions: forbidden: cannot list subscriptions" in result.words
    assert "healthy" not in result.output.lower()

    cluster.load(*dead_catalog())
    report = limited.json("diagnose")
    assert report["exit"] == 1
    assert [each["would_repair"] for each in report["findings"]] == ["unknown"]


def test_rights_in_one_namespace_are_enough_with_n(cluster, account):
    cluster.load(*dead_catalog(), *dead_catalog("other", "elsewhere"))
    limited = account([may("get list", "*")], objects.NAMESPACE)
    report = limited.json("diagnose", "-n", objects.NAMESPACE)
    assert [each["name"] for each in report["findings"]] == ["catalog-1"]


def test_a_misspelt_namespace_is_not_healthy(opmedic):
    result = opmedic("diagnose", "-n", "operaters")
    assert (result.exit_code, result.stdout) == (2, "")
    assert "no namespace operaters" in result.stderr


@pytest.mark.parametrize("command", [["diagnose"], ["repair", "--yes"]], ids=" ".join)
def test_no_cluster_is_one_clear_error(control_plane, offline, tmp_path, command):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        down = control_plane.write_kubeconfig(
            server=f"https://127.0.0.1:{unheard.getsockname()[1]}"
        )
        for flags, cause in [
            (["--kubeconfig", down], "cannot reach the API server"),
            (["--kubeconfig", tmp_path / "none"], "no kubeconfig"),
            (["--kubeconfig", control_plane.kubeconfig, "--context", "prod"], "prod"),
        ]:
            result = offline(*command, *flags)
            assert (result.exit_code, result.stdout) == (2, "")
            assert cause in result.stderr


def test_an_opt_out_and_a_spent_budget_are_reasons(cluster, opmedic):
    source, _ = cluster.load(*dead_catalog())
    for number in range(2, 5):
        opmedic("repair", "--yes")
        cluster.load(objects.catalog_pod(source, f"catalog-{number}", "Failed"))
    (finding,) = opmedic.json("diagnose")["findings"]
    assert (finding["would_repair"], "budget" in finding["reason"]) == ("no", True)

    cluster.patch(source, {"metadata": {"annotations": {"opmedic/ignore": "true"}}})
    assert "opmedic/ignore" in opmedic.json("diagnose")["findings"][0]["reason"]


def test_what_kubectl_saves_gives_the_same_findings(cluster, opmedic, offline, shell, tmp_path):
    cluster.load(*dead_catalog(), lock_of_a_vanished_pod(), objects.node())
    live = opmedic.json("diagnose")["findings"]
    assert len(live) == 2
    command = "kubectl get -A -o yaml nodes,pods,configmaps,catalogsources > state.yaml"
    assert shell(command, cluster.kubeconfig).returncode == 0
    saved = offline.json("diagnose", *(f"-f{file}" for file in tmp_path.glob("*.yaml")))
    assert identities(saved["findings"]) == identities(live)

    dump = ["cluster-info", "dump", "--namespaces", objects.NAMESPACE]
    cluster.kubectl(*dump, "--output-directory", tmp_path / "info")
    for report in (
        offline.json("diagnose", "-f", tmp_path / "info"),
        offline.json("diagnose", "-f", "-", stdin=cluster.kubectl(*dump).stdout),
    ):
        assert [each["rule"] for each in report["findings"]] == ["dead-catalog-pod"]


def test_the_collecting_command_confirms_a_finding(cluster, offline, shell, tmp_path):
    (subscription,) = cluster.load(*case_objects("subscription-as-reported.yaml"))
    file = save(tmp_path / "subscription.json", json.dumps(subscription))
    (before,) = offline.json("diagnose", "-f", file)["findings"]
    assert shell(before["command"], cluster.kubeconfig).returncode == 0
    collected = [flag for each in tmp_path.glob("*.json") for flag in ("-f", each)]
    (after,) = offline.json("diagnose", *collected)["findings"]
    assert (before["unconfirmed"], after["unconfirmed"]) == (True, False)
    assert after["command"].startswith("kubectl patch")


def test_the_suggested_repair_keeps_the_cluster_and_the_namespace(cluster, opmedic):
    cluster.load(*dead_catalog())
    last = opmedic("diagnose", "-n", objects.NAMESPACE).output.splitlines()[-1]
    assert last.strip() == f"opmedic repair --kubeconfig={cluster.kubeconfig} -n operators"
