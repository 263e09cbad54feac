"""What a custom resource shows of whether its operator has seen it."""

from datetime import datetime

from functions.core.operators.custom_resources import Resources
from functions.core.resources.custom import CustomResource
from functions.operator_stuck.causes.complaints import failing_conditions

_BUILT_IN_FINALIZERS = ("kubernetes.io/", "batch.kubernetes.io/", "foregroundDeletion", "orphan")


def custom_finalizers(finalizers: list[str]) -> list[str]:
    return [each for each in finalizers if not each.startswith(_BUILT_IN_FINALIZERS)]


def was_handled(resource: CustomResource) -> bool:
    """Flux's CRDs give each new object the observedGeneration -1."""
    is_default = resource.observed_generation == -1 and not resource.conditions
    return (resource.has_status and not is_default) or resource.was_handled_by_kopf


def is_untouched(resource: CustomResource) -> bool:
    is_tried = any("kopf" in key for key in resource.annotations)
    return not (was_handled(resource) or is_tried or custom_finalizers(resource.finalizers))


def is_behind(resource: CustomResource, kind: Resources) -> bool:
    """Without the subresource, each write of a status raises the generation too."""
    seen, generation = resource.observed_generation, resource.generation or 0
    if seen is None or seen >= generation or not kind.has_status_subresource:
        return False
    # Many operators raise observedGeneration only once they succeed.
    if any(each.observed_generation == generation for each in resource.conditions):
        return False
    changed, answered = changed_at(resource), last_answer(resource)
    if changed and resource.status_written and failing_conditions(resource):
        return False
    return not (answered and answered >= changed) if changed else not failing_conditions(resource)


def changed_at(resource: CustomResource) -> datetime | None:
    """None if it was edited, and the input has no managedFields to say when."""
    is_first = (resource.generation or 1) == 1
    return resource.created if is_first else resource.spec_written


def last_answer(resource: CustomResource) -> datetime | None:
    times = [resource.status_written, *(c.updated or c.since for c in resource.conditions)]
    return max(filter(None, times), default=None)


def waiting_since(resource: CustomResource) -> datetime | None:
    return resource.deletion_time or (
        resource.created if is_untouched(resource) else changed_at(resource)
    )


def missed_changes(resource: CustomResource) -> int:
    seen = max(resource.observed_generation or 0, 0)
    return (resource.generation or 1) - seen if seen else 1
