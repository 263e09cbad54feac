"""An operator's resources, for a rule that declares `reads=(Evidence.CUSTOM_RESOURCES,)`."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from functions.core.model.evidence import Served
from functions.core.model.once import grouped
from functions.core.model.view import View
from functions.core.operators.logs.errors import ConversionFailed
from functions.core.operators.logs.recognition import errors_in
from functions.core.operators.recognition import crds_in
from functions.core.resources.cluster import CRD
from functions.core.resources.custom import CustomKind, CustomResource


@dataclass(frozen=True)
class Resources:
    """Of one CRD, from every namespace."""

    kind: CustomKind
    objects: Sequence[CustomResource] = ()
    was_read: bool = False  # if not, "Not checked" says why
    is_whole: bool = False  # the cluster has no others
    conversion_failure: ConversionFailed | None = None  # why nobody can list them
    quote: str = ""  # the API server's words for that

    @property
    def name(self) -> str:
        """Of the CRD."""
        return self.kind.resource

    @property
    def has_status_subresource(self) -> bool:
        return self.kind.has_status_subresource


def resources_of(crds: Iterable[str], view: View) -> list[Resources]:
    """Read side by side. A CRD that is missing, or serves no version, is left out."""
    kinds = _kinds_of(list(crds), view)
    found = []
    for kind, sample in zip(kinds, view.samples(kinds) if kinds else [], strict=True):
        if sample and not sample.error:
            found.append(Resources(kind, sample.objects, True, sample.is_whole))
            continue
        quote = sample.error if sample else ""
        failures = (each for each in errors_in(quote) if isinstance(each, ConversionFailed))
        found.append(Resources(kind, conversion_failure=next(failures, None), quote=quote))
    return found


def _kinds_of(crds: Sequence[str], view: View) -> list[CustomKind]:
    """A CRD is large, so it is read only where discovery does not tell which version to list."""
    known = view.index(_served_in_one_version, "") if crds else {}
    view.read_ahead(*(CRD.ref("", name) for name in crds if name and name not in known))
    kinds = (known.get(name) or _by_its_crd(name, view) for name in crds)
    return list(filter(None, kinds))


def _by_its_crd(name: str, view: View) -> CustomKind | None:
    crd = view.get(CRD.ref("", name))
    return crd.custom_kind if crd else None


def _served_in_one_version(view: View, _namespace: str) -> dict[str, CustomKind | None]:
    """An index, by the name of the CRD."""
    by_name = grouped(view.served(), _resource_of)
    plurals = view.index(crds_in, "").plurals if by_name else {}
    return {
        name: CustomKind.of(only)
        for name, (only, *others) in by_name.items()
        if not others and only.plural in plurals.get(only.group, ())
    }


def _resource_of(served: Served) -> str:
    return f"{served.plural}.{served.group}"
