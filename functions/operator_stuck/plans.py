"""What a finding about an InstallPlan carries."""

from dataclasses import dataclass

from functions.core.model.findings import Facts
from functions.core.model.objects import Ref
from functions.core.resources.install_plans import InstallPlan


@dataclass(frozen=True)
class PlanFacts(Facts):
    plan: Ref[InstallPlan]
    installs: tuple[str, ...]  # the names of its CSVs


def facts_of(plan: InstallPlan) -> PlanFacts:
    return PlanFacts(plan.ref, tuple(plan.csv_names))
