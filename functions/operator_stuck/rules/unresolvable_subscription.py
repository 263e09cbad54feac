import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from functions.core.model.findings import Facts, Finding, Grace, Link
from functions.core.model.objects import AnyRef, Object, shortened
from functions.core.model.operators import (
    Stage,
    Unproved,
    overdue,
    progressing,
)
from functions.core.model.rule import Context, Said
from functions.core.model.view import TolerantView
from functions.core.operators import olm_messages, unpacking
from functions.core.operators.allowances import MOMENT
from functions.core.operators.olm_messages import Clash, Unsatisfiable
from functions.core.operators.olm_v0 import OlmV0
from functions.core.operators.recognised import reason_of
from functions.core.operators.rule import operator_rule
from functions.core.resources.catalogs import CATALOG_SOURCE, CatalogSource
from functions.core.resources.cluster import NODE
from functions.core.resources.csvs import CSV
from functions.core.resources.operator_groups import EXCLUDES_GLOBAL_CATALOGS
from functions.core.resources.packages import PACKAGE_MANIFEST
from functions.core.resources.pods import POD
from functions.core.resources.subscriptions import SUBSCRIPTION, Subscription
from functions.operator_stuck import catalog_health, offers, resolution
from functions.operator_stuck.function import EXPLAIN_OPERATOR

_BY_ITSELF = "OLM then continues by itself."
_USUAL_GLOBAL_NAMESPACES = ("olm", "openshift-marketplace")
_WORDS = {
    Clash.NO_PACKAGE: (
        "catalog {catalog} has no package {about}",
        "Correct spec.name, or name a catalog that has the package.",
    ),
    Clash.NO_CHANNEL: (
        "package {package} has no channel {about} in catalog {catalog}",
        "Set spec.channel to one that exists. If the operator is installed, choose one that "
        "upgrades from its version.",
    ),
    Clash.NO_STARTING_CSV: (
        "its startingCSV {about} is not in channel {channel} of package {package}",
        "Correct spec.startingCSV, or remove it to get the head of the channel.",
    ),
    Clash.NO_CANDIDATE: (
        "channel {channel} of package {package} has no version left that can be used",
        "Choose another channel.",
    ),
    Clash.DEPRECATED: (
        "its only candidate, {about}, is deprecated",
        "Choose another channel or startingCSV.",
    ),
    Clash.DEPENDENCY: (
        "a dependency cannot be met: {about}",
        "Add a catalog that has the dependency, in this namespace or the global one. If another "
        "Subscription holds it at the wrong version, move that one's channel.",
    ),
    Clash.ONE_API: (
        "two operators ({everyone}) both provide the API {about}",
        "Keep one: delete the other's Subscription, and its CSV if it has one. Keep the CRDs, "
        "since deleting one deletes its objects.",
    ),
    Clash.ONE_PACKAGE: (
        "more than one Subscription or CSV ({everyone}) is for the same package {about}",
        "Keep one; {name} is the newest. Deleting a Subscription leaves the operator running.",
    ),
    Clash.OTHER: (
        "no set of versions meets its constraints",
        "opmedic does not know this conflict. Start from the message of ResolutionFailed.",
    ),
}
_CODES = {
    Clash.NO_PACKAGE: "no-package",
    Clash.NO_CHANNEL: "no-channel",
    Clash.NO_STARTING_CSV: "no-starting-csv",
    Clash.NO_CANDIDATE: "no-candidate",
    Clash.DEPRECATED: "deprecated",
    Clash.DEPENDENCY: "missing-dependency",
    Clash.ONE_API: "api-provided-twice",
    Clash.ONE_PACKAGE: "package-subscribed-twice",
}


@dataclass(frozen=True)
class ResolutionFacts(Facts):
    conflict: Unsatisfiable | None  # None if OLM did not get as far as its solver
    offer: offers.Offer | None = None
    # The Subscriptions and CSVs that clash, of which one must go. The oldest come first.
    rivals: tuple[AnyRef, ...] = ()


def _with_what_is_offered(finding: Finding, view: TolerantView) -> Finding:
    sub, facts = finding.subject, finding.facts
    if not isinstance(sub, Subscription) or not isinstance(facts, ResolutionFacts):
        return finding
    offer = offers.instead(sub, facts.conflict.clash, view) if facts.conflict else None
    if not offer:
        return finding
    return replace(
        finding, remedy=f"{finding.remedy} {offer.sentence}", facts=replace(facts, offer=offer)
    )


