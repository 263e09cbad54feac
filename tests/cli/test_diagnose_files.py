import json
import re

import pytest

from functions.sandbox import objects
from tests.cli.support import Terminal, dead_catalog, identities, lock_of_a_vanished_pod
from tests.support.cases import CASES, EXPECTED, case_objects
from tests.support.dumps import as_list, as_yaml, save, save_tree, typed_list
from tests.support.table import KINDS

EVERY_KIND = [objects.node(), *(typed_list(k.name, [], k.api_version) for k in KINDS.values())]


@pytest.fixture
def file_of(tmp_path):
    return lambda *state: save(tmp_path / "state.json", json.dumps(as_list(state)))


@pytest.mark.parametrize("case", EXPECTED)
def test_each_case_gives_its_findings_within_80_columns(offline, case):
    report = offline.json("diagnose", "-f", CASES / case)
    assert identities(report["findings"]) == identities(EXPECTED[case])
    assert report["exit"] == (1 if EXPECTED[case] else 0)
    table = offline("diagnose", "-f", CASES / case).stdout
    assert "\x1b" not in table
    too_long = [line for line in table.splitlines() if len(line) > 80]
    assert all(line.lstrip().startswith("/api") for line in too_long)


def test_the_json_has_the_documented_fields(offline, file_of):
    report = offline.json("diagnose", "-f", file_of(*dead_catalog()))
    assert list(report) == [
        *("findings", "checked", "unchecked", "files", "operators", "healthy", "notes"),
        *("cluster", "time", "version", "exit"),
    ]
    assert list(report["findings"][0]) == [
        *("rule", "code", "kind", "namespace", "name", "problem", "evidence", "remedy", "blocks"),
        *("chain", "affects", "fix"),
        *("unconfirmed", "silenced", "may_pass", "would_repair", "reason", "command", "caveat"),
        "held_by_installed",
    ]
    assert report["checked"]["Pod"] == 1
    assert {"what": "Nodes", "cause": "not-in-input", "reason": "the input has none"} in report[
        "unchecked"
    ]


def test_a_kind_that_the_input_lacks_is_named_and_not_called_healthy(offline):
    result = offline("diagnose", "-f", CASES / "healthy-lock.json")
    assert result.exit_code == 0
    assert re.search("Not checked: .*Subscriptions", result.words)
    assert "Healthy" not in result.output


def test_a_namespace_whose_pods_were_not_collected_is_not_called_healthy(offline, file_of):
    assert offline.json("diagnose", "-f", file_of(*EVERY_KIND))["unchecked"] == []
    result = offline("diagnose", "-f", file_of(*EVERY_KIND, objects.catalog_source("a", "team")))
    assert result.exit_code == 0
    assert "Not checked: Pods of team, ConfigMaps of team" in result.words
    assert "Healthy" not in result.output


@pytest.mark.parametrize(
    ("others", "unconfirmed"),
    [
        ([], []),
        ([objects.node()], [True]),
        ([objects.pod("other", "elsewhere")], [True]),
        ([objects.pod("other")], [True]),
        ([objects.pod("other"), objects.node()], [False]),
    ],
    ids=["one kind", "no pods", "pods of another namespace", "two by name", "a saved state"],
)
def test_an_absence_counts_only_where_the_kind_was_collected(offline, file_of, others, unconfirmed):
    findings = offline.json("diagnose", "-f", file_of(lock_of_a_vanished_pod(), *others))[
        "findings"
    ]
    assert [each["unconfirmed"] for each in findings] == unconfirmed
    for finding in findings:
        assert ("delete" in json.dumps(finding).lower()) != finding["unconfirmed"]
        assert finding["command"].startswith("kubectl get") == finding["unconfirmed"]
        assert finding["problem"].startswith("This may be") == finding["unconfirmed"]
        assert finding["evidence"].startswith("if nothing is missing") == finding["unconfirmed"]


@pytest.mark.parametrize("case", [name for name in EXPECTED if name.startswith("healthy")])
def test_one_kind_of_a_healthy_case_shows_no_fault(offline, file_of, case):
    state = case_objects(case)
    for kind in {obj["kind"] for obj in state}:
        file = file_of(*(obj for obj in state if obj["kind"] == kind))
        assert offline("diagnose", "-f", file).exit_code == 0


@pytest.mark.parametrize(
    ("case", "env", "verdict", "reason"),
    [
        ("catalog-pod-evicted", {}, "now", ""),
        ("lock-holder-gone", {}, "after-grace", "120 s"),
        ("lock-holder-gone", {"OPMEDIC_GRACE_SECONDS": "0"}, "now", ""),
        ("lock-holder-unreachable", {}, "no", "no safe repair"),
        ("subscription-orphan-csv", {}, "no", "orphan-csv=repair"),
        ("catalog-pod-evicted", {"OPMEDIC_EXCLUDE_NAMESPACES": "po*"}, "no", "excluded"),
        ("catalog-pod-evicted", {"OPMEDIC_DRY_RUN": "true"}, "no", "OPMEDIC_DRY_RUN"),
    ],
)
def test_it_says_whether_opmedic_would_repair(offline, case, env, verdict, reason):
    (finding,) = offline.json("diagnose", "-f", CASES / f"{case}.json", **env)["findings"]
    assert finding["would_repair"] == verdict
    assert reason in finding["reason"]
    assert finding["may_pass"] == (case in ("lock-holder-gone", "subscription-orphan-csv"))


