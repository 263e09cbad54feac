"""The operators' states in a diagnosis, and narrowing it to some of them."""

import json
from collections import Counter
from datetime import UTC, datetime

import pytest

from functions.sandbox import objects
from tests.cli.support import (
    dead_catalog,
    healthy_namespace,
    healthy_operator,
    may,
    operator_group,
)
from tests.support.dumps import as_list, save

# What the first release asked an account to be allowed.
FIRST_KINDS = (
    *("pods", "configmaps", "jobs", "nodes", "namespaces"),
    *("subscriptions", "installplans", "clusterserviceversions", "catalogsources"),
)


def states(report):
    return {each["name"]: each["state"] for each in report["operators"]}


def wedged(name):
    subscription, *_ = healthy_operator(name)
    return subscription


def blocked_by_a_catalog_elsewhere():
    since = {"lastTransitionTime": objects.LONG_AGO}
    message = "error using catalogsource olm/catalog: failed to list bundles: connection refused"
    conditions = [
        objects.condition("CatalogSourcesUnhealthy", "False", **since),
        objects.condition("ResolutionFailed", reason="ErrorPreventedResolution", message=message),
    ]
    status = {"conditions": conditions, "lastUpdated": objects.LONG_AGO}
    subscription = objects.subscription(
        "web", "team", spec={"sourceNamespace": "olm"}, status=status
    )
    source, pod = dead_catalog(namespace="olm")
    source["status"] = {"connectionState": {"lastObservedState": "TRANSIENT_FAILURE"}}
    return [objects.node(), operator_group("team"), source, pod, subscription]


def test_a_cluster_of_proved_operators_is_healthy_and_says_which_and_when(cluster, opmedic):
    cluster.load(*healthy_namespace("db", "web"))
    report = opmedic.json("diagnose")
    assert (states(report), report["healthy"]) == ({"db": "healthy", "web": "healthy"}, True)
    assert {"kind": "Subscription", "package": "db", "version": "1.0.0"}.items() <= report[
        "operators"
    ][0].items()
    assert (report["cluster"], report["unchecked"]) == ("sandbox", [])
    assert abs(datetime.now(UTC) - datetime.fromisoformat(report["time"])).seconds < 600
    for output in ("table", "markdown", "html"):
        words = opmedic("diagnose", "-o", output, OPMEDIC_CLUSTER_NAME="prod-east").words
        assert all(each in words for each in ("prod-east", report["version"], "Healthy: checked 2"))


def test_a_name_narrows_it_and_one_that_does_not_exist_is_an_error(cluster, opmedic):
    copy = objects.csv(namespace="team", metadata={"labels": {"olm.copiedFrom": "operators"}})
    cluster.load(*healthy_namespace("db"), wedged("queue"), copy)
    assert list(states(opmedic.json("diagnose"))) == ["queue", "db"]
    narrowed = opmedic.json("diagnose", "sub/queue")
    assert (states(narrowed), narrowed["exit"]) == ({"queue": "stuck"}, 1)
    assert list(states(opmedic.json("diagnose", "csv/db.v1.0.0"))) == ["db"]
    assert opmedic("diagnose", "sub/queue").output.rstrip().endswith(" subscription/queue")

    no_operator = opmedic("diagnose", "node/worker-1")
    assert (no_operator.exit_code, "Healthy" in no_operator.output) == (0, False)
    for flags, cause in [
        (["subscription/queu"], "no Subscription queu; did you mean queue?"),
        (["subscription/db", "-n", "default"], "no Subscription db in namespace default"),
        (["csv/db.v1.0.0", "-n", "team"], "only a copy"),
        (["worker-1"], "KIND/NAME"),
        (["operators/queu"], "did you mean operators/queue?"),
        (["operators/db", "-n", "default"], "no operator operators/db was found in namespace"),
    ]:
        result = opmedic("diagnose", *flags)
        assert (result.exit_code, result.stdout) == (2, "")
        assert cause in result.words