@operator_rule(
    EXPLAIN_OPERATOR,
    Stage.RESOLUTION,
    only=OlmV0,
    gets=(*resolution.GETS, NODE),
    lists=(*resolution.LISTS, CATALOG_SOURCE, PACKAGE_MANIFEST, POD),
    completes=_with_what_is_offered,
)
def unresolvable_subscription(operator: OlmV0, context: Context) -> Iterator[Said]:
    sub, conflict = operator.subscription, resolution.standing_conflict(operator)
    if sub and resolution.lacks_its_catalog(operator):
        is_late = operator.has_lasted(MOMENT, sub.created)
        yield _without_catalog(operator, sub) if is_late else _awaited(sub)
    if sub and (error := resolution.own_error(operator)):
        yield from _prevented(operator, error)
    if not sub or not conflict:
        return
    named = resolution.involved(operator, conflict)
    if conflict.clash == Clash.NO_CATALOG:
        yield from [_no_operators(operator, each) for each in named] or [
            overdue("resolution fails")
        ]
    elif conflict.clash != Clash.DEPENDENCY and (
        csv := resolution.unclaimed_csv(operator, conflict)
    ):
        yield _on(
            named[-1] if named else csv,
            operator,
            "unclaimed-csv",
            f"CSV {csv.name} is left from another install, and no Subscription names it",
            f"If {csv.name} is not needed, delete it; that stops its pods, and keeps its CRDs and "
            f"their objects. Never delete the CRDs. {_BY_ITSELF}",
            Link(csv.ref, "is not referenced by a Subscription"),
        )
    else:
        yield from _clash(operator, conflict, named, sub)


def _awaited(sub: Subscription) -> Unproved:
    return progressing(f"it waits for catalog {sub.source}")


def _no_operators(operator: OlmV0, sub: Subscription) -> Said:
    """OLM says the same of a catalog that has yet to start."""
    catalog = operator.view.get(sub.catalog)
    is_starting = catalog and catalog_health.is_starting(catalog, operator.view, operator.now)
    is_late = operator.has_lasted(MOMENT, sub.created, catalog.created if catalog else None)
    return _without_catalog(operator, sub) if is_late and not is_starting else _awaited(sub)


def _on(guilty: Object, operator: OlmV0, code: str, says: str, remedy: str, *tail: Link) -> Finding:
    # Only a blocked neighbour comes before the guilty one.
    head = operator.head if operator.ref != guilty.ref else ()
    failure = resolution.failure(operator)
    conflict = olm_messages.conflict_in(failure) if failure else None
    return Finding(
        guilty,
        problem=f"OLM cannot resolve {guilty.kind.name} {guilty.name}, so nothing in namespace "
        f"{guilty.namespace} installs or upgrades.",
        evidence=f"{says}; OLM reports {reason_of(failure, 'a failure')}" if failure else says,
        remedy=remedy,
        code=code,
        facts=ResolutionFacts(conflict, rivals=_rivals(operator, conflict) if conflict else ()),
        quote=shortened(failure.message) if failure else "",
        chain=(*head, Link(guilty.ref, says), *(each for each in tail if each.ref != guilty.ref)),
        affects=operator.everyone,
        blocks=tuple(sorted(s.name for s in operator.subscriptions if s.ref != guilty.ref)),
    )


def _rivals(operator: OlmV0, conflict: Unsatisfiable) -> tuple[AnyRef, ...]:
    if conflict.clash not in (Clash.ONE_API, Clash.ONE_PACKAGE, Clash.UNCLAIMED_CSV):
        return ()
    left = resolution.unclaimed_csv(operator, conflict)
    named = (each.ref for each in resolution.involved(operator, conflict))
    return (*([left.ref] if left else []), *named)


def _prevented(operator: OlmV0, error: str) -> Iterator[Finding]:
    words = set(re.findall(r"[-\w.]*\w", error))
    if csvs := [each for each in operator.view.list(CSV, operator.namespace) if each.name in words]:
        remedy = "Correct what OLM's message names, most often the CSV's properties annotation."
        yield _on(
            csvs[0],
            operator,
            "unreadable-csv",
            f"OLM cannot read CSV {csvs[0].name}",
            f"{remedy} {_BY_ITSELF}",
        )
    else:
        suspect = unpacking.suspects(list(operator.subscriptions), operator.view)[0]
        remedy = (
            "opmedic does not know this error. Start from the message of ResolutionFailed, and the "
            "logs of OLM's catalog-operator. OLM tries again within 15 minutes."
        )
        finding = _on(
            suspect,
            operator,
            "unknown-error",
            "an error that names no Subscription stops OLM",
            remedy,
        )
        yield replace(finding, grace=Grace.BEFORE_REPORT)


