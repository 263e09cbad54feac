import json

import pytest
from click.shell_completion import ShellComplete

from functions.cli.main import main


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("diagnose -f du", ["file:du"]),
        ("history --kubeconfig ", ["file:"]),
        ("diagnose --kubeconfig config --context pr", ["plain:prod-a", "plain:prod-b"]),
        ("fix --kubeconfig config --context l", ["plain:lab"]),
        ("fix --kubeconfig missing --context ", []),
        ("repair --rule dead-c", ["plain:dead-catalog-pod"]),
    ],
)
def test_tab_offers_files_contexts_and_rules(tmp_path, monkeypatch, line, offered):
    monkeypatch.chdir(tmp_path)
    names = ["prod-a", "prod-b", "prod;id", "lab"]
    config = {"contexts": [{"name": name, "context": {}} for name in names]}
    (tmp_path / "config").write_text(json.dumps(config))
    *before, typed = line.split(" ")
    found = ShellComplete(main, {}, "opmedic", "").get_completions(before, typed)
    assert [f"{each.type}:{each.value}" for each in found] == offered
