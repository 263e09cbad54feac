"""An operator of OLM v1: a ClusterExtension."""

from dataclasses import dataclass
from datetime import datetime
from typing import Self

from functions.core.model.findings import Link
from functions.core.model.objects import AnyRef, Object
from functions.core.model.once import cached_property
from functions.core.model.rule import Scan
from functions.core.model.view import TolerantView
from functions.core.operators.allowances import START
from functions.core.operators.olm_v1_messages import failing_cluster_catalog
from functions.core.operators.operator import Operator, Setting
from functions.core.operators.recognition import crds_in
from functions.core.resources.extensions import (
    CLUSTER_CATALOG,
    EXTENSION,
    EXTENSION_LABEL,
    ClusterCatalog,
    Extension,
)
from functions.core.resources.workloads import DEPLOYMENT, Deployment


@dataclass
class OlmV1(Operator):
    root: Extension

    scans = (Scan(EXTENSION, is_optional=True),)
    gets = (CLUSTER_CATALOG,)
    lists = (DEPLOYMENT,)

    @classmethod
    def find(cls, obj: Object, view: TolerantView, now: datetime) -> Self | None:
        return cls(obj, view, now) if isinstance(obj, Extension) else None

    @property
    def installer(self) -> str:
        return "olm-v1"

    @property
    def package(self) -> str:
        return self.root.package

    @property
    def version(self) -> str:
        return self.root.version

    @property
    def namespace(self) -> str:
        return self.root.install_namespace

    @property
    def chain(self) -> tuple[Link, ...]:
        return (Link(self.ref, self.root.describe()),)

    @cached_property
    def workloads(self) -> list[Deployment]:
        return list(filter(self.owns, self.view.list(DEPLOYMENT, self.namespace, EXTENSION_LABEL)))

    @property
    def crds(self) -> list[AnyRef]:
        return [each.ref for each in self.view.index(crds_in, "").labelled if self.owns(each)]

    @property
    def release(self) -> str:
        return self.root.name

    def owns(self, obj: Object) -> bool:
        return obj.labels.get(EXTENSION_LABEL) == self.root.name

    def how_to_change(self, setting: Setting) -> str:
        if setting == Setting.SCOPE:
            return "Set that in the ClusterExtension's spec.config.inline.watchNamespace."
        if setting == Setting.RIGHTS:
            return "OLM undoes edits to its roles, so add a role and a binding of your own."
        if setting == Setting.PULL_SECRET:
            return "Add it to imagePullSecrets of the pod's service account, and delete the pod."
        return (
            "OLM undoes edits to the Deployment. Use the ClusterExtension's "
            "spec.config.inline.deploymentConfig if your OLM has that, or else another version of "
            "the bundle."
        )

    @property
    def is_installed(self) -> bool:
        return self.root.shows("Installed")

    @property
    def blamed_catalog(self) -> ClusterCatalog | None:
        return self.view.get(CLUSTER_CATALOG.ref("", catalog_blamed_by(self.root)))

    @property
    def has_failed_for_long(self) -> bool:
        """The condition's own time does not date the failure."""
        catalog = self.blamed_catalog
        since = [catalog.created, catalog.condition("Serving").since] if catalog else []
        return self.root.is_terminal or self.has_lasted(START, self.root.created, *since)


def catalog_blamed_by(extension: Extension) -> str:
    return failing_cluster_catalog(extension.progress.message) if extension.is_failing else ""
