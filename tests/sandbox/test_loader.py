from datetime import UTC, datetime

import pytest

from functions.sandbox import objects
from tests.support.cases import EXPECTED, case_objects


@pytest.mark.parametrize("case", EXPECTED)
def test_a_case_keeps_its_owners_states_and_deletions(cluster, case):
    saved = case_objects(case)
    stored = cluster.load(*saved)

    pairs = list(zip(saved, stored, strict=True))
    new_uids = {old["metadata"]["uid"]: new["metadata"]["uid"] for old, new in pairs}
    for old, new in pairs:
        owners = [owner["uid"] for owner in old["metadata"].get("ownerReferences", [])]
        relinked = [owner["uid"] for owner in new["metadata"].get("ownerReferences", [])]
        assert relinked == [new_uids.get(uid, uid) for uid in owners]
        for field in ("phase", "state", "currentCSV"):
            assert new.get("status", {}).get(field) == old.get("status", {}).get(field)
        if "deletionTimestamp" in old["metadata"]:
            assert datetime.fromisoformat(new["metadata"]["deletionTimestamp"]) < datetime.now(UTC)


def test_the_server_accepts_what_the_builders_make_and_statuses_are_relinked(cluster):
    source, holder, subscription = objects.catalog_source(), objects.pod(), objects.subscription()
    plan, bundle = objects.install_plan(subscription), objects.unpack_config_map(source)
    subscription["status"] = objects.installed_status(plan)

    subscription, plan, *_ = cluster.load(
        *(subscription, plan, objects.csv(), objects.node(), holder, objects.lock(holder)),
        *(objects.catalog_pod(source, phase="Failed"), objects.unpack_job(bundle), bundle, source),
        objects.subscription("other", status=objects.unpack_failed_status()),
    )

    assert subscription["status"]["installPlanRef"]["uid"] == plan["metadata"]["uid"]


def test_a_wipe_leaves_nothing_behind(cluster):
    held = objects.pod(metadata={"finalizers": ["example.invalid/hold"]})
    cluster.load(held, objects.node())
    cluster.patch(cluster.get("Namespace", "opmedic"), {"metadata": {"annotations": {"a": "b"}}})

    cluster.wipe()

    assert cluster.list("Pod") == cluster.list("Node") == []
    assert cluster.find("Namespace", objects.NAMESPACE) is None
    assert "annotations" not in cluster.get("Namespace", "opmedic")["metadata"]
