"""Commands that a remedy suggests, as kubectl's arguments. opmedic itself runs none."""

from functions.core.model.objects import Object
from functions.core.resources.install_plans import InstallPlan


def approving(plan: InstallPlan) -> tuple[str, ...]:
    patch = '{"spec":{"approved":true}}'
    return "patch", plan.kind.resource, "-n", plan.namespace, plan.name, "--type=merge", "-p", patch


def nudging(obj: Object) -> tuple[str, ...]:
    """A change that makes its controller look at it now, and does nothing else."""
    mark = f"opmedic/nudge={obj.resource_version or 'now'}"
    return "annotate", obj.kind.resource, "-n", obj.namespace, obj.name, mark, "--overwrite"


def unannotating(obj: Object, key: str) -> tuple[str, ...]:
    return "annotate", obj.kind.resource, "-n", obj.namespace, obj.name, f"{key}-"
