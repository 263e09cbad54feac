"""What an operator leaves behind. No object proves that it is gone for good, so a person says."""

from collections.abc import Iterator

from functions.core.cures.cure import Case, cure
from functions.core.cures.steps import delete, remove_finalizers
from functions.core.model.fixes import FixStep
from functions.core.model.objects import Object
from functions.core.model.sentences import some
from functions.core.operators.custom_resources import resources_of
from functions.core.resources.cluster import NAMESPACE
from functions.core.resources.services import ApiService, WebhookConfiguration
from functions.operator_stuck.causes.backlog import custom_finalizers
from functions.operator_stuck.causes.uninstalls import UninstallFacts
from functions.operator_stuck.webhooks.faults import WebhookFacts

_OF_OLM = (".operators.coreos.com", ".olm.operatorframework.io")


@cure("orphaned-webhook", "operator-gone", "no-backend", proved=True)
def delete_what_calls_it(case: Case) -> Iterator[FixStep]:
    facts = case.finding.facts
    if not isinstance(facts, WebhookFacts):
        return
    left = list(filter(None, map(case.view.get, facts.declared_in)))
    if not left or any(_calls_another_server(each, facts, case) for each in left):
        return
    # Then a release that would bring it back may still be there.
    if has_neighbours := case.finding.code == "no-backend":
        question = f"Is the operator behind Service {facts.service.name} gone for good?"
        outline = f"If it is, delete {', '.join(str(each.ref) for each in left)}."
        if not case.pick("gone", question, {"yes": True, "no": False}, outline):
            return
    for each in left:
        loses = (
            "Its API is no longer listed. No stored object is deleted."
            if isinstance(each, ApiService)
            else "Requests that it used to check or change are then accepted as they are."
        )
        yield delete(
            each, f"Delete {each.kind.name} {each.name}.", loses=loses, at_source=has_neighbours
        )


def _calls_another_server(obj: Object, facts: WebhookFacts, case: Case) -> bool:
    """To delete the configuration would switch that webhook off too."""
    webhooks = obj.webhooks if isinstance(obj, WebhookConfiguration) else []
    others = (each.service for each in webhooks if each.service.ref != facts.service)
    return any(not each.name or not case.view.is_gone(each.ref) for each in others)


@cure("stuck-uninstall", "finalizer", "finalizer-without-operator", proved=True)
def let_its_resources_go(case: Case) -> Iterator[FixStep]:
    """Only custom resources that are deleted already, and only the finalizer that is chosen."""
    facts, subject = case.finding.facts, case.finding.subject
    if not isinstance(facts, UninstallFacts):
        return
    names = (each for each in facts.resources if not each.endswith(_OF_OLM))
    held = [
        each
        for kind in resources_of(names, case.view)
        for each in kind.objects
        if each.is_being_deleted
        and (
            each.namespace == subject.name
            if subject.kind == NAMESPACE
            else each.ref in facts.objects
        )
    ]
    found = sorted({name for each in held for name in custom_finalizers(each.finalizers)})
    if not found:
        return
    options = {name: [name] for name in found} | ({"all": found} if found[1:] else {})
    question = "Which finalizer's operator is gone for good?"
    outline = f"Remove that finalizer from {some(each.ref for each in held)}."
    chosen = case.pick("finalizer", question, options, outline)
    for each in held:
        if own := [name for name in chosen if name in each.finalizers]:
            yield remove_finalizers(
                each,
                f"Remove the finalizer {', '.join(own)} from {each.ref}.",
                *own,
                loses="It is then deleted, with all that it owns, which may include volumes. "
                "Anything that its operator would have cleaned up, such as cloud resources, is "
                "left behind.",
            )
