"""Secrets planted in what programs write, and looked for in all that opmedic puts out."""

import json
import tarfile
from datetime import datetime

from functions.sandbox import objects
from functions.sandbox.events import ping
from functions.sandbox.operator import deployment_status, installed_operator
from functions.sandbox.waiting import wait_until
from tests.cli.support import healthy_namespace
from tests.support.cases import FIXTURES, case_objects
from tests.support.table import ALL_RULES, KINDS
from tests.support.views import in_memory

OUTAGES = FIXTURES / "outages"
KNOWN, SHAPELESS = "hunter2", "swordfish"
PLANTED = f" pg://me:p@{KNOWN}@db --db-password {KNOWN} DB_PASS={KNOWN} and then {SHAPELESS}"


def planted(state):
    def plant(fields):
        if "exitCode" in fields or isinstance(fields.get("message"), str):
            fields["message"] = fields.get("message", "") + PLANTED
        if isinstance(fields.get("image"), str):
            fields["image"] = f"me:{KNOWN}@{fields['image']}"
        return fields

    return json.loads(json.dumps(state), object_hook=plant)


def outage(name):
    return json.loads((OUTAGES / name).read_bytes())["items"]


def operator_that_is_down(name, waits_for, event_reason, event_message):
    (container,) = objects.pod_status()["containerStatuses"]
    container |= {"ready": False, "state": {"waiting": {"reason": waits_for, "message": ""}}}
    if waits_for == "CrashLoopBackOff":
        container |= {"restartCount": 9, "lastState": {"terminated": {"exitCode": 1}}}
    unready = objects.condition("Ready", "False", lastTransitionTime=objects.LONG_AGO)
    operator = installed_operator(
        name,
        deployment={"status": deployment_status(available=0)},
        pod={"status": {"conditions": [unready], "containerStatuses": [container]}},
    )
    about = {"kind": "Pod", "name": f"{name}-1-a", "namespace": objects.NAMESPACE}
    event = {"involvedObject": about, "reason": event_reason, "message": event_message}
    return [*operator, objects.build("v1", "Event", name, objects.NAMESPACE, **event)]


def test_no_rule_puts_a_programs_words_where_they_are_sent_or_stored():
    quoting = 0
    for name, case in json.loads((OUTAGES / "index.json").read_bytes()).items():
        state = [each for each in planted(outage(name)) if each["kind"] in KINDS]
        for finding in in_memory(state, ALL_RULES, datetime.fromisoformat(case["at"])):
            shown = str(finding.quoted().summary())
            assert SHAPELESS not in str([finding.summary(), finding.commands]), name
            assert KNOWN not in shown, name
            quoting += SHAPELESS in shown
    assert quoting > 20


def test_nothing_that_opmedic_puts_out_holds_a_secret(cluster, opmedic, function, sink, tmp_path):
    state = [
        *healthy_namespace(),
        *operator_that_is_down("db", "CrashLoopBackOff", "Unhealthy", "Liveness probe failed:"),
        *operator_that_is_down("mq", "ImagePullBackOff", "Failed", "Failed to pull: not found"),
        *case_objects("install-plan-failed.json"),
        *case_objects("catalog-pod-node-shutdown.json"),
    ]
    once = {(o["kind"], o["metadata"].get("namespace"), o["metadata"]["name"]): o for o in state}
    cluster.load(*planted(list(once.values())))

    shown = {
        form: opmedic("diagnose", "-o", form).output
        for form in ("table", "json", "markdown", "html")
    }
    shown["plan"] = opmedic("repair", "--dry-run").output
    opmedic("collect", tmp_path / "dump.tar.gz")
    with tarfile.open(tmp_path / "dump.tar.gz") as archive:
        shown["archive"] = "".join(archive.extractfile(each).read().decode() for each in archive)

    env = {"OPMEDIC_SINK": sink.url, "OPMEDIC_GRACE_SECONDS": "0"}
    kept = {"repair's log": opmedic("repair", "--yes", "-o", "jsonl", "--resume", **env).output}
    explainer = function("explain_operator", **env)
    explainer.post(ping())
    rules = {"failing-operator-pod", "failed-install-plan", "dead-catalog-pod"}
    wait_until(lambda: rules <= {each.get("rule") for each in sink.events}, "the announcements")
    kept["sink"], kept["function's log"] = json.dumps(sink.events), explainer.log
    kept["Leases"] = cluster.kubectl("get", "leases", "-A", "-o", "json").stdout
    events = json.loads(cluster.kubectl("get", "events", "-A", "-o", "json").stdout)["items"]
    kept["Events"] = str([each for each in events if "opmedic" in each["metadata"]["name"]])

    assert [place for place, text in (shown | kept).items() if KNOWN in text] == []
    assert [place for place, text in kept.items() if SHAPELESS in text] == []
    assert [place for place, text in shown.items() if SHAPELESS not in text] == []
    assert [place for place, text in kept.items() if not any(r in text for r in rules)] == []
    findings = json.loads(shown["json"])["findings"]
    assert [each["rule"] for each in findings].count("failing-operator-pod") == 2
