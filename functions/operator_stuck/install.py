"""One operator's objects, from its Subscription to its Deployments. Each is read when needed."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property

from functions.core.model.findings import Link
from functions.core.model.objects import AnyRef, Object
from functions.core.model.view import TolerantView, View
from functions.core.operators.allowances import has_lasted
from functions.core.resources.csvs import CSV, OWNER_LABEL, Csv
from functions.core.resources.extensions import EXTENSION_LABEL, Extension
from functions.core.resources.install_plans import InstallPlan
from functions.core.resources.operator_groups import OPERATOR_GROUP, OperatorGroup
from functions.core.resources.services import API_SERVICE, ApiService
from functions.core.resources.subscriptions import SUBSCRIPTION, Subscription
from functions.core.resources.workloads import DEPLOYMENT, Deployment


@dataclass
class Install:
    operator: Subscription | Csv | Extension
    view: TolerantView
    now: datetime

    @property
    def subscription(self) -> Subscription | None:
        return self.operator if isinstance(self.operator, Subscription) else None

    @property
    def extension(self) -> Extension | None:
        return self.operator if isinstance(self.operator, Extension) else None

    @cached_property
    def namespace(self) -> str:
        return self.extension.install_namespace if self.extension else self.operator.namespace

    @cached_property
    def subscriptions(self) -> Sequence[Subscription]:
        """All of its namespace, which OLM resolves together."""
        return self.view.list(SUBSCRIPTION, self.namespace) or (
            [self.subscription] if self.subscription else []
        )

    @cached_property
    def groups(self) -> Sequence[OperatorGroup]:
        return () if self.extension else self.view.list(OPERATOR_GROUP, self.namespace)

    @cached_property
    def csv(self) -> Csv | None:
        """The newest that exists."""
        if not (sub := self.subscription):
            return self.operator if isinstance(self.operator, Csv) else None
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
    def silent_apis(self) -> list[ApiService]:
        """The APIServices of its CSV that do not answer."""
        owned = self.csv.owned_api_services if self.csv else []
        apis = (self.view.get(API_SERVICE.ref("", f"{a.version}.{a.group}")) for a in owned)
        return [each for each in apis if each and each.condition("Available").status == "False"]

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
        if not self.extension and not self.csv:
            return []
        label = EXTENSION_LABEL if self.extension else OWNER_LABEL
        labelled = {each.name: each for each in self.view.list(DEPLOYMENT, self.namespace, label)}
        if not self.deployment_names:
            owner = self.csv or self.operator
            return [each for each in labelled.values() if each.labels[label] == owner.name]
        found = (
            labelled.get(name) or self.view.get(DEPLOYMENT.ref(self.namespace, name))
            for name in self.deployment_names
        )
        return list(filter(None, found))

    @property
    def everyone(self) -> tuple[AnyRef, ...]:
        """Whom a fault of the whole namespace affects."""
        return tuple(each.ref for each in self.subscriptions)

    def waiting_for(self, plan: InstallPlan) -> list[Subscription]:
        return [each for each in self.subscriptions if each.current_csv in plan.csv_names]

    def has_lasted(self, allowance: timedelta, *times: datetime | None) -> bool:
        return has_lasted(allowance, self.now, *times)

    @property
    def head(self) -> tuple[Link, ...]:
        """The first link of each chain."""
        return (Link(self.operator.ref, self.operator.describe()),)

    @property
    def chain_to_plan(self) -> tuple[Link, ...]:
        plan = self.plan
        return (*self.head, Link(plan.ref, plan.phase or "no status")) if plan else self.head

    @property
    def chain_to_csv(self) -> tuple[Link, ...]:
        if not self.csv or self.csv is self.operator:
            return self.chain_to_plan
        return (*self.chain_to_plan, Link(self.csv.ref, self.csv.describe()))


def successor_of(csv: Csv, view: View) -> Csv | None:
    return next((each for each in view.list(CSV, csv.namespace) if each.replaces == csv.name), None)


def install_of(obj: Object, view: View, now: datetime) -> Install | None:
    """None if the object is no operator, or is a part of another."""
    tolerant = TolerantView(view)
    if isinstance(obj, Subscription | Extension):
        return Install(obj, tolerant, now)
    if not isinstance(obj, Csv) or not obj.has_label(CSV.selector):
        return None
    subscriptions = tolerant.list(SUBSCRIPTION, obj.namespace)
    if any(obj.name in (each.installed_csv, each.current_csv) for each in subscriptions):
        return None
    if obj.is_copy or (obj.phase != "Succeeded" and successor_of(obj, tolerant)):
        return None
    # One that is on its way in or out belongs to the Subscription of its package.
    if obj.phase != "Succeeded" and any(
        (obj.is_leaving and each.package == obj.package)
        or (obj.replaces and obj.replaces == each.installed_csv)
        for each in subscriptions
    ):
        return None
    return Install(obj, tolerant, now)
