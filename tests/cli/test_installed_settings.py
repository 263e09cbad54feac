import pytest

from functions.sandbox import objects
from functions.sandbox.run_process import RunProcess
from functions.sandbox.waiting import wait_until
from tests.cli.support import Terminal, dead_catalog, lock_of_a_vanished_pod, may
from tests.support import faults

HOME = "opmedic"


def settings(name, **data):
    return objects.build("v1", "ConfigMap", name, HOME, data=data)


def pod_template(settings_name, **container):
    container = {"envFrom": [{"configMapRef": {"name": settings_name}}], **container}
    spec = {
        "containers": [{"name": "opmedic", "image": "example.invalid/opmedic", **container}],
        "volumes": [{"name": "placement", "configMap": {"name": "opmedic-placement-1"}}],
    }
    return {"metadata": {"labels": {"app": "opmedic"}}, "spec": spec}


def deployment(settings_name, name="opmedic", labels=None, **container):
    spec = {
        "selector": {"matchLabels": {"app": "opmedic"}},
        "template": pod_template(settings_name, **container),
    }
    metadata = {"labels": labels or {}}
    return objects.build("apps/v1", "Deployment", name, HOME, spec=spec, metadata=metadata)


def cron_job(settings_name):
    template = objects.merge(pod_template(settings_name), {"spec": {"restartPolicy": "Never"}})
    spec = {
        "schedule": "0 0 1 1 *",
        "suspend": True,
        "jobTemplate": {"spec": {"template": template}},
    }
    return objects.build("batch/v1", "CronJob", "repair", HOME, spec=spec)


def outcomes(report):
    return [each["outcome"] for each in report["findings"]]


@pytest.mark.parametrize(
    ("data", "reason", "outcome"),
    [
        ({"OPMEDIC_DRY_RUN": "true"}, "OPMEDIC_DRY_RUN is true", "dry-run"),
        ({"OPMEDIC_EXCLUDE_NAMESPACES": "oper*"}, "operators is excluded", "ignored"),
        ({"OPMEDIC_RULES": "dead-catalog-pod=report"}, "only reports", "reported"),
        ({"OPMEDIC_RULES": "dead-catalog-pod=off"}, "only reports", "reported"),
    ],
)
def test_they_hold_a_repair_unless_they_are_overridden(cluster, opmedic, data, reason, outcome):
    installed = [settings("opmedic-settings-1", **data), deployment("opmedic-settings-1")]
    cluster.load(*dead_catalog(), *installed)
    report = opmedic.json("repair", "--yes", OPMEDIC_RULES="dead-catalog-pod=repair")
    assert (outcomes(report), report["exit"], cluster.writes()) == ([outcome], 0, [])
    (note,) = report["notes"]
    assert all(each in note for each in ("in namespace opmedic", reason, "--override-installed"))
    assert "repaired" not in outcomes(opmedic.json("repair", "--yes", "--installed-settings"))
    assert outcomes(opmedic.json("repair", "--yes", "--override-installed")) == ["repaired"]


def test_an_install_elsewhere_holds_repairs_back_and_allows_none(cluster, opmedic):
    data = {"OPMEDIC_EXCLUDE_NAMESPACES": "frozen", "OPMEDIC_RULES": "dead-catalog-pod=repair"}
    installed = [settings("opmedic-settings", **data), cron_job("opmedic-settings")]
    moved = [objects.merge(each, {"metadata": {"namespace": "ops"}}) for each in installed]
    cluster.load(*dead_catalog(namespace="frozen"), *dead_catalog(), *moved)
    careful = opmedic.json("repair", "--yes", OPMEDIC_RULES="dead-catalog-pod=report")
    assert outcomes(careful) == ["ignored", "reported"]
    assert outcomes(opmedic.json("repair", "--yes")) == ["ignored", "repaired"]


def test_a_freeze_that_begins_during_the_question_holds(cluster):
    cluster.load(*dead_catalog())
    with Terminal("repair", "--kubeconfig", cluster.kubeconfig) as terminal:
        terminal.await_question()
        frozen = settings("opmedic-settings", OPMEDIC_DRY_RUN="true")
        cluster.load(frozen, deployment("opmedic-settings"))
        assert terminal.answer("y") == 0
    assert cluster.writes() == []
    assert "--override-installed" in terminal.screen


def test_run_obeys_a_freeze_that_begins_and_ends_while_it_runs(cluster):
    config_map, _ = cluster.load(settings("opmedic-settings"), deployment("opmedic-settings"))
    prelude = "from functions.diagnosis import installed; installed._REREAD_SECONDS = 0"

    def outcome_for(name):
        faults.dead_catalog_pod(cluster, name)
        (first, *_) = wait_until(
            lambda: [each for each in run.outcomes() if each["name"].startswith(name)], name
        )
        return first["outcome"]

    with RunProcess(cluster.kubeconfig, prelude=prelude) as run:
        assert outcome_for("before") == "repaired"
        cluster.patch(config_map, {"data": {"OPMEDIC_DRY_RUN": "true"}})
        assert outcome_for("during") == "dry-run"
        assert "a freeze" in run.log
        cluster.patch(config_map, {"data": {"OPMEDIC_DRY_RUN": "false"}})
        assert outcome_for("after") == "repaired"


