"""An operator's resources, for a rule that declares `reads=(Evidence.CUSTOM_RESOURCES,)`."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from functions.core.model.view import View
from functions.core.operators.logs.errors import ConversionFailed
from functions.core.operators.logs.recognition import errors_in
from functions.core.resources.cluster import Crd
from functions.core.resources.custom import CustomResource


@dataclass(frozen=True)
class Resources:
    """Of one CRD, from every namespace."""

    crd: Crd
    objects: Sequence[CustomResource] = ()
    was_read: bool = False  # if not, "Not checked" says why
    is_whole: bool = False  # the cluster has no others
    conversion_failure: ConversionFailed | None = None  # why nobody can list them
    quote: str = ""  # the API server's words for that


def resources_of(crds: Iterable[Crd], view: View) -> list[Resources]:
    """Read side by side. A CRD that serves no version is left out."""
    served = [(crd, kind) for crd in crds if (kind := crd.custom_kind)]
    samples = view.samples([kind for _, kind in served]) if served else []
    found = []
    for (crd, _), sample in zip(served, samples, strict=True):
        if sample and not sample.error:
            found.append(Resources(crd, sample.objects, True, sample.is_whole))
            continue
        quote = sample.error if sample else ""
        failures = (each for each in errors_in(quote) if isinstance(each, ConversionFailed))
        found.append(Resources(crd, conversion_failure=next(failures, None), quote=quote))
    return found
