import re
from collections.abc import Iterator

from functions.core.cures.cure import Case, cure
from functions.core.cures.steps import change, edit
from functions.core.model.fixes import FixStep, Item, Path
from functions.core.operators.olm_v0 import OlmV0
from functions.core.resources.csvs import Csv
from functions.operator_stuck.fixes.pod_spec import POD_SPEC, failing_pod, is_edited_directly

_REFERENCE = re.compile(
    r"([-.\w]+(:\d+)?/)?[a-z0-9][-._/a-z0-9]*(:\w[-.\w]{0,127})?(@[a-z0-9]+:[0-9a-f]{32,})?",
    re.ASCII,
)


@cure(
    "failing-operator-pod",
    "image-not-found",
    "image-name-invalid",
    "image-short-name",
    "image-format-unsupported",
    proved=True,
)
def change_the_image(case: Case) -> Iterator[FixStep]:
    if not (failing := failing_pod(case)):
        return
    operator, workload, name = failing.operator, failing.workload, failing.fault.container
    is_init = any(each.name == name for each in workload.init_programs)
    field = "initContainers" if is_init else "containers"
    programs = workload.init_programs if is_init else workload.programs
    if not (old := next((each.image for each in programs if each.name == name), "")):
        return  # a webhook has added this container

    csv = operator.csv if isinstance(operator, OlmV0) else None
    if csv and (found := _in_csv(csv, workload.name, field, name)):
        path, new = found
        if new == old:  # else it was corrected already, and OLM has held that back
            new = _ask_for_another(old, name, case)
            says = f"Set the image of container {name} in CSV {csv.name} to {new}."
            yield edit(csv, says, change(path, old, new))
    elif is_edited_directly(operator, workload):
        new = _ask_for_another(old, name, case)
    else:
        return
    yield from failing.in_its_workload(
        f"set the image of container {name} to {new}",
        change((*POD_SPEC, field, Item(name), "image"), old, new),
    )


def _ask_for_another(old: str, container: str, case: Case) -> str:
    def objection(answer: str) -> str:
        if answer == old:
            return "that is the image that cannot be pulled"
        return "" if _REFERENCE.fullmatch(answer) else "give it as REGISTRY/NAME:TAG, or by digest"

    question = f"Which image should container {container} run?"
    hint = "It runs with all the operator's permissions, so choose one that you trust."
    return case.ask("image", question, hint=hint, check=objection)


def _in_csv(csv: Csv, deployment: str, field: str, container: str) -> tuple[Path, str] | None:
    """Where the image is, and its value."""
    for outer, each in enumerate(csv.deployments):
        listed = each.containers if field == "containers" else each.init_containers
        for inner, one in enumerate(listed):
            if (each.name, one.name) == (deployment, container) and one.image:
                within = ("spec", "install", "spec", "deployments", Item(deployment, index=outer))
                return (*within, *POD_SPEC, field, Item(container, index=inner), "image"), one.image
    return None
