"""The marks that Helm, Argo CD and Flux leave on what they install."""

import re

from functions.core.model.face import Face, parts, text
from functions.core.model.objects import Object

_ANNOTATIONS = "metadata.annotations"
_CHART = re.compile(r"(.+?)-v?(\d+\.\d+.*)")


class _Writer(Face):
    manager = text("manager")


class Released(Object):
    helm_release = text(_ANNOTATIONS, "meta.helm.sh/release-name")
    helm_namespace = text(_ANNOTATIONS, "meta.helm.sh/release-namespace")
    argo_tracking_id = text(_ANNOTATIONS, "argocd.argoproj.io/tracking-id")
    _writers = parts("metadata.managedFields", _Writer)

    def label(self, *keys: str) -> str:
        """The value of the first of these that it has."""
        return next((str(self.labels[key]) for key in keys if self.labels.get(key)), "")

    @property
    def release(self) -> str:
        return self.helm_release or self.label("app.kubernetes.io/instance", "release")

    @property
    def chart(self) -> tuple[str, str]:
        """Its name and version."""
        label = self.label("helm.sh/chart", "chart")
        match = _CHART.fullmatch(label)
        return (match[1], match[2]) if match else (label, "")

    @property
    def is_from_helm(self) -> bool:
        """Also if another tool has rendered the chart, and Helm knows no release."""
        return (
            bool(self.helm_release)
            or self.label("app.kubernetes.io/managed-by", "heritage") == "Helm"
        )

    @property
    def argo_application(self) -> str:
        labels = ["argocd.argoproj.io/instance"]
        # Before 3.0 it tracks by a label that many others set too.
        if any(each.manager.startswith("argocd") for each in self._writers):
            labels.append("app.kubernetes.io/instance")
        return self.argo_tracking_id.partition(":")[0] or self.label(*labels)

    @property
    def flux_source(self) -> str:
        """Such as `HelmRelease flux-system/db`."""
        for kind, tool in (("HelmRelease", "helm"), ("Kustomization", "kustomize")):
            if name := self.label(f"{tool}.toolkit.fluxcd.io/name"):
                namespace = self.label(f"{tool}.toolkit.fluxcd.io/namespace")
                return f"{kind} {'/'.join(filter(None, [namespace, name]))}"
        return ""

    def is_released_with(self, other: "Released") -> bool:
        """A release can hold the charts of several products."""
        marks = (self.helm_namespace, other.helm_namespace), (self.chart[0], other.chart[0])
        differ = any(mine and theirs and mine != theirs for mine, theirs in marks)
        return bool(self.release) and self.release == other.release and not differ
