"""What a printed command checks in the cluster before it deletes.

A delete's preconditions notice a change of its own object. They do not notice that the pod which
seemed gone is there, as when the input left it out.
"""

import contextlib
from collections.abc import Iterator, Sequence

from functions.core.model.actions import Delete
from functions.core.model.errors import OpmedicError
from functions.core.model.findings import Finding
from functions.core.model.objects import AnyKind, AnyRef, Object
from functions.core.model.view import View
from functions.core.resources.config_maps import ConfigMap
from functions.core.resources.pods import Pod
from functions.core.resources.services import ApiService

Arguments = tuple[str, ...]


def checks(finding: Finding, view: View) -> list[Arguments]:
    """kubectl's arguments. Each command fails if something exists that the finding lacked."""
    deletes = any(isinstance(action, Delete) for action in finding.actions)
    if not (deletes or any("delete" in command for command in finding.commands)):
        return []
    scopes = list(finding.assumes_missing)
    found = []
    for ref in _needed_by(finding.subject):
        is_assumed = (ref.kind, ref.namespace) in scopes
        if is_assumed or (isinstance(finding.subject, ApiService) and not scopes):
            found.append(_is_gone(ref.kind, ref.namespace, f"metadata.name={ref.name}"))
            scopes = [each for each in scopes if each != (ref.kind, ref.namespace)]
    for kind, namespace in scopes:  # no one object is missing, so there must be no new one
        others = [f"metadata.name!={obj.name}" for obj in _listed(kind, namespace, view)]
        found.append(_is_gone(kind, namespace, ",".join(others) or "metadata.name!="))
    return found


def _needed_by(subject: Object) -> Iterator[AnyRef]:
    if isinstance(subject, ConfigMap) and subject.holder:
        yield subject.holder
    elif isinstance(subject, Pod) and subject.node:
        yield subject.node
    elif isinstance(subject, ApiService):
        yield subject.service.ref


def _listed(kind: AnyKind, namespace: str, view: View) -> Sequence[Object]:
    with contextlib.suppress(OpmedicError):
        return [obj for obj in view.list(kind, namespace) if obj.ref.is_valid]
    return ()


def _is_gone(kind: AnyKind, namespace: str, selector: str) -> Arguments:
    where = (f"--namespace={namespace}",) if kind.namespaced else ()
    check = ("wait", "--for=delete", "--timeout=0")
    return (*check, kind.resource, *where, f"--field-selector={selector}")
