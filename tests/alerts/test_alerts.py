"""Every alert, firing and silent, by `promtool test rules`.

A case changes some series of a healthy install, and names all the alerts that fire at each time.
Series have one value a minute, in promtool's notation.
"""

import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).parents[2]
RULES = ROOT / "charts/opmedic/files/alerts.yaml"
ALERTS = [rule for group in yaml.safe_load(RULES.read_text())["groups"] for rule in group["rules"]]
LOCKS, CATALOGS = "release_leader_lock", "replace_catalog_pod"
CLOCK, RISING, ONE, ZERO = "0+60x200", "0+1x200", "1x200", "0x200"
ONCE = "0x19 1x180"


def labelled(metric, /, **labels):
    return metric + "{" + ",".join(f'{key}="{value}"' for key, value in labels.items()) + "}"


def expected(function):
    return labelled("opmedic_expected_function", function=function)


def swept(function, instance=None):
    metric = "opmedic_last_sweep_timestamp_seconds"
    return labelled(metric, function=function, instance=instance or function)


def requests(function, code=204, trigger="event"):
    return labelled("opmedic_requests_total", function=function, trigger=trigger, code=code)


def findings(outcome, instance=CATALOGS):
    return labelled("opmedic_findings_total", rule="r", outcome=outcome, instance=instance)


def fires(alert, /, **labels):
    where = {"object_namespace": labels["namespace"]} if "namespace" in labels else {}
    return {"alertname": f"Opmedic{alert}", **labels, **where}


POD = {"rule": "r", "kind": "Pod", "namespace": "team-a", "name": "etcd-0"}
SCRAPED_POD = POD | {"namespace": "opmedic", "exported_namespace": "team-a"}
OPEN, UNRECOVERED = "opmedic_open_findings", "opmedic_unrecovered_repairs"
WATCH = labelled("opmedic_watch_up", kind="Pod", selector="s")
STOPPED = fires("SweepStopped", function=CATALOGS)
KNATIVE = {
    **{expected(each): ONE for each in (LOCKS, CATALOGS, "notify")},
    swept(LOCKS): CLOCK,
    swept(CATALOGS): CLOCK,
    requests(LOCKS): RISING,
    requests(CATALOGS, trigger="sweep"): RISING,
    "opmedic_notify_urls": ONE,
    "opmedic_notify_failing_urls": ZERO,
}
STANDALONE = dict.fromkeys([expected("notify"), swept(LOCKS), swept(CATALOGS), requests(LOCKS)]) | {
    swept(LOCKS, "run"): CLOCK,
    swept(CATALOGS, "run"): CLOCK,
    WATCH: ONE,
}
SILENT = {minute: [] for minute in (12, 25, 32, 37, 45)}
SILENT_FOR_HOURS = SILENT | {85: [], 130: []}


@dataclass
class Case:
    name: str
    changes: dict  # None takes a series away
    firing: dict  # by minute