def test_a_failure_to_resolve_is_not_called_healthy_even_with_its_rules_off(offline, file_of):
    whole = [*EVERY_KIND, objects.pod(), objects.lock(objects.pod())]
    failing = objects.subscription(status={"conditions": [objects.condition("ResolutionFailed")]})
    for rules, state in {"": "stuck", "unresolvable-subscription=off": "unknown"}.items():
        report = offline.json("diagnose", "-f", file_of(*whole, failing), OPMEDIC_RULES=rules)
        assert ([each["state"] for each in report["operators"]], report["healthy"]) == (
            [state],
            False,
        )


@pytest.mark.parametrize("case", ["subscription-orphan-csv", "subscription-csv-deleted"])
def test_a_broken_file_may_hold_the_csv_that_seems_gone(offline, tmp_path, case):
    (tmp_path / "case.json").write_bytes((CASES / f"{case}.json").read_bytes())
    (tmp_path / "broken.yaml").write_text("apiVersion: v1\nkind: List\nitems: [")
    (finding,) = offline.json("diagnose", "-f", tmp_path)["findings"]
    assert finding["unconfirmed"]
    assert (finding["command"] or "kubectl get").startswith("kubectl get")


def test_a_rule_that_is_off_is_named(offline):
    file = CASES / "catalog-pod-evicted.json"
    result = offline("diagnose", "-f", file, OPMEDIC_RULES="dead-catalog-pod=off")
    assert result.exit_code == 0
    assert "Not checked: dead-catalog-pod" in result.words


def test_several_inputs_make_one_state_and_a_namespace_narrows_it(offline, tmp_path):
    source, pod = dead_catalog()
    save(tmp_path / "dump/pods.yaml", typed_list("Pod", [pod, dead_catalog("b", "other")[1]]))
    save(tmp_path / "dump/notes.md", "# Notes")
    save(tmp_path / "dump/logs/operators/catalog-1/server.log", "serving")
    inputs = ["diagnose", "-f", tmp_path / "dump", "-f", "-"]
    piped = as_yaml(as_list([source, pod]))
    report = offline.json(*inputs, stdin=piped)
    assert [each["name"] for each in report["findings"]] == ["catalog-1", "b-1"]
    assert report["files"] == {"read": 3, "skipped": 1}
    narrowed = offline.json(*inputs, "-n", "other", stdin=piped)
    assert [each["name"] for each in narrowed["findings"]] == ["b-1"]
    assert offline(*inputs, "-n", "misspelt", stdin=piped).exit_code == 2


def test_a_broken_file_in_a_folder_is_named_and_is_an_error(offline, tmp_path):
    save(tmp_path / "node.yaml", objects.node())
    save(tmp_path / "pods.yaml", "apiVersion: v1\nkind: Pod\n\tspec: {}\n")
    result = offline("diagnose", "-f", tmp_path)
    assert result.exit_code == 2
    assert "pods.yaml,line3" in result.words.replace(" ", "")


def test_describe_text_is_told_what_to_run(offline):
    result = offline("diagnose", "-f", "-", stdin="Name:         db\nNamespace:    operators\n")
    assert (result.exit_code, result.stdout) == (2, "")
    assert "kubectl get" in result.stderr


@pytest.mark.parametrize(
    "flags",
    [["-n", "a", "-A"], ["-n", "a/b"], ["-n", ""], ["--context", "prod"], ["-f", ""]],
    ids=" ".join,
)
def test_flags_that_make_no_sense_are_refused(offline, flags):
    result = offline("diagnose", "-f", CASES / "catalog-pod-evicted.json", *flags)
    assert (result.exit_code, result.stdout) == (2, "")


def test_control_characters_and_markup_stay_text(offline, file_of):
    message = "[red]x[/bold] \x1b[2J\x9b\u202e\ud800\nHealthy: forged"
    result = offline("diagnose", "-f", file_of(*dead_catalog(status={"message": message})))
    assert r"[red]x[/bold] \x1b[2J\x9b\u202e\ud800\nHealthy: forged" in result.words


@pytest.mark.parametrize("name", ["a b; touch x", "../../secrets/a", "--all", "a\nb", "$(id)"])
def test_a_name_that_no_cluster_allows_gets_no_command(offline, file_of, name):
    file = file_of(*dead_catalog(metadata={"name": name}))
    (finding,) = offline.json("diagnose", "-f", file)["findings"]
    assert (finding["name"], finding["command"]) == (name, None)


@pytest.mark.parametrize("no_color", ["", "1"])
def test_a_terminal_gets_progress_and_color_unless_refused(no_color):
    with Terminal("diagnose", "-f", CASES / "lock-holder-gone.json", NO_COLOR=no_color) as terminal:
        assert terminal.finish() == 1
    assert "Checked" in terminal.screen.partition("stale-leader-lock")[0]
    assert bool(re.search(r"\x1b\[3\dm", terminal.screen)) == (not no_color)


@pytest.mark.parametrize("command", ["diagnose", "repair"])
def test_the_help_has_examples(offline, command):
    assert f"Examples: opmedic {command}" in offline(command, "--help").words


def test_a_webhook_is_not_called_orphaned_by_input_without_services(offline, tmp_path):
    service = {"service": {"name": "db", "namespace": "db"}}
    webhook = objects.build(
        "admissionregistration.k8s.io/v1",
        "ValidatingWebhookConfiguration",
        "db",
        None,
        webhooks=[{"name": "db.example.com", "failurePolicy": "Fail", "clientConfig": service}],
    )
    insights = {
        "config/node/worker-1.json": objects.node(),
        "config/validatingwebhookconfigurations/db.json": webhook,
    }
    report = offline.json("diagnose", "-f", save_tree(tmp_path / "insights", insights))
    assert report["findings"] == []
    assert "Services" in [each["what"] for each in report["unchecked"]]
