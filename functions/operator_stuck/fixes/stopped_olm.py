from collections.abc import Iterator

from functions.core.cures.cure import Case, cure
from functions.core.cures.steps import change, edit, expect, wait_for
from functions.core.model.fixes import FixStep


@cure("stalled-olm", "scaled-to-zero", proved=True)
def start_olm(case: Case) -> Iterator[FixStep]:
    deployment = case.finding.subject
    yield edit(
        deployment,
        f"Scale Deployment {deployment.name} to 1.",
        change("spec.replicas", 0, 1),
        loses="OLM undoes edits to what it manages, and continues with installs and upgrades. "
        "Somebody may have stopped it to prevent that.",
    )
    yield wait_for(deployment.ref, "Wait until it runs.", expect("status.availableReplicas"))
