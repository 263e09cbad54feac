"""The files that are written from the declarations and the chart, by their paths."""

import re
import subprocess
import textwrap
from collections import defaultdict
from pathlib import Path

import yaml

from functions.sandbox.binaries import helm_program
from manifests.declarations import declarations

ROOT = Path(__file__).parents[1]
CHART = ROOT / "charts" / "opmedic"
KNATIVE = ROOT / "knative"
_LONGEST_CELL = 180
HEADER = "# Written by `make manifests`. Do not edit.\n"


def chart_data() -> dict[Path, str]:
    text = yaml.safe_dump(declarations(), default_flow_style=None, sort_keys=False, width=100)
    return {CHART / "files" / "declarations.yaml": HEADER + text}


def kustomize_files() -> dict[Path, str]:
    """Each object names its file in a comment, which the template `opmedic.next` writes."""
    values = Path(__file__).with_name("kustomize-values.yaml")
    command = [f"{helm_program()}", "template", f"{CHART}", "-n=opmedic", f"--values={values}"]
    rendered = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    documents: dict[Path, list[str]] = defaultdict(list)
    for document in rendered.split("---\n# Source: ")[1:]:
        _, file, text = re.split(r"^# File: (.+)\n", document, flags=re.MULTILINE)
        documents[KNATIVE / file].append(text.strip() + "\n")
    documents.setdefault(KNATIVE / "components/with-olm-v1/objects.yaml", [])
    files = {path: HEADER + "---\n".join(texts) for path, texts in documents.items()}
    files[KNATIVE / "components/without-olm/cronjob-functions.yaml"] = (
        HEADER + _functions_without_olm()
    )

    # The rest of this file is the user's to edit.
    index = KNATIVE / "base" / "kustomization.yaml"
    names = sorted(path.name for path in files if path.parent == index.parent)
    names.sort(key=lambda name: name != "namespace.yaml")
    resources = "resources:\n" + "".join(f"  - {name}\n" for name in names)
    return files | {index: re.sub(r"resources:\n(  - .*\n)+", resources, index.read_text())}


def _functions_without_olm() -> str:
    functions = [each for each in declarations()["functions"] if not each["olm"]]
    path = "/spec/jobTemplate/spec/template/spec/containers/0/args/-"
    arguments = (f"--function={each['target']}" for each in functions)
    return yaml.safe_dump([{"op": "add", "path": path, "value": each} for each in arguments])


def permissions_page() -> dict[Path, str]:
    rows = ""
    for function in declarations()["functions"]:
        resources: dict[str, list[str]] = defaultdict(list)
        for rule in function["rights"]:
            only = "".join(f" (only {name})" for name in rule.get("resourceNames", []))
            resources[", ".join(rule["verbs"])].append(rule["resources"][0] + only)
        account = f"`{function['name']}`"
        for verbs, its in resources.items():
            for line in textwrap.wrap(", ".join(its), _LONGEST_CELL):
                rows += f"| {account} | {verbs} | {line.rstrip(',')} |\n"
                account = ""
    page = ROOT / "docs" / "reference.md"
    return {page: re.sub(r"(cluster-wide \|\n.*\n)(\|.*\n)*", rf"\1{rows}", page.read_text())}


def left_over(files: dict[Path, str]) -> list[Path]:
    """Those that were written once, and that the chart no longer gives."""
    others = (path for path in KNATIVE.rglob("*.yaml") if path not in files)
    return [path for path in others if path.read_text().startswith(HEADER)]