CASES = [
    Case("healthy", {}, SILENT_FOR_HOURS),
    Case("without OLM", dict.fromkeys([expected(CATALOGS), swept(CATALOGS)]), SILENT),
    Case(
        "a function is left out in an upgrade",
        {expected(CATALOGS): "1x20 stale", swept(CATALOGS): "0+60x20 stale"},
        SILENT,
    ),
    Case("a rollout", {swept(CATALOGS): "0+60x20 stale _ 0 0 1500+60x175"}, SILENT),
    Case("never starts", {swept(CATALOGS): None}, {4: [], 12: [STOPPED], 90: [STOPPED]}),
    Case("never ticked", {swept(CATALOGS): ZERO}, {12: [STOPPED]}),
    Case("ticks stop", {swept(CATALOGS): "0+60x20 1200x180"}, {29: [], 32: [STOPPED]}),
    Case("gone", {swept(CATALOGS): "0+60x20 stale"}, {22: [], 32: [STOPPED], 90: [STOPPED]}),
    Case(
        "gone, where nothing says what is expected",
        dict.fromkeys(map(expected, (LOCKS, CATALOGS, "notify")))
        | {swept(CATALOGS): "0+60x20 stale"},
        {22: [], 32: [STOPPED]},
    ),
    Case("nothing is scraped", dict.fromkeys(KNATIVE), {9: [], 11: [fires("Absent")]}),
    Case(
        "sweeps fail",
        {requests(CATALOGS, 403, "sweep"): RISING},
        {14: [], 17: [fires("SweepsFailing", function=CATALOGS)]},
    ),
    Case("one sweep fails", {requests(CATALOGS, 503, "sweep"): ONCE}, SILENT),
    Case("repairs fail", {findings("failed"): RISING}, {17: [fires("RepairsFailing", rule="r")]}),
    Case("one repair fails", {findings("failed"): ONCE}, SILENT),
    Case(
        "a repair is held back",
        {findings("budget-exhausted"): ONCE},
        {19: [], 26: [fires("BudgetExhausted", rule="r", outcome="budget-exhausted")], 35: []},
    ),
    Case(
        "a 500 for every event",
        {requests(LOCKS): "0+9x20 180x180", requests(LOCKS, 500): "_x20 1+9x180"},
        {25: [], 45: [fires("EventsFailing", function=LOCKS)]},
    ),
    Case(
        "a 500 for every rare event",
        {requests(CATALOGS, 500): " ".join(f"{n}x7" for n in range(1, 25))},
        {60: [fires("EventsFailing", function=CATALOGS)]},
    ),
    Case("a few events fail", {requests(LOCKS): "0+9x200", requests(LOCKS, 503): RISING}, SILENT),
    Case("one rare event fails", {requests(CATALOGS, 503): ONCE}, SILENT),
    Case("a probe on the wrong path", {requests(CATALOGS, 405): RISING}, SILENT),
    Case(
        "the sources never send",
        {requests(LOCKS): None},
        {110: [], 125: [fires("EventsStopped", function=LOCKS)]},
    ),
    Case(
        "the sources stop",
        {requests(LOCKS): "0+1x20 20x180"},
        {140: [], 155: [fires("EventsStopped", function=LOCKS)]},
    ),
    Case("a quiet cluster", {requests(LOCKS): "_x90 1x110"}, SILENT_FOR_HOURS),
    Case(
        "no event follows a repair",
        {findings("repaired"): ONCE},
        {25: [], 32: [fires("SourceSilent", function=CATALOGS)]},
    ),
    Case("one follows", {findings("repaired"): ONCE, requests(CATALOGS): "_x20 1x180"}, SILENT),
    Case("standalone, idle", STANDALONE | {findings("repaired", "run"): ONCE}, SILENT_FOR_HOURS),
    Case(
        "standalone, a watch is down",
        STANDALONE | {WATCH: "1x19 0x20 1x160"},
        {25: [], 32: [fires("WatchDown", kind="Pod", selector="s")], 45: []},
    ),
    Case(
        "stuck, across a restart",
        {labelled(OPEN, **POD): "1x20 stale _ 1x20 stale"},
        {9: [], 50: []} | {minute: [fires("OperatorStuck", **POD)] for minute in (11, 22, 25)},
    ),
    Case(
        "stuck, and scraped with a namespace",
        {labelled(OPEN, **SCRAPED_POD, instance=replica): ONE for replica in "ab"},
        {11: [fires("OperatorStuck", **POD)]},
    ),
    Case("stuck for a moment", {labelled(OPEN, **POD): "_x20 1x5 stale"}, SILENT),
    Case(
        "not recovered",
        {labelled(UNRECOVERED, **SCRAPED_POD): "_x20 1x20 stale"},
        {19: [], 21: [fires("RepairNotRecovered", **POD)], 45: []},
    ),
    Case(
        "a URL is down",
        {"opmedic_notify_failing_urls": "0x19 1x20 0x160"},
        {25: [], 32: [fires("NotificationsFailing")], 45: []},
    ),
    Case(
        "the backlog overflows",
        {labelled("opmedic_notify_announcements_total", outcome="lost"): ONCE},
        {19: [], 21: [fires("NotificationsLost")], 55: []},
    ),
    Case("no URL is set", {"opmedic_notify_urls": ZERO}, SILENT),
    Case(
        "notify never starts",
        {"opmedic_notify_urls": None},
        {9: [], 11: [fires("NotifyAbsent", function="notify")]},
    ),
]


def as_promtool_test(case):
    def sample(labels):
        shown = labelled("ALERTS", alertstate="firing", severity="warning", **labels)
        return {"labels": shown, "value": 1}

    series = (KNATIVE | case.changes).items()
    return {
        "name": case.name,
        "interval": "1m",
        "input_series": [{"series": name, "values": values} for name, values in series if values],
        "promql_expr_test": [
            {
                "expr": f'ALERTS{{alertstate="firing"}} # {case.name}',
                "eval_time": f"{minute}m",
                "exp_samples": [sample(labels) for labels in alerts],
            }
            for minute, alerts in case.firing.items()
        ],
    }


@pytest.fixture
def promtool():
    if found := shutil.which("promtool"):
        return found
    stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
    return stop('promtool is not on PATH; on Debian, run: PATH="$(.ci/promtool):$PATH"')


def check(promtool, folder, rules, cases):
    tests = {"rule_files": [str(rules)], "tests": [as_promtool_test(case) for case in cases]}
    (folder / "tests.yaml").write_text(yaml.safe_dump(tests))
    for command in (["check", "rules", rules], ["test", "rules", folder / "tests.yaml"]):
        done = subprocess.run([promtool, *command], capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr


def test_each_case_fires_its_alerts_and_no_other(promtool, tmp_path):
    check(promtool, tmp_path, RULES, CASES)


def test_namesakes_fire_where_openshift_overwrites_the_namespace(promtool, tmp_path):
    rules = [each | {"labels": each["labels"] | {"namespace": "opmedic"}} for each in ALERTS]
    (tmp_path / "rules.yaml").write_text(
        yaml.safe_dump({"groups": [{"name": "enforced", "rules": rules}]})
    )
    teams = ("team-a", "team-b")
    series = {
        labelled(gauge, **SCRAPED_POD | {"exported_namespace": team}): ONE
        for gauge in (OPEN, UNRECOVERED)
        for team in teams
    }
    firing = [
        fires(alert, **POD) | {"namespace": "opmedic", "object_namespace": team}
        for alert in ("OperatorStuck", "RepairNotRecovered")
        for team in teams
    ]
    check(promtool, tmp_path, tmp_path / "rules.yaml", [Case("namesakes", series, {11: firing})])


def test_every_alert_fires_in_some_case_and_is_in_the_manual():
    names = {alert["alert"] for alert in ALERTS}
    fired = [labels for case in CASES for alerts in case.firing.values() for labels in alerts]
    manual = (ROOT / "docs/operating.md").read_text()
    assert {labels["alertname"] for labels in fired} == names
    assert set(re.findall(r"\bOpmedic[A-Z]\w+", manual)) == names
    for labels in fired:
        (alert,) = [each for each in ALERTS if each["alert"] == labels["alertname"]]
        assert set(re.findall(r"\$labels\.(\w+)", str(alert["annotations"]))) <= labels.keys()
