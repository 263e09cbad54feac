"""`opmedic history`."""

import contextlib
import json
import time
from dataclasses import asdict, replace
from datetime import UTC, datetime
from typing import Any

import click

from functions.cli import dry_runs, terminal
from functions.cli.options import shared_options, where_of
from functions.core.kube.live import CachedView
from functions.core.model.errors import OpmedicError
from functions.core.model.face import timestamp
from functions.core.model.recovery import Progress, RecoveryState
from functions.core.model.view import View
from functions.core.records.findings import OpenFinding
from functions.core.records.history import FIXED_BY_HAND, RepairRecord
from functions.core.records.home import Home
from functions.core.records.ledger import readable
from functions.core.records.outbox import KEPT_SECONDS
from functions.diagnosis.provenance import Provenance
from functions.diagnosis.wording import counted
from functions.registry import RULES, load_settings

_CHECKING_SECONDS = 10
_COLORS = {Progress.RECOVERED: "green", Progress.NOT_RECOVERED: "red", Progress.PENDING: "yellow"}
_EXAMPLES = """\b
Examples:
  opmedic history
  opmedic history -n operators -o json
  OPMEDIC_NAMESPACE=ops opmedic history      if opmedic is installed there
"""


@click.command(short_help="List the repairs and fixes of the last 7 days.", epilog=_EXAMPLES)
@shared_options
def history(
    namespace: str,
    all_namespaces: bool,
    kubeconfig: str,
    context: str,
    as_user: str,
    as_groups: tuple[str, ...],
    output: str,
) -> None:
    """List the repairs of the last 7 days, oldest first: who made each, why, what it wrote, and
    whether the operator came back. After a dry run, list what would have been repaired, and whether
    the fault then cleared by itself. It only reads.
    """
    where = where_of(namespace, all_namespaces, kubeconfig, context, as_user, as_groups)
    with terminal.exit_on_error():
        settings = load_settings()
        # A namespace that is gone still has a history.
        api, home = replace(where, namespace="").connect(), Home(settings)
        leases = home.having(api, {"opmedic/type": RepairRecord.TYPE})
        records, now = readable(RepairRecord, leases), time.time()
        view = CachedView(api.within(_CHECKING_SECONDS))
        entries = [
            _entry(record, _recovery(record, view, now))
            for record in sorted(records, key=lambda record: record.time)
            if now < record.time + KEPT_SECONDS
            and where.namespace in ("", record.summary.namespace, record.target.namespace)
        ]
        findings = readable(OpenFinding, home.having(api, {"opmedic/type": OpenFinding.TYPE}))
        held = dry_runs.entries(findings, where.namespace, now)
        provenance, kept_in = Provenance.of_cluster(api.connection, settings), home.name(api)
        unreadable = len(leases) - len(records)
    if output == "json":
        about = {"records_namespace": kept_in, "unreadable": unreadable}
        terminal.print_json({"repairs": entries, "dry_run": held, **about, **provenance.as_json()})
        return
    terminal.paragraph(str(provenance))
    for entry in entries:
        _show(entry)
    for entry in held:
        dry_runs.show(entry)
    terminal.line()
    if unreadable:
        left_out = counted(unreadable, "record")
        terminal.paragraph(
            f"Left out: {left_out}, damaged or written by a newer opmedic.", "yellow"
        )
    terminal.paragraph(
        f"{counted(len(entries), 'repair')} in the last 7 days, "
        f"by the records in namespace {kept_in} (OPMEDIC_NAMESPACE)."
    )
    if held:
        terminal.paragraph(dry_runs.summary(held), bold=True)


def _recovery(record: RepairRecord, view: View, now: float) -> RecoveryState:
    """One that is still awaited is checked here, since nothing installed may be following it."""
    rule = RULES.get(record.summary.rule)
    if record.is_followed(now) and rule and rule.recovery:
        with contextlib.suppress(OpmedicError):
            verdict = record.checked_by(rule.recovery, view, now)
            if verdict.progress != record.recovery or not record.recovery_says:
                return verdict
    if record.recovery == Progress.PENDING and record.is_overdue(now):
        return RecoveryState(Progress.UNKNOWN, "nothing has checked it in time")
    return RecoveryState(record.recovery, record.recovery_says)


def _entry(record: RepairRecord, verdict: RecoveryState) -> dict[str, Any]:
    is_on_record = verdict.progress == record.recovery and bool(record.recovery_says)
    return {
        "time": _time(record.time),
        "function": record.function,
        "user": record.user,
        **record.finding,
        "pods": list(map(asdict, record.pods)),
        "outcome": record.outcome,
        "reason": record.reason,
        "steps": list(map(asdict, record.steps)),
        "recovery": verdict.progress,
        "recovery_reason": verdict.says,
        "recovery_time": _time(record.recovery_time) if is_on_record else None,
    }


def _time(unix_time: float) -> str:
    return timestamp(datetime.fromtimestamp(unix_time, UTC))


def _name(ref: dict[str, Any]) -> str:
    return f"{ref['kind']} {'/'.join(filter(None, [ref['namespace'], ref['name']]))}"


def _show(entry: dict[str, Any]) -> None:
    terminal.line()
    terminal.paragraph(f"{entry['rule']}: {_name(entry)}", bold=True)
    command = "fix" if entry["function"] == FIXED_BY_HAND else "repair"
    who = f"{entry['user']} (opmedic {command})" if entry["user"] else entry["function"]
    terminal.row("When", f"{entry['time']}, by {who}")
    terminal.row("Evidence", entry["evidence"])
    for pod in entry["pods"]:
        code = pod.get("exit_code")
        facts = [pod["reason"] or pod["phase"], "" if code is None else f"exit code {code}"]
        facts.append(pod["node"] and f"on node {pod['node']}")
        terminal.row("Pod", f"{pod['name']}: {', '.join(filter(None, facts))}")
    for step in entry["steps"]:
        part = f"the {step['subresource']} of " if step["subresource"] else ""
        terminal.row("Step", f"{step['verb']} {part}{_name(step)}: {step['outcome']}")
        for change in step["changes"]:
            old, new = (_value(change.get(key)) for key in ("old", "new"))
            terminal.row(
                "", f"{change['field']}: {f'{old} -> {new}' if 'new' in change else 'set'}"
            )
    if entry["reason"]:
        terminal.row("Note", entry["reason"], "yellow")
    since = f" at {entry['recovery_time']}" if entry["recovery_time"] else ""
    words = [entry["recovery"].replace("-", " ") + since, entry["recovery_reason"]]
    terminal.row("Recovery", ": ".join(filter(None, words)), _COLORS.get(entry["recovery"]))


def _value(value: object) -> str:
    return "(unset)" if value is None else json.dumps(value)
