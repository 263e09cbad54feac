"""The ways in which a user keeps opmedic off an object."""

from itertools import chain

from functions.core.findings import Finding
from functions.core.kinds import NAMESPACE
from functions.core.model import Ref
from functions.core.settings import Settings
from functions.core.survey import read_if_installed
from functions.core.view import View

IGNORE_ANNOTATION = "opmedic/ignore"


def opt_out(finding: Finding, settings: Settings, view: View) -> str:
    """Why opmedic must leave this alone, or nothing."""
    touched = [finding.subject, *(action.object for action in finding.actions)]
    namespaces = sorted({finding.budget_target.namespace, *(obj.namespace for obj in touched)})
    for namespace in namespaces:
        if settings.excludes(namespace):
            return f"namespace {namespace} is excluded (OPMEDIC_EXCLUDE_NAMESPACES)"

    related = [*finding.guards, *(Ref(NAMESPACE, "", namespace) for namespace in namespaces)]
    for obj in chain(touched, (read_if_installed(ref, view) for ref in related)):
        # Generous about the spelling: whoever wrote `True` or `yes` did not mean "go ahead".
        if obj and str(obj.annotations.get(IGNORE_ANNOTATION, "false")).strip().lower() != "false":
            return f"{obj.ref} has the annotation {IGNORE_ANNOTATION}"
    return ""
