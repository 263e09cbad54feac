"""The saved cluster states, their expected findings, and the recorded events."""

import json
from pathlib import Path

import yaml

FIXTURES = Path(__file__).parents[1] / "fixtures"
CASES = FIXTURES / "cases"
RECORDING = FIXTURES / "apiserversource.jsonl"

# A case's file name -> [{"rule", "kind", "name"}]
EXPECTED = json.loads((CASES / "expected.json").read_bytes())


def case_objects(file_name):
    documents = yaml.safe_load_all((CASES / file_name).read_bytes())
    return [obj for document in documents for obj in document.get("items", [document])]


def recorded_events():
    """[{"headers", "body"}]"""
    return [json.loads(line) for line in RECORDING.read_bytes().splitlines()]
