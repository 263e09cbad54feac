"""The steps of a fix, as every format shows them."""

from collections.abc import Iterator, Sequence
from typing import Any

import yaml

from functions.cli import terminal
from functions.core.model.fix_commands import as_merge_patch
from functions.core.model.fixes import FixStep, Item, ValueChange, Verb


def details(step: FixStep) -> list[str]:
    """What a person reads below its sentence."""
    return [
        *map(str, step.changes),
        *(f"Only if {each}." for each in step.expects if step.writes),
        *([f"Can lose: {step.loses}"] if step.loses else []),
        *([f"Change it at its source: {step.source} manages it."] if step.source else []),
    ]


def listing(step: FixStep) -> list[str]:
    """The manifests that it creates, or that a person has to apply."""
    return _yaml(*step.manifests) if step.manifests else []


def show_steps(steps: Sequence[FixStep], indent: str, done: int = 0) -> None:
    for number, step in enumerate(steps, 1):
        lead = f"{indent}{number}. "
        terminal.paragraph(f"{'(done) ' if number <= done else ''}{step.says}", lead=lead)
        for text in details(step):
            color = "red" if step.loses and text.endswith(step.loses) else "cyan"
            terminal.paragraph(text, color, lead=" " * len(lead))
        for text in listing(step):
            terminal.line(" " * len(lead) + text, "cyan")


def at_source(step: FixStep) -> Iterator[tuple[str, list[str]]]:
    """The exact change for Git or a chart's values, under a heading."""
    assert step.target
    target, source = step.target, f"{step.source[0].upper()}{step.source[1:]}"
    if step.verb == Verb.DELETE:
        yield f"{source} would bring {target} back. Remove it there.", []
    elif step.verb == Verb.CREATE:
        yield f"{source} manages the related objects. Add this there:", listing(step)
    else:
        names = {
            "name": target.name,
            **({"namespace": target.namespace} if target.namespace else {}),
        }
        patch = as_merge_patch(step.changes)
        head = {"apiVersion": target.api_version, "kind": target.kind}
        whole = {**head, "metadata": names | patch.pop("metadata", {}), **patch}
        yield f"{source} would undo an edit of {target}. Make this change there:", _yaml(whole)
        if step.is_from_a_chart and (values := _usual_values(step)):
            yield "In most charts, these values do that:", _yaml(values)


def _usual_values(step: FixStep) -> dict[str, Any]:
    """Charts name a container's resources and a pod's placement as Kubernetes does."""
    values = []
    for change in step.changes:
        keys = [key for key in change.path[3:] if not isinstance(key, Item) and key != "containers"]
        if keys[:1] not in (["resources"], ["nodeSelector"], ["tolerations"], ["affinity"]):
            return {}
        values.append(ValueChange(tuple(keys), change.old, change.new))
    return as_merge_patch(values)


def _yaml(*documents: dict[str, Any]) -> list[str]:
    return yaml.safe_dump_all(documents, sort_keys=False).splitlines()
