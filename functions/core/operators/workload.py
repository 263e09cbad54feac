"""An operator that is a Deployment or a StatefulSet: from Helm, or from plain manifests."""

import re
from dataclasses import dataclass
from datetime import datetime
from typing import Self

from functions.core.model.findings import Link
from functions.core.model.objects import AnyRef, Object
from functions.core.model.once import cached_property
from functions.core.model.rule import Scan
from functions.core.model.view import TolerantView
from functions.core.operators.operator import Operator, Setting
from functions.core.operators.products import products_in, stem_of
from functions.core.operators.recognition import by_its_rights, recognise
from functions.core.resources.cluster import CRD
from functions.core.resources.rbac import RBAC_KINDS
from functions.core.resources.releases import Released
from functions.core.resources.workloads import WORKLOAD_KINDS, StatefulSet, Workload

_IMAGE = re.compile(r"(?:.*/)?([-\w.]+)(?::([-\w.]+))?(?:@.*)?")
# Charts differ, so these are only the usual names.
_VALUES = {
    Setting.RESOURCES: "`resources`",
    Setting.PLACEMENT: "`nodeSelector`, `tolerations` or `affinity`",
    Setting.SCOPE: "`watchNamespace` or `watchNamespaces`",
    Setting.IMAGE: "`image.repository` and `image.tag`",
    Setting.PULL_SECRET: "`imagePullSecrets`",
    Setting.ENVIRONMENT: "`env` or `extraEnv`",
    Setting.RIGHTS: "`rbac` or `serviceAccount`",
}


@dataclass
class WorkloadOperator(Operator):
    root: Workload

    scans = tuple(Scan(kind, is_optional=True) for kind in WORKLOAD_KINDS)
    gets = ()
    lists = (*WORKLOAD_KINDS, *RBAC_KINDS, CRD)

    @classmethod
    def find(cls, obj: Object, view: TolerantView, now: datetime) -> Self | None:
        if not isinstance(obj, Workload) or not recognise(obj, view).certainty:
            return None
        root = view.index(products_in, obj.namespace).roots.get(obj.ref, obj)
        return cls(obj, view, now) if root.ref == obj.ref else None

    @property
    def installer(self) -> str:
        return "helm" if self.root.is_from_helm else "manifest"

    @property
    def package(self) -> str:
        name = self.root.label("app.kubernetes.io/name")
        if name == "deployment":  # Kubebuilder's scaffold
            name = self.root.label("app.kubernetes.io/part-of")
        image = self._image[0] if stem_of(self._image[0]) else ""  # many are called `operator`
        return self.root.chart[0] or name or image or self.root.name

    @property
    def version(self) -> str:
        labelled = self.root.label("app.kubernetes.io/version")
        return (labelled or self._image[1] or self.root.chart[1]).removeprefix("v")

    @property
    def _image(self) -> tuple[str, str]:
        """Its name and tag. Kubebuilder once put a proxy before the operator's container."""
        images = filter(None, (_IMAGE.fullmatch(each.image) for each in self.root.programs))
        return next(((m[1], m[2] or "") for m in images if m[1] != "kube-rbac-proxy"), ("", ""))

    @property
    def chain(self) -> tuple[Link, ...]:
        return (Link(self.ref, self.root.describe()),)

    @cached_property
    def workloads(self) -> list[Workload]:
        """Its own first. The index may be old, so it only says which the others are."""
        parts = self.view.index(products_in, self.namespace).parts.get(self.ref, [])
        return [self.root, *filter(None, (self.view.get(each.ref) for each in parts[1:]))]

    @cached_property
    def crds(self) -> list[AnyRef]:
        return [CRD.ref("", name) for name in by_its_rights(self.root, self.view).crds]

    @property
    def is_switched_off(self) -> bool:
        return self.root.is_scaled_to_zero

    @property
    def release(self) -> str:
        return self.root.release

    def owns(self, obj: Object) -> bool:
        if isinstance(obj, Released) and obj.release and self.root.release:
            return obj.is_released_with(self.root)
        stem = stem_of(self.root.name)
        return bool(stem) and f"{obj.name}-".startswith((f"{stem}-", f"{stem}."))

    def how_to_change(self, setting: Setting) -> str:
        # It does not replace a pod that is not Ready, even with a better one.
        then = " Then delete the pod that is not Ready: a StatefulSet does not replace it."
        is_held = isinstance(self.root, StatefulSet) and not self.root.is_settled
        return self._where_to_change(setting) + (then if is_held else "")

    def _where_to_change(self, setting: Setting) -> str:
        root = self.root
        usually = f" (usually {_VALUES[setting]})" if setting in _VALUES else ""
        where = f"the chart's values{usually}" if root.is_from_helm else "the manifest"
        if root.flux_source:
            return f"Make the change in {where}, through {root.flux_source}: Flux undoes edits."
        if root.argo_application:
            return (
                f"Make the change in {where}, in the source of the Argo CD application "
                f"{root.argo_application}, since a sync undoes other edits."
            )
        if owner := next(iter(root.owners), None):
            return (
                f"Make the change in {owner.kind} {owner.name}, which owns this {root.kind.name}."
            )
        if root.is_from_helm and root.release:
            return (
                f"Make the change in the values of the Helm release {root.release} in namespace "
                f"{root.helm_namespace or root.namespace}{usually}, and run `helm upgrade`."
            )
        return f"Make the change in {where} that installed it, and apply that again."