def _clash(
    operator: OlmV0, conflict: Unsatisfiable, named: list[Subscription], sub: Subscription
) -> Iterator[Finding]:
    csvs = (conflict.needy_bundle, *conflict.installed_csvs)
    owners = [each for each in operator.subscriptions if each.installed_csv in filter(None, csvs)]
    needy = [each for each in named if conflict.needy_bundle.startswith(f"{each.package}.")]
    guilty = (needy or named or owners or [min(operator.subscriptions, key=lambda s: s.name)])[-1]
    orphan = None if named or owners else sub.csv(conflict.needy_bundle, operator.view)
    says, remedy = (
        each.format(
            about=conflict.about,
            name=guilty.name,
            package=guilty.package,
            channel=guilty.channel or "(the default)",
            catalog=f"{guilty.catalog.namespace}/{guilty.source}",
            everyone=", ".join([s.name for s in named] if named[1:] else [guilty.name, *csvs[1:]]),
        )
        for each in _WORDS.get(conflict.clash, _WORDS[Clash.OTHER])
    )
    code, left = (
        _CODES.get(conflict.clash, "unsatisfiable"),
        resolution.unclaimed_csv(operator, conflict),
    )
    if left and left.name != conflict.needy_bundle:
        code = "held-by-unclaimed-csv"
        says += f"; CSV {left.name}, which no Subscription names, is in the way"
        remedy = f"Create a Subscription that upgrades {left.name}, or delete it but not its CRDs."
    yield _on(orphan or guilty, operator, code, says, f"{remedy} {_BY_ITSELF}")


def _without_catalog(operator: OlmV0, sub: Subscription) -> Finding:
    view, ref = operator.view, sub.catalog
    name, exists = f"{ref.namespace}/{ref.name}", bool(view.get(ref))
    health = sub.condition("CatalogSourcesUnhealthy")
    sees_none = health.reason == "NoCatalogSourcesFound" and ref.namespace != sub.namespace
    said = olm_messages.missing_catalog(health) or sees_none
    excluding = [each.name for each in operator.groups if each.global_catalogs_excluded == "true"]
    offer = None
    if exists and excluding and ref.namespace != sub.namespace:
        code = "global-catalogs-excluded"
        says = f"OperatorGroup {excluding[0]} excludes global catalogs such as {name}"
        remedy = f"Remove its annotation {EXCLUDES_GLOBAL_CATALOGS}, or use a local catalog."
    elif exists and said:
        code = "catalog-not-visible"
        says = f"catalog {name} is neither in namespace {sub.namespace} nor in the global one"
        remedy = "Move the CatalogSource to one of those two, and set spec.sourceNamespace to it."
    elif exists:
        code = "empty-catalog"
        says = f"OLM finds no operators in catalog {name}"
        remedy = "Check that it is not empty, and that it is in this namespace or the global one."
    elif twin := next((each for each in _visible(sub, view) if each.name == ref.name), None):
        code = "wrong-catalog-namespace"
        says = f"there is no catalog {name}, but there is {twin.namespace}/{ref.name}"
        remedy = f"Set spec.sourceNamespace to {twin.namespace}."
        offer = offers.of_catalogs([twin])
    else:
        code, says, offer = (
            "no-catalog",
            f"OLM finds no catalog {name}",
            offers.of_catalogs(_visible(sub, view)),
        )
        if twin := next((e for e in view.list(CATALOG_SOURCE) if e.name == ref.name), None):
            says += f"; OLM does not look in {twin.namespace}, which has one of that name"
        remedy = (
            f"Create the CatalogSource in namespace {sub.namespace} or in OLM's global one, or "
            "name another in spec.source and spec.sourceNamespace."
        ) + (f" {offer.sentence}" if offer else "")
    sharing = _all_without_catalog(operator, sub) if view.is_gone(ref) else [sub]
    if sharing[1:]:
        says += f"; {len(sharing)} Subscriptions name it"
    first = sharing[0]
    home = operator if first.namespace == operator.namespace else replace(operator, root=first)
    finding = _on(first, home, code, says, f"{remedy} {_BY_ITSELF}")
    if offer:
        finding = replace(finding, facts=ResolutionFacts(None, offer))
    if sharing[1:]:
        finding = replace(finding, chain=(*operator.head, Link(ref, "does not exist")))
    return finding.affecting([*operator.everyone, *(each.ref for each in sharing)])


def _all_without_catalog(operator: OlmV0, sub: Subscription) -> list[Subscription]:
    """One lost catalog is one fault. Those that have nothing installed come first."""
    everyone = operator.view.list(SUBSCRIPTION) or operator.subscriptions
    same = [each for each in everyone if each.catalog == sub.catalog and not each.is_being_deleted]
    return sorted(same or [sub], key=lambda s: (bool(s.installed_csv), s.namespace, s.name))


def _visible(sub: Subscription, view: TolerantView) -> list[CatalogSource]:
    """OLM looks in its own namespace and the global one, which only its catalogHealth shows."""
    shown = {each.namespace for each in sub.catalog_health} - {sub.namespace, ""}
    spaces = {sub.namespace, *(shown or _USUAL_GLOBAL_NAMESPACES)}
    catalogs = view.list(CATALOG_SOURCE) or view.list(CATALOG_SOURCE, sub.catalog.namespace)
    return [each for each in catalogs if each.namespace in spaces]
