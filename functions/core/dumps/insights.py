"""The operators of an Insights archive, which has a summary of each CSV and not the CSV itself."""

import re
from collections.abc import Iterator

from functions.core.dumps.limits import BadContent
from functions.core.model.fields import Fields, parse_json
from functions.core.model.operators import OperatorState, State
from functions.core.resources.csvs import Transition
from functions.core.resources.subscriptions import SUBSCRIPTION

OPERATORS_FILE = "config/olm_operators.json"
_VERSION = re.compile(r"v?(\d[-+.\w]{0,63})")


def operators_in(text: str) -> list[OperatorState]:
    summaries = parse_json(f'{{"all": {text}}}')
    if "all" not in summaries.raw:
        raise BadContent("it is not JSON, or was cut short")
    return list({each.ref: each for each in _states(summaries.each("all"))}.values())


def _states(summaries: list[Fields]) -> Iterator[OperatorState]:
    """A summary proves no stage, so the state is unknown, and OLM's last word is given."""
    for each in summaries:
        package, _, namespace = each.text("name").rpartition(".")
        if not (ref := SUBSCRIPTION.ref(namespace, package)).is_valid:
            continue
        last = next((Transition(c.raw) for c in reversed(each.each("csv_conditions"))), None)
        why = "the archive shows no CSV of it"
        if last and last.phase == "Succeeded":
            why = "its CSV is Succeeded, and the archive shows no more"
        elif last and last.phase.isalpha():
            why = f"its CSV is {last.phase}: {last.cause(300)}"
        version = _VERSION.fullmatch(each.text("version"))
        yield OperatorState(
            ref, "olm-v0", package, version[1] if version else "", State.UNKNOWN, why
        )
