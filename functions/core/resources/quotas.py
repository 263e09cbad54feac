"""ResourceQuotas."""

from decimal import Decimal

from functions.core.model.face import mapping, parts, text, texts
from functions.core.model.objects import Kind, Listing
from functions.core.resources.releases import Released
from functions.core.resources.selectors import SelectorTerm


def amount(quantity: object) -> Decimal:
    """0 if it is no quantity."""
    # It takes half a second to import, and few checks come this far.
    from kubernetes.utils import parse_quantity

    try:
        parsed = Decimal(parse_quantity(quantity))
    except (ValueError, TypeError, ArithmeticError):
        return Decimal(0)
    return parsed if parsed.is_finite() else Decimal(0)


class QuotaScope(SelectorTerm):
    key = text("scopeName")


class ResourceQuota(Released):
    scopes = texts("spec.scopes")
    scope_terms = parts("spec.scopeSelector.matchExpressions", QuotaScope)
    limits = mapping("spec.hard")  # in force once the status has them too
    hard = mapping("status.hard")
    used = mapping("status.used")

    def applies_to(self, *scopes: str) -> bool:
        """To a pod that is in these scopes, and has no priority class."""
        pod = dict.fromkeys(scopes, "")
        return set(self.scopes) <= set(scopes) and all(t.is_met_by(pod) for t in self.scope_terms)

    def lacks_room_for(self, resource: str, quantity: str) -> bool:
        if resource not in self.hard:
            return False
        needed = amount(self.used.get(resource, 0)) + amount(quantity)
        return needed > amount(self.hard[resource])

    def describe(self, resource: str) -> str:
        return f"{resource}: {self.used.get(resource, 0)} used of {self.hard.get(resource)}"


RESOURCE_QUOTA = Kind(
    "v1",
    "ResourceQuota",
    "resourcequotas",
    ResourceQuota,
    short_names=("quota",),
    listing=Listing.ON_DEMAND,
)
