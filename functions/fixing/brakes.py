"""What keeps a fix from running, checked before the question and again after it."""

from collections.abc import Sequence
from datetime import UTC, datetime

from functions.core.engine.opt_outs import freeze
from functions.core.kube.api import Api
from functions.core.model.face import flag
from functions.core.model.fixes import FixStep, Target, Verb
from functions.core.model.marks import IGNORE, mark_on
from functions.core.model.objects import Kind, Object
from functions.core.records.home import Home
from functions.core.resources.cluster import NAMESPACE
from functions.repairing.terms import Terms

_OVERRIDE = "To fix it anyway, add --override-installed."
_VERBS = {Verb.CREATE: "create", Verb.DELETE: "delete"}


class _Review(Object):
    is_allowed = flag("status.allowed")


_REVIEW = Kind(
    "authorization.k8s.io/v1",
    "SelfSubjectAccessReview",
    "selfsubjectaccessreviews",
    _Review,
    namespaced=False,
)


def why_held(api: Api, terms: Terms, targets: Sequence[Target]) -> str:
    """A freeze, an exclusion or an opt-out, in words, or nothing."""
    if terms.own.dry_run:
        return "OPMEDIC_DRY_RUN is true."
    if terms.installation.failure:
        return f"No fix runs, since {terms.installation}"
    if terms.settings.dry_run:
        return f"The installed opmedic is frozen (OPMEDIC_DRY_RUN). {_OVERRIDE}"
    now = datetime.now(UTC)
    homes = [] if terms.is_overriding else [api.get(NAMESPACE.ref("", Home(terms.own).name(api)))]
    if frozen := terms.settings.frozen or freeze(homes, now):
        return f"{frozen}. {_OVERRIDE}"
    namespaces = sorted({each.namespace for each in targets} - {""})
    for namespace in filter(terms.settings.excludes, namespaces):
        way_out = "" if terms.own.excludes(namespace) else f" {_OVERRIDE}"
        return f"Namespace {namespace} is excluded (OPMEDIC_EXCLUDE_NAMESPACES).{way_out}"
    refs = [*(e.ref for e in dict.fromkeys(targets)), *(NAMESPACE.ref("", n) for n in namespaces)]
    mark = mark_on(map(api.get, refs), IGNORE, now)
    return f"{mark.reason}." if mark else ""


def missing_rights(api: Api, steps: Sequence[FixStep]) -> list[str]:
    """Asked first, so that a fix does not stop half way for a right that the user lacks."""
    missing = []
    for step in steps:
        if not (step.writes and (target := step.target)):
            continue
        verb, part = _VERBS.get(step.verb, "patch"), "status" * (step.verb == Verb.PATCH_STATUS)
        asked = {
            "verb": verb,
            "group": target.ref.kind.group,
            "resource": target.plural,
            "subresource": part,
            "namespace": target.namespace,
            "name": "" if step.verb == Verb.CREATE else target.name,
        }
        review = {"apiVersion": _REVIEW.api_version, "kind": _REVIEW.name}
        answer = api.create(_REVIEW.ref("", ""), review | {"spec": {"resourceAttributes": asked}})
        if not answer.is_allowed:
            missing.append(f"{verb} {'the status of ' if part else ''}{target}")
    return list(dict.fromkeys(missing))
