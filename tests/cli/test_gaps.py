"""What could not be read is said, and never reads as "all is well"."""

import json

import pytest

from functions.core.kube.connection import Connection, Response
from tests.cli.support import healthy_namespace, may


@pytest.fixture
def expired(cluster, tmp_path):
    """A kubeconfig whose context `old` has a token that the server does not know."""
    config = json.loads(cluster.kubeconfig.read_text())
    config["users"].append({"name": "old", "user": {"token": "expired"}})
    config["contexts"].append({"name": "old", "context": {"cluster": "sandbox", "user": "old"}})
    (tmp_path / "config").write_text(json.dumps(config))
    return ["--kubeconfig", tmp_path / "config"]


def test_an_expired_login_is_said_in_every_format(offline, expired):
    for command in [
        *(["diagnose", "-o", each] for each in ("table", "json", "markdown", "html")),
        *(["repair", "--yes", "-o", each] for each in ("table", "json", "jsonl")),
        ["history"],
    ]:
        result = offline(*command, *expired, "--context=old")
        assert (result.exit_code, result.stdout) == (2, "")
        assert "the login failed" in result.stderr


def test_an_expired_login_is_a_fleets_error(offline, expired):
    fleet = offline.json("diagnose", *expired, "--all-contexts")
    (old,) = (each for each in fleet["clusters"] if each["context"] == "old")
    assert (fleet["exit"], old["state"]) == (2, "error")
    assert "the login failed" in old["error"]


@pytest.mark.parametrize("command", [["diagnose"], ["repair", "--yes"]], ids=" ".join)
def test_a_login_that_expires_on_the_way_is_said(opmedic, monkeypatch, command):
    send = Connection.send

    def refuse_pods(self, method, path, *rest):
        return Response(401, {}, b"{}") if "/pods" in path else send(self, method, path, *rest)

    monkeypatch.setattr(Connection, "send", refuse_pods)
    result = opmedic(*command)
    assert (result.exit_code, "No findings" in result.words) == (2, False)
    assert "the login failed" in result.stderr


def test_a_sweep_that_may_not_read_deployments_is_not_complete(cluster, account):
    cluster.load(*healthy_namespace("db"))
    kinds = ["pods", "configmaps", "nodes", "namespaces", "subscriptions", "catalogsources"]
    kinds += ["jobs", "installplans", "clusterserviceversions"]
    limited = account([may("get list", *kinds), may("*", "leases", "events")])
    result = limited("repair", "--yes", "--resume", "-o", "jsonl")
    *lines, last = map(json.loads, result.stdout.splitlines())
    assert ("Deployments", "forbidden") in [(each.get("what"), each.get("cause")) for each in lines]
    assert (last["complete"], result.exit_code) == (False, 0)
