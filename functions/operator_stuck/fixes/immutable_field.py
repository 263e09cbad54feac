import re
from collections.abc import Iterator
from itertools import takewhile

from functions.core.cures.cure import Case, cure
from functions.core.cures.steps import delete, nudge, wait_until_gone
from functions.core.model.fixes import FixStep
from functions.core.resources.csvs import Csv, owning_csv
from functions.core.resources.workloads import DEPLOYMENT

_REFUSED = re.compile(r'Deployment\.apps "([-.a-z0-9]+)" is invalid')


@cure("unmet-requirement", "immutable-field", proved=True)
def replace_the_deployment(case: Case) -> Iterator[FixStep]:
    """OLM can create the Deployment that it cannot update. Another install's is left alone."""
    csv = case.finding.subject
    if not isinstance(csv, Csv):
        return
    said = (csv.status, *reversed(csv.history))
    named = (_REFUSED.search(e.message) for e in takewhile(lambda e: e.phase != "Succeeded", said))
    name = next((each[1] for each in named if each), "")
    deployment = case.view.get(DEPLOYMENT.ref(csv.namespace, name))
    owner = owning_csv(deployment) if deployment else None
    if not (deployment and owner and owner.name in (csv.name, csv.replaces)):
        return
    yield delete(
        deployment,
        f"Delete Deployment {name}, so that OLM recreates it for {csv.name}.",
        loses="The operator and its webhooks are down until the new pod is Ready.",
    )
    yield wait_until_gone(deployment, "Wait until it is gone.")
    yield nudge(csv, f"Annotate CSV {csv.name}, so that OLM tries again now.")
