"""`opmedic replay`."""

import contextlib
import sys
from typing import TYPE_CHECKING, BinaryIO

import click

from functions.cli.demo import clean_exit
from functions.cli.terminal import line, paragraph
from functions.sandbox.extra import require_extra

if TYPE_CHECKING:
    from functions.sandbox.replay.player import Played
    from functions.sandbox.replay.recording import Recorded

_EXAMPLES = """\b
Examples:
  opmedic replay events.jsonl
  grep '"Pod"' events.jsonl | opmedic replay -
  opmedic replay events.jsonl --url http://127.0.0.1:8080
"""
_NO_OBJECT = (
    "A ref.* event only names its object, so the functions found nothing unless a resource.* "
    "event had put that object into the cluster."
)


def _check_url(_context: click.Context, _option: click.Parameter, url: str | None) -> str | None:
    from urllib3.util import parse_url

    if url is None:
        return None
    with contextlib.suppress(ValueError):
        parts = parse_url(url)
        if parts.scheme in {"http", "https"} and parts.host:
            return url
    raise click.BadParameter("give a URL such as http://127.0.0.1:8080")


@click.command(short_help="Post recorded events to the functions.", epilog=_EXAMPLES)
@click.argument("file", type=click.File("rb"))
@click.option(
    "--url",
    metavar="URL",
    callback=_check_url,
    help="Post every event to this running function instead. It repairs its own cluster for real.",
)
def replay(file: BinaryIO, url: str | None) -> None:
    """Post the recorded events in FILE to the functions, and print each outcome.

    Each line of FILE is one request: {"headers": {...}, "body": {...}}.

    The functions run against a throwaway local control plane, and get the events that their
    Triggers select. A Resource event's object is put into that cluster first.

    Exits 0 if every answer was accepted, 1 if one was not, and 2 on bad input.
    """
    from functions.sandbox.replay.player import sandbox_player, url_player
    from functions.sandbox.replay.recording import read_recording

    repairs = failures = 0
    with clean_exit():
        recording = read_recording(file, getattr(file, "name", "<stdin>"))
        if not url:
            require_extra()
            click.echo("Starting a throwaway cluster and the functions...", err=True)
        with contextlib.nullcontext(url_player(url)) if url else sandbox_player() as play:
            for recorded in recording:
                paragraph(_title(recorded), bold=True, lead=f"line {recorded.line:<3} ")
                played = play(recorded)
                _show_outcomes(played)
                repairs += sum(len(delivery.repairs) for delivery in played.deliveries)
                failures += sum(bool(delivery.error) for delivery in played.deliveries)
    line()
    if not url and any(".ref." in each.event.attributes["type"] for each in recording):
        paragraph(_NO_OBJECT)
    paragraph(f"Events: {len(recording)}. Repairs: {repairs}. Failed deliveries: {failures}.")
    sys.exit(1 if failures else 0)


def _title(recorded: "Recorded") -> str:
    attributes = recorded.event.attributes
    name = "/".join(filter(None, map(attributes.get, ("namespace", "name"))))
    event_type = attributes["type"].removeprefix("dev.knative.apiserver.")
    return f"{event_type} {attributes.get('kind', '')} {name}"


def _show_outcomes(played: "Played") -> None:
    def say(label: str, text: str, color: str | None = None) -> None:
        paragraph(text, color, lead=f"{'':9}{label:<14}")

    finding = "{rule} on {kind} {namespace}/{name}"
    if played.not_mirrored:
        say("not mirrored", played.not_mirrored, "yellow")
    if not played.deliveries:
        say("not routed", "no Trigger selects it")
    idle = []
    for delivery in played.deliveries:
        target = delivery.trigger.target
        held_back = played.held_back.get(target, [])
        for repair in delivery.repairs:
            say(
                "repaired",
                f"{target}: {finding.format_map(dict(repair))}: {repair.evidence}",
                "green",
            )
        for logged in held_back:
            why = f"{logged['outcome']}, {logged.get('reason') or logged['evidence']}"
            say("not repaired", f"{target}: {finding.format_map(logged)}: {why}", "yellow")
        if delivery.error:
            say("failed", f"{target}: {delivery.error}", "red")
        elif not delivery.repairs and not held_back:
            idle.append(target)
    if idle:
        say("no repair", ", ".join(idle))
