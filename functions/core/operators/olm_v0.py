"""An operator of OLM v0: a Subscription with its CSV, or a CSV that no Subscription names."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from operator import attrgetter
from typing import Self

from functions.core.model.findings import Link
from functions.core.model.objects import AnyRef, Object
from functions.core.model.once import cached_property, grouped
from functions.core.model.rule import Scan
from functions.core.model.view import TolerantView, View
from functions.core.operators.allowances import DEADLINE, START
from functions.core.operators.operator import Operator, Setting
from functions.core.operators.scope import WatchScope
from functions.core.resources.cluster import CRD
from functions.core.resources.csvs import CSV, OWNER_LABEL, Csv, owning_csv
from functions.core.resources.install_plans import INSTALL_PLAN, InstallPlan
from functions.core.resources.operator_groups import OPERATOR_GROUP, OperatorGroup
from functions.core.resources.subscriptions import SUBSCRIPTION, Subscription
from functions.core.resources.workloads import DEPLOYMENT, Deployment

FALLS_OF_A_FLAP = 3
_NAME, _INSTALLED, _CURRENT = map(attrgetter, ("name", "installed_csv", "current_csv"))

_IN_THE_SUBSCRIPTION = {
    Setting.RESOURCES: "Set that in the Subscription's spec.config.resources. It replaces the "
    "requests and limits of every container, so give all of them.",
    Setting.PLACEMENT: "Set that in the Subscription's spec.config, since OLM undoes other edits.",
    Setting.ENVIRONMENT: "Set that in the Subscription's spec.config.env.",
}


@dataclass
class OlmV0(Operator):
    root: Subscription | Csv

    scans = (Scan(SUBSCRIPTION), Scan(CSV, is_optional=True))
    gets = (CSV, INSTALL_PLAN, DEPLOYMENT)
    lists = (SUBSCRIPTION, CSV, OPERATOR_GROUP, DEPLOYMENT)

    @classmethod
    def find(cls, obj: Object, view: TolerantView, now: datetime) -> Self | None:
        if isinstance(obj, Subscription) or (isinstance(obj, Csv) and _stands_alone(obj, view)):
            return cls(obj, view, now)
        return None

    @property
    def installer(self) -> str:
        return "olm-v0"

    @property
    def package(self) -> str:
        return self.root.package or ("" if self.subscription else self.root.name.partition(".")[0])

    @property
    def version(self) -> str:
        return self.csv.version if self.csv else ""

    @property
    def workloads(self) -> list[Deployment]:
        """Those of a broken version that does not step aside are not yet this one's."""
        return [] if self.blocking_csv else self.deployments

    @property
    def crds(self) -> list[AnyRef]:
        return [CRD.ref("", each.name) for each in (self.csv.owned_crds if self.csv else [])]

    @property
    def release(self) -> str:
        return self.csv.name if self.csv else ""

    @property
    def watch_scope(self) -> WatchScope | None:
        if len(self.groups) != 1 or not (targets := self.groups[0].targets):
            return None
        return WatchScope(frozenset(targets) - {""}, f"OperatorGroup {self.groups[0].name}")

    def owns(self, obj: Object) -> bool:
        return bool(self.csv and owning_csv(obj) == self.csv.ref)

    def how_to_change(self, setting: Setting) -> str:
        if setting == Setting.SCOPE:
            return "Set that in the OperatorGroup's spec.targetNamespaces, if the CSV supports it."
        if setting == Setting.RIGHTS:
            return "OLM undoes edits to its roles, so add a role and a binding of your own."
        if setting == Setting.PULL_SECRET:
            return "Add it to imagePullSecrets of the pod's service account, and delete the pod."
        where = _IN_THE_SUBSCRIPTION.get(setting) if self.subscription else None
        return (
            f"{where or 'Make the change in the CSV, since OLM undoes other edits.'} OLM does not "
            "update a Deployment that is down. Make the same change in the Deployment, or delete "
            "it, and OLM recreates it with your change within 5 minutes."
        )

    @property
    def is_installed(self) -> bool:
        return bool(self.csv and self.csv.phase == "Succeeded" and not self.csv.is_being_deleted)

    @property
    def was_seen_down(self) -> bool:
        """A pod in a crash loop can be Ready between its crashes, and its CSV Succeeded."""
        history = self.csv.history if self.csv else []
        falls = [each.time for each in history if each.reason == "ComponentUnhealthy"]
        recent = [time for time in falls if not self.has_lasted(3 * DEADLINE, time)]
        return len(recent) >= FALLS_OF_A_FLAP and not self.has_lasted(START, *recent)

    @property
    def subscription(self) -> Subscription | None:
        return self.root if isinstance(self.root, Subscription) else None

    @cached_property
    def subscriptions(self) -> Sequence[Subscription]:
        """All of its namespace, which OLM resolves together."""
        return self.view.list(SUBSCRIPTION, self.namespace) or (
            [self.subscription] if self.subscription else []
        )

    @cached_property
    def groups(self) -> Sequence[OperatorGroup]:
        return self.view.list(OPERATOR_GROUP, self.namespace)

    @cached_property
    def csv(self) -> Csv | None:
        """The newest that exists."""
        if not (sub := self.subscription):
            return self.root if isinstance(self.root, Csv) else None
        csvs = (sub.csv(name, self.view) for name in (sub.current_csv, sub.installed_csv))
        csv = next((each for each in csvs if each and not each.is_copy), None)
        # The Subscription learns of a successor a little after OLM has made it.
        return (successor_of(csv, self.view) or csv) if csv and csv.is_leaving else csv

    @cached_property
    def old_csv(self) -> Csv | None:
        """The one that is being replaced."""
        return self.view.get(CSV.ref(self.namespace, self.csv.replaces)) if self.csv else None

    @cached_property
    def blocking_csv(self) -> Csv | None:
        """The old one, if it is broken: only a Succeeded CSV steps aside."""
        old = self.old_csv if self.csv and self.csv.phase == "Pending" else None
        return old if old and not old.is_leaving and old.phase != "Succeeded" else None

    @cached_property
    def plan(self) -> InstallPlan | None:
        """Only while it has a bearing: a plan also names those that it has nothing to do for."""
        sub, csv = self.subscription, self.csv
        if not sub:
            return None
        is_installed = csv and csv.name == sub.current_csv and csv.phase == "Succeeded"
        if is_installed and not (sub.shows("InstallPlanPending") or sub.shows("InstallPlanFailed")):
            return None
        plan = sub.plan(self.view)
        return None if plan and is_installed and sub.current_csv not in plan.csv_names else plan

    @cached_property
    def deployment_names(self) -> list[str]:
        return [each.name for each in self.csv.deployments] if self.csv else []

    @cached_property
    def deployments(self) -> list[Deployment]:
        """By label first, since a walk answers that for all operators from one list."""
        if not self.csv:
            return []
        labelled = self.view.list(DEPLOYMENT, self.namespace, OWNER_LABEL)
        if not self.deployment_names:
            return [each for each in labelled if each.labels[OWNER_LABEL] == self.csv.name]
        named = grouped(labelled, _NAME)
        found = (
            named[name][0] if name in named else self.view.get(DEPLOYMENT.ref(self.namespace, name))
            for name in self.deployment_names
        )
        return list(filter(None, found))

    @property
    def everyone(self) -> tuple[AnyRef, ...]:
        """Whom a fault of the whole namespace affects."""
        return tuple(each.ref for each in self.subscriptions)

    def waiting_for(self, plan: InstallPlan) -> list[Subscription]:
        return [each for each in self.subscriptions if each.current_csv in plan.csv_names]

    @property
    def head(self) -> tuple[Link, ...]:
        """The first link of each chain."""
        return (Link(self.ref, self.root.describe()),)

    @property
    def chain_to_plan(self) -> tuple[Link, ...]:
        plan = self.plan
        return (*self.head, Link(plan.ref, plan.phase or "no status")) if plan else self.head

    @property
    def chain(self) -> tuple[Link, ...]:
        if not self.csv or self.csv is self.root:
            return self.chain_to_plan
        return (*self.chain_to_plan, Link(self.csv.ref, self.csv.describe()))


def successor_of(csv: Csv, view: View) -> Csv | None:
    return next((each for each in view.list(CSV, csv.namespace) if each.replaces == csv.name), None)


def _stands_alone(csv: Csv, view: View) -> bool:
    if not csv.has_label(CSV.selector):
        return False
    subscriptions = view.list(SUBSCRIPTION, csv.namespace)
    if any(csv.name in grouped(subscriptions, key) for key in (_INSTALLED, _CURRENT)):
        return False
    if csv.is_copy or csv.phase == "Succeeded":
        return not csv.is_copy
    # One that is on its way in or out belongs to the Subscription of its package.
    return not successor_of(csv, view) and not any(
        (csv.is_leaving and each.package == csv.package)
        or (csv.replaces and csv.replaces == each.installed_csv)
        for each in subscriptions
    )