def test_a_longer_grace_period_holds(cluster, opmedic):
    installed = settings("opmedic-settings", OPMEDIC_GRACE_SECONDS="900")
    cluster.load(lock_of_a_vanished_pod(), installed, cron_job("opmedic-settings"))
    assert "its grace period (900 s)" in opmedic("repair", "--dry-run").words


def test_settings_that_no_workload_uses_any_more_do_not_count(cluster, opmedic):
    cluster.load(
        *dead_catalog(),
        settings("opmedic-settings-old", OPMEDIC_DRY_RUN="true"),
        deployment("opmedic-settings-old", "revision-1", {"serving.knative.dev/revision": "1"}),
        settings("opmedic-settings-new", OPMEDIC_DRY_RUN="false"),
        cron_job("opmedic-settings-new"),
    )
    assert opmedic.json("repair", "--dry-run")["notes"] == []
    assert outcomes(opmedic.json("repair", "--yes", "--installed-settings")) == ["repaired"]


def test_the_brake_of_any_one_workload_holds_and_so_does_the_users_dry_run(cluster, opmedic):
    cluster.load(*dead_catalog(), settings("opmedic-settings"), cron_job("opmedic-settings"))
    obeying = ["repair", "--yes"]
    assert outcomes(opmedic.json(*obeying, OPMEDIC_DRY_RUN="true")) == ["dry-run"]
    cluster.load(deployment("opmedic-settings", env=[{"name": "OPMEDIC_DRY_RUN", "value": "true"}]))
    assert outcomes(opmedic.json(*obeying)) == ["dry-run"]


def test_a_brake_whose_value_is_kept_elsewhere_is_not_taken_to_be_off(cluster, opmedic):
    elsewhere = {"valueFrom": {"configMapKeyRef": {"name": "freeze", "key": "on"}}}
    workload = deployment("opmedic-settings", env=[{"name": "OPMEDIC_DRY_RUN", **elsewhere}])
    cluster.load(*dead_catalog(), settings("opmedic-settings"), workload)
    report = opmedic.json("repair", "--yes", "--installed-settings")
    assert outcomes(report) == ["dry-run"]
    assert "takes OPMEDIC_DRY_RUN from valueFrom" in report["notes"][0]


def test_the_installed_placement_policy_is_used(cluster, opmedic):
    policy = {"placement.yaml": "nodeSelector: {kubernetes.io/arch: amd64}"}
    cluster.load(
        objects.node(),
        objects.catalog_source(),
        settings("opmedic-settings"),
        settings("opmedic-placement-1", **policy),
        deployment(
            "opmedic-settings",
            env=[{"name": "OPMEDIC_PLACEMENT_FILE", "value": "/etc/opmedic/placement.yaml"}],
            volumeMounts=[{"name": "placement", "mountPath": "/etc/opmedic"}],
        ),
    )
    assert opmedic.json("repair", "--dry-run")["findings"] == []
    (finding,) = opmedic.json("repair", "--dry-run", "--installed-settings")["findings"]
    assert finding["kind"] == "CatalogSource"


def test_settings_that_cannot_be_read_may_hold_a_freeze(cluster, account):
    cluster.load(*dead_catalog("first"))
    kinds = ("pods", "configmaps", "nodes", "namespaces", "subscriptions", "catalogsources")
    limited = account([may("get list delete", *kinds), may("*", "leases", "events")])
    assert outcomes(limited.json("repair", "--yes")) == ["repaired"]  # none is installed

    cluster.load(*dead_catalog(), settings("opmedic-settings"), cron_job("opmedic-settings"))
    asked = limited.json("repair", "--yes", "--installed-settings")
    assert (outcomes(asked), asked["exit"]) == (["dry-run"], 0)
    assert "nothing is repaired" in asked["notes"][-1]
    plain = limited.json("repair", "--yes")
    assert (outcomes(plain), plain["exit"]) == (["dry-run"], 2)
    assert "its settings cannot be read (forbidden" in plain["notes"][0]
    assert limited.json("diagnose")["findings"][0]["would_repair"] == "unknown"
    assert outcomes(limited.json("repair", "--yes", "--override-installed")) == ["repaired"]


def test_settings_that_are_asked_for_and_not_found_may_be_elsewhere(cluster, opmedic):
    cluster.load(*dead_catalog())
    report = opmedic.json("repair", "--yes", "--installed-settings")
    assert outcomes(report) == ["dry-run"]
    assert "No opmedic is installed in namespace opmedic" in report["notes"][0]


def test_a_diagnosis_says_what_they_hold_back(cluster, opmedic):
    installed = settings("opmedic-settings", OPMEDIC_DRY_RUN="true", OPMEDIC_CLUSTER_NAME="east")
    cluster.load(*dead_catalog(), installed, cron_job("opmedic-settings"))
    (held,) = opmedic.json("diagnose")["findings"]
    assert held["would_repair"] == "no"
    assert "OPMEDIC_DRY_RUN is true" in held["held_by_installed"]
    obeying = opmedic.json("diagnose", "--installed-settings")
    assert (obeying["cluster"], obeying["findings"][0]["would_repair"]) == ("east", "no")
