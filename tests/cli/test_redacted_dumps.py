"""A dump from which data or statuses were stripped proves neither a fault nor health."""

import json

import pytest

from functions.sandbox import objects as o
from tests.cli.support import dead_catalog
from tests.support.cases import CASES, EXPECTED, case_objects
from tests.support.dumps import as_list, save, typed_list
from tests.support.table import KINDS

EVERY_KIND = [o.node(), *(typed_list(k.name, [], k.api_version) for k in KINDS.values())]
DEAD, LIVE = o.replica("dead", phase="Succeeded"), o.pod("live")
SUBSCRIPTION = o.subscription(status={"state": "AtLatestKnown"})
STATUS_WRITTEN = {"managedFields": [{"manager": "catalog", "subresource": "status"}]}


def config_map(name="settings", **overrides):
    return o.build("v1", "ConfigMap", name, o.NAMESPACE, **overrides)


def managing(fields):
    return {"managedFields": [{"manager": "a", "fieldsV1": fields}]}


def without_status(obj):
    return {key: value for key, value in obj.items() if key != "status"}


WITH_DATA = config_map("other", data={"a": "b"})
APPLIED = {"kubectl.kubernetes.io/last-applied-configuration": '{"data": {"a": "b"}}'}
SIGNS_OF_STRIPPED_DATA = {
    "an empty root CA": config_map("kube-root-ca.crt"),
    "a blanked field": config_map() | {"data": {}},
    "a null field": config_map() | {"binaryData": None},
    "managedFields": config_map(metadata=managing({"f:data": {".": {}, "f:a": {}}})),
    "the last apply": config_map(metadata={"annotations": APPLIED}),
}
WITHOUT_STATUS = {
    "pod": without_status(o.pod("other")),
    "pod with a blanked one": o.pod("other") | {"status": {}},
    "node": without_status(o.node("other")),
    "subscription": o.subscription("other"),
    "plan": without_status(o.install_plan(SUBSCRIPTION)),
    "job": o.build("batch/v1", "Job", "a", o.NAMESPACE),
}


@pytest.fixture
def file_of(tmp_path):
    return lambda *state: save(tmp_path / "state.json", json.dumps(as_list(state)))


@pytest.fixture
def confirmed(offline, file_of):
    """For each finding's rule, whether it is confirmed. Only then may it say to delete."""

    def diagnose(*state):
        findings = offline.json("diagnose", "-f", file_of(*state))["findings"]
        for finding in findings:
            if finding["unconfirmed"]:
                assert (finding["command"], finding["would_repair"]) == (None, "unknown")
                assert "delete" not in finding["remedy"].lower()
        return {each["rule"]: not each["unconfirmed"] for each in findings}

    return diagnose


@pytest.fixture
def is_checked_whole(offline, file_of):
    def diagnose(*others):
        state = [*EVERY_KIND, LIVE, o.lock(LIVE), *others]
        result = offline("diagnose", "-f", file_of(*state))
        assert result.exit_code == 0
        assert ("Not checked" in result.output) == ("stripped" in result.output)
        return "Not checked" not in result.output

    return diagnose


@pytest.mark.parametrize("sign", SIGNS_OF_STRIPPED_DATA.values(), ids=SIGNS_OF_STRIPPED_DATA)
def test_stripped_data_proves_no_lock_and_no_health(confirmed, is_checked_whole, sign):
    found = confirmed(DEAD, o.lock(DEAD), WITH_DATA, sign, *dead_catalog())
    assert found == {"stale-leader-lock": False, "dead-catalog-pod": True}
    assert not is_checked_whole(WITH_DATA, sign)


def test_a_config_map_that_is_really_empty_is_no_sign(confirmed, is_checked_whole):
    emptied = config_map(metadata=managing({"f:data": {".": {}}}))
    assert confirmed(DEAD, o.lock(DEAD, "any"), WITH_DATA, emptied) == {"stale-leader-lock": True}
    assert is_checked_whole(WITH_DATA, emptied)


def test_where_nothing_has_data_only_the_name_shows_a_lock(confirmed, is_checked_whole):
    assert confirmed(DEAD, o.lock(DEAD, "driver-conf")) == {"stale-leader-lock": False}
    assert confirmed(DEAD, o.lock(DEAD), config_map()) == {"stale-leader-lock": True}
    assert not is_checked_whole(config_map())
    assert is_checked_whole(o.unpack_config_map(o.catalog_source()))


@pytest.mark.parametrize("obj", WITHOUT_STATUS.values(), ids=WITHOUT_STATUS)
def test_an_object_without_status_is_not_called_healthy(is_checked_whole, obj):
    assert not is_checked_whole(obj)


def test_a_node_without_status_does_not_prove_a_pod_stuck(confirmed):
    source = o.catalog_source()
    pod = o.catalog_pod(source, metadata={"deletionTimestamp": o.LONG_AGO})
    assert confirmed(source, pod, o.node(ready=False)) == {"stuck-catalog-pod": True}
    assert confirmed(source, pod, without_status(o.node())) == {"stuck-catalog-pod": False}


def test_a_pod_without_status_leaves_every_finding_unconfirmed(confirmed):
    assert confirmed(o.lock(DEAD), without_status(LIVE)) == {"stale-leader-lock": False}


def test_a_plan_that_once_had_a_status_does_not_prove_a_wedge(confirmed):
    state = case_objects("subscription-plan-without-status.json")
    stripped = [
        o.merge(obj, {"metadata": STATUS_WRITTEN}) if obj["kind"] == "InstallPlan" else obj
        for obj in state
    ]
    assert confirmed(*stripped) == {"wedged-subscription": False}


@pytest.mark.parametrize("case", [name for name in EXPECTED if name.startswith("lock")])
def test_a_real_lock_is_confirmed(offline, case):
    (finding,) = offline.json("diagnose", "-f", CASES / case)["findings"]
    assert not finding["unconfirmed"]
