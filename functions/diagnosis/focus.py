"""Narrowing a diagnosis to a namespace or to some objects, wherever their trouble's cause lies."""

import difflib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from functions.core.engine.walk import ViewSource
from functions.core.model.errors import OpmedicError
from functions.core.model.findings import Finding
from functions.core.model.objects import NAMESPACE_NAME, AnyKind, AnyRef, Object
from functions.core.model.rule import Scan
from functions.core.model.view import TolerantView, View
from functions.core.operators.products import products_in
from functions.core.resources.catalogs import CATALOG_PODS, CATALOG_SOURCE
from functions.core.resources.cluster import NAMESPACE
from functions.core.resources.csvs import CSV, Csv, owning_csv
from functions.core.resources.extensions import EXTENSION, EXTENSION_LABEL
from functions.core.resources.subscriptions import SUBSCRIPTION
from functions.core.resources.workloads import WORKLOAD_KINDS
from functions.diagnosis.names import Names, UnknownName


@dataclass(frozen=True)
class Focus:
    """Whichever is empty narrows nothing."""

    namespace: str = ""
    objects: frozenset[AnyRef] = frozenset()
    # ClusterExtensions are in no namespace, but each installs into one.
    extensions: frozenset[AnyRef] = frozenset()
    # Named workloads that are no part of any operator, and are taken for one.
    declared: frozenset[AnyRef] = frozenset()

    @classmethod
    def find(cls, namespace: str, names: Names, view: View, source: str) -> "Focus":
        """A name that `source` lacks is an error: it would look healthy."""
        refs = [
            r for n in names for r in _named(n.kind, n.name, n.namespace or namespace, view, source)
        ]
        owners = [owner for ref in refs if ref.kind == CSV for owner in _subscribers(ref, view)]
        roots = {ref: _operators_with(ref, view) for ref in refs if ref.kind in WORKLOAD_KINDS}
        owners += [root for each in roots.values() for root in each]
        declared = frozenset(ref for ref, each in roots.items() if not each)
        extensions = TolerantView(view).list(EXTENSION) if namespace else ()
        installed_here = (each.ref for each in extensions if each.install_namespace == namespace)
        return cls(namespace, frozenset([*refs, *owners]), frozenset(installed_here), declared)

    def includes(self, ref: AnyRef) -> bool:
        home = ref.name if ref.kind == NAMESPACE else ref.namespace
        if self.objects:
            return ref in self.objects or NAMESPACE.ref("", home) in self.objects
        return self.namespace in ("", home) or ref in self.extensions

    def wants(self, finding: Finding) -> bool:
        subject = finding.subject.ref
        refs = [subject, finding.budget_target, *finding.affects, *(x.ref for x in finding.chain)]
        refs += [SUBSCRIPTION.ref(finding.budget_target.namespace, n) for n in finding.blocks]
        return any(map(self.includes, refs))


class WithItsCatalogs:
    """One namespace of a source, and the catalogs elsewhere that its Subscriptions depend on."""

    def __init__(self, source: ViewSource, namespace: str) -> None:
        self.overview, self.gaps = source.overview, source.gaps
        self.fresh, self.map = source.fresh, source.map
        self._source = source
        self._namespace = namespace

    def scan(self, scan: Scan, token: str = "", after: str = "") -> Iterator[tuple[str, Object]]:
        yield from self._source.scan(scan, token, after)
        if self._namespace and (scan.kind == CATALOG_SOURCE or scan == CATALOG_PODS):
            view = TolerantView(self.overview)
            homes = {each.catalog.namespace for each in view.list(SUBSCRIPTION, self._namespace)}
            for home in sorted(filter(NAMESPACE_NAME.fullmatch, homes - {self._namespace})):
                yield from (("", obj) for obj in view.list(scan.kind, home, scan.label))


def _named(kind: AnyKind, name: str, namespace: str, view: View, source: str) -> list[AnyRef]:
    if (namespace or not kind.namespaced) and (obj := view.get(kind.ref(namespace, name))):
        if isinstance(obj, Csv) and obj.is_copy:
            raise OpmedicError(
                f"{obj.ref} is only a copy; diagnose the original, by leaving out -n"
            )
        return [obj.ref]
    others = [obj.ref for obj in view.list(kind, namespace)]
    if found := [ref for ref in others if ref.name == name]:
        return found
    place = f" in namespace {namespace}" if namespace and kind.namespaced else ""
    close = difflib.get_close_matches(name, {ref.name for ref in others}, n=1)
    hint = f"; did you mean {close[0]}?" if close else ""
    raise UnknownName(f"{source} has no {kind.name} {name}{place}{hint}")


def _operators_with(ref: AnyRef, view: View) -> list[AnyRef]:
    workload = view.get(ref)
    if workload and (csv := owning_csv(workload)):
        return [*_subscribers(csv, view)] or [csv]
    if workload and (extension := workload.labels.get(EXTENSION_LABEL)):
        return [EXTENSION.ref("", extension)]
    root = view.index(products_in, ref.namespace).roots.get(ref)
    return [root.ref] if root else []


def _subscribers(csv: AnyRef, view: View) -> Iterable[AnyRef]:
    subscriptions = view.list(SUBSCRIPTION, csv.namespace)
    return [s.ref for s in subscriptions if csv.name in (s.installed_csv, s.current_csv)]