@pytest.mark.parametrize(
    "flags", [["-n", "team"], ["subscription/web"], ["sub/web", "-n", "team"]], ids=" ".join
)
def test_the_chain_is_followed_into_the_catalogs_namespace(cluster, opmedic, flags):
    cluster.load(*blocked_by_a_catalog_elsewhere(), *dead_catalog("unrelated", "other"))
    report = opmedic.json("diagnose", *flags)
    assert [(each["rule"], each["namespace"]) for each in report["findings"]] == [
        ("dead-catalog-pod", "olm")
    ]
    assert states(report) == {"web": "stuck"}


def test_the_first_releases_rights_make_an_operator_unknown_and_no_run_fail(cluster, account):
    cluster.load(*healthy_namespace("db"))
    limited = account([may("get list", *FIRST_KINDS), may("*", "leases", "events")])
    report = limited.json("diagnose")
    assert (states(report), report["healthy"], report["exit"]) == ({"db": "unknown"}, False, 0)
    assert {each["cause"] for each in report["unchecked"]} == {"forbidden"}
    repair = limited.json("repair", "--yes")
    assert (repair["unchecked"], repair["exit"]) == ([], 0)


def test_rights_in_one_namespace_do_not_fail_on_a_catalog_elsewhere(cluster, account):
    cluster.load(operator_group(), *healthy_operator(catalog_namespace="olm"))
    limited = account([may("get list", *FIRST_KINDS)], objects.NAMESPACE)
    report = limited.json("diagnose", "-n", objects.NAMESPACE)
    assert (report["findings"], report["healthy"], report["exit"]) == ([], False, 0)


@pytest.mark.parametrize("kinds", [["*"], FIRST_KINDS], ids=["all rights", "first rights"])
def test_more_healthy_operators_take_no_more_requests(cluster, account, kinds):
    def requests():
        before = len(cluster.requests())
        assert limited("diagnose").exit_code == 0
        asked = cluster.requests()[before:]  # a slow first answer also draws some for /version
        return Counter((each.verb, each.resource) for each in asked if each.resource)

    cluster.load(*healthy_namespace(*(f"first-{number}" for number in range(21))))
    limited = account([may("get list", *kinds)])
    few = requests()
    cluster.load(*(obj for number in range(5) for obj in healthy_operator(f"more-{number}")))
    assert requests() == few


def test_a_dump_is_judged_as_of_its_own_time_or_the_one_given(offline, tmp_path):
    created = {"creationTimestamp": objects.LONG_AGO}
    state = [*healthy_namespace("db"), objects.subscription("new", metadata=created)]
    state = [objects.merge(obj, {"metadata": created}) for obj in state]
    file = save(tmp_path / "state.json", json.dumps(as_list(state)))
    young = offline.json("diagnose", "-f", file, "--at", "2024-03-01T10:00:10+01:00")
    assert (young["time"], states(young)["new"]) == ("2024-03-01T09:00:10Z", "progressing")
    old = offline.json("diagnose", "-f", file, "--at", " 2024-03-02 09:00:00 UTC")
    assert (old["time"], old["cluster"]) == ("2024-03-02T09:00:00Z", str(file))
    assert states(old)["new"] in ("stuck", "unknown")

    alone = save(tmp_path / "alone.json", json.dumps(state[-1]))
    assert offline.json("diagnose", "-f", alone)["time"] == objects.LONG_AGO


@pytest.mark.parametrize(
    "flags",
    [
        ["--at", "2024-03-01T09:00:00Z"],
        ["-f", "-", "--at", "yesterday"],
        ["-f", "-", "--at", "0001-01-01T00:00:00+10:00"],
        ["-f", "-", "--all-contexts"],
        ["-f", "-", "--installed-settings"],
        ["--context", "a", "--all-contexts"],
        ["--context", "a", "--context", ""],
    ],
    ids=" ".join,
)
def test_flags_that_do_not_go_together_are_refused(offline, flags):
    result = offline("diagnose", *flags)
    assert (result.exit_code, result.stdout) == (2, "")
    assert "Usage:" in result.stderr
