"""A rule's file cannot be left out, misnamed or untested without a test failing."""

import re
from collections import Counter
from pathlib import Path

import pytest

from functions.registry import RULES

ROOT = Path(__file__).parents[1]
RULE_FILES = sorted(ROOT.glob("functions/*/rules/[!_]*.py"))


def test_each_file_declares_the_rule_of_its_name():
    assert sorted(RULES) == sorted(file.stem.replace("_", "-") for file in RULE_FILES)


@pytest.mark.parametrize("file", RULE_FILES, ids=lambda file: file.stem)
def test_each_rule_has_cases_and_a_place_in_the_manual(file):
    name, package = file.stem.replace("_", "-"), file.parents[1].name
    tests = "".join(each.read_text() for each in ROOT.glob(f"tests/{package}/*.py"))
    assert name in tests, f"add cases for {name} under tests/{package}/"
    manual = "".join(each.read_text() for each in ROOT.glob("docs/**/*.md"))
    assert re.search(rf"^#+ {name}$", manual, re.MULTILINE), f"docs/ has no heading {name}"


def test_rules_reach_objects_only_through_their_faces():
    packages = {file.parents[1] for file in RULE_FILES}
    sources = [file for package in packages for file in package.rglob("*.py")]
    assert [file for file in sources if re.search(r"\b(json_of|_json)\b", file.read_text())] == []


def test_no_two_classes_share_a_name():
    sources = (file.read_text() for file in ROOT.glob("functions/**/*.py"))
    names = Counter(
        name for text in sources for name in re.findall(r"^class ([A-Z]\w*)", text, re.M)
    )
    assert [name for name, count in names.items() if count > 1] == []
