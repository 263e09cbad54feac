import difflib
import re
from collections.abc import Iterator
from dataclasses import replace

from functions.core.model.findings import Finding, Grace, Link
from functions.core.model.objects import Object, shortened
from functions.core.model.rule import rule
from functions.core.model.view import TolerantView
from functions.core.operators import olm_messages, unpacking
from functions.core.operators.allowances import MOMENT
from functions.core.operators.olm_messages import Clash, Conflict
from functions.core.resources.catalogs import CATALOG_SOURCE
from functions.core.resources.csvs import CSV
from functions.core.resources.operator_groups import EXCLUDES_GLOBAL_CATALOGS
from functions.core.resources.packages import PACKAGE_MANIFEST
from functions.core.resources.subscriptions import SUBSCRIPTION, Subscription
from functions.operator_stuck import catalog_health, resolution
from functions.operator_stuck.checks import GETS, LISTS, operator_check
from functions.operator_stuck.function import EXPLAIN_OPERATOR
from functions.operator_stuck.install import Install

_BY_ITSELF = "OLM then goes on by itself."
_MOST_LISTED = 12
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
    Clash.OTHER: ("no set of versions meets its constraints", "Mend what OLM's message names."),
}


def _with_what_is_offered(finding: Finding, view: TolerantView) -> Finding:
    sub = finding.subject
    conflict = olm_messages.conflict_in(sub.condition("ResolutionFailed"))
    choices = (Clash.NO_PACKAGE, Clash.NO_CHANNEL, Clash.NO_STARTING_CSV, Clash.NO_CANDIDATE)
    if not isinstance(sub, Subscription) or not conflict or conflict.clash not in choices:
        return finding
    offer = _offer(sub, conflict, view)
    return replace(finding, remedy=f"{finding.remedy} {offer}") if offer else finding


@rule(
    EXPLAIN_OPERATOR,
    SUBSCRIPTION,
    gets=GETS,
    lists=(*LISTS, PACKAGE_MANIFEST),
    explains=("unexplained-operator",),
    completes=_with_what_is_offered,
)
@operator_check
def unresolvable_subscription(install: Install) -> Iterator[Finding]:
    sub, conflict = install.subscription, resolution.standing_conflict(install)
    if sub and resolution.lacks_its_catalog(install) and install.has_lasted(MOMENT, sub.created):
        yield _without_catalog(install, sub)
    if sub and (error := resolution.own_error(install)):
        yield from _prevented(install, error)
    if not sub or not conflict:
        return
    named = resolution.involved(install, conflict)
    if conflict.clash == Clash.NO_CATALOG:
        for guilty in named:
            catalog = install.view.get(guilty.catalog)
            if install.has_lasted(MOMENT, guilty.created, catalog.created if catalog else None):
                is_starting = catalog and catalog_health.is_starting(
                    catalog, install.view, install.now
                )
                yield from () if is_starting else [_without_catalog(install, guilty)]
    elif conflict.clash != Clash.DEPENDENCY and (
        csv := resolution.unclaimed_csv(install, conflict)
    ):
        yield _on(
            named[-1] if named else csv,
            install,
            f"CSV {csv.name} is left from another install, and no Subscription names it",
            f"If {csv.name} is not needed, delete it; that stops its pods, and keeps its CRDs and "
            f"their objects. Never delete the CRDs. {_BY_ITSELF}",
            Link(csv.ref, "is not referenced by a Subscription"),
        )
    else:
        yield from _clash(install, conflict, named, sub)


def _on(guilty: Object, install: Install, says: str, remedy: str, *tail: Link) -> Finding:
    # Only a blocked neighbour comes before the guilty one.
    head = install.head if install.operator.ref != guilty.ref else ()
    failure = resolution.failure(install)
    return Finding(
        guilty,
        problem=f"OLM cannot resolve {guilty.kind.name} {guilty.name}, so nothing in namespace "
        f"{guilty.namespace} installs or upgrades.",
        evidence=f"{says}; OLM says: {shortened(failure.message)}" if failure else says,
        remedy=remedy,
        chain=(*head, Link(guilty.ref, says), *(each for each in tail if each.ref != guilty.ref)),
        affects=install.everyone,
        blocks=tuple(sorted(s.name for s in install.subscriptions if s.ref != guilty.ref)),
    )


def _prevented(install: Install, error: str) -> Iterator[Finding]:
    words = set(re.findall(r"[-\w.]*\w", error))
    if csvs := [each for each in install.view.list(CSV, install.namespace) if each.name in words]:
        remedy = "Mend what the message names, most often its properties annotation."
        yield _on(csvs[0], install, f"OLM cannot read CSV {csvs[0].name}", f"{remedy} {_BY_ITSELF}")
    else:
        suspect = unpacking.suspects(list(install.subscriptions), install.view)[0]
        remedy = "Mend what the message names. OLM tries again within 15 minutes."
        finding = _on(suspect, install, "an error that names no Subscription stops OLM", remedy)
        yield replace(finding, grace=Grace.BEFORE_REPORT)


def _clash(
    install: Install, conflict: Conflict, named: list[Subscription], sub: Subscription
) -> Iterator[Finding]:
    csvs = (conflict.needy_bundle, *conflict.installed_csvs)
    owners = [each for each in install.subscriptions if each.installed_csv in filter(None, csvs)]
    needy = [each for each in named if conflict.needy_bundle.startswith(f"{each.package}.")]
    guilty = (needy or named or owners or [min(install.subscriptions, key=lambda s: s.name)])[-1]
    orphan = None if named or owners else sub.csv(conflict.needy_bundle, install.view)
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
    left = resolution.unclaimed_csv(install, conflict)
    if left and left.name != conflict.needy_bundle:
        says += f"; CSV {left.name}, which no Subscription names, is in the way"
        remedy = f"Make a Subscription that upgrades {left.name}, or delete it but not its CRDs."
    yield _on(orphan or guilty, install, says, f"{remedy} {_BY_ITSELF}")


def _without_catalog(install: Install, sub: Subscription) -> Finding:
    view, ref = install.view, sub.catalog
    name, exists = f"{ref.namespace}/{ref.name}", bool(view.get(ref))
    said = olm_messages.missing_catalog(sub.condition("CatalogSourcesUnhealthy"))
    excluding = [each.name for each in install.groups if each.global_catalogs_excluded == "true"]
    if exists and excluding and ref.namespace != sub.namespace:
        says = f"OperatorGroup {excluding[0]} shuts out global catalogs such as {name}"
        remedy = f"Remove its annotation {EXCLUDES_GLOBAL_CATALOGS}, or use a local catalog."
    elif exists and said:
        says = f"catalog {name} is neither in namespace {sub.namespace} nor in the global one"
        remedy = "Move the CatalogSource to one of those two, and set spec.sourceNamespace to it."
    elif exists:
        says = f"OLM finds no operators in catalog {name}"
        remedy = "Check that it is not empty, and that it is in this namespace or the global one."
    elif twins := [each for each in view.list(CATALOG_SOURCE) if each.name == ref.name]:
        says = f"there is no catalog {name}, but there is {twins[0].namespace}/{ref.name}"
        remedy = f"Set spec.sourceNamespace to {twins[0].namespace}."
    else:
        others = ", ".join(each.name for each in view.list(CATALOG_SOURCE, ref.namespace))
        says = f"OLM finds no catalog {name}" + (f"; that namespace has {others}" if others else "")
        remedy = "Correct spec.source and spec.sourceNamespace, or make the CatalogSource."
    sharing = _all_without_catalog(install, sub) if view.is_gone(ref) else [sub]
    if sharing[1:]:
        says += f"; {len(sharing)} Subscriptions name it"
    first = sharing[0]
    home = install if first.namespace == install.namespace else replace(install, operator=first)
    finding = _on(first, home, says, f"{remedy} {_BY_ITSELF}")
    if sharing[1:]:
        finding = replace(finding, chain=(*install.head, Link(ref, "does not exist")))
    return finding.affecting([*install.everyone, *(each.ref for each in sharing)])


def _all_without_catalog(install: Install, sub: Subscription) -> list[Subscription]:
    """One lost catalog is one fault. Those that have nothing installed come first."""
    everyone = install.view.list(SUBSCRIPTION) or install.subscriptions
    same = [each for each in everyone if each.catalog == sub.catalog and not each.is_being_deleted]
    return sorted(same or [sub], key=lambda s: (bool(s.installed_csv), s.namespace, s.name))


def _offer(sub: Subscription, conflict: Conflict, view: TolerantView) -> str:
    spaces = dict.fromkeys([sub.namespace, sub.catalog.namespace])
    manifests = next(filter(None, (view.list(PACKAGE_MANIFEST, each) for each in spaces)), ())
    own = [each for each in manifests if each.catalog_name == sub.source]
    package = next((each for each in own if each.name == sub.package), None)
    if conflict.clash == Clash.NO_PACKAGE:
        if others := [each.catalog_name for each in manifests if each.name == sub.package]:
            return f"It is in catalog {', '.join(others)}."
        names = difflib.get_close_matches(sub.package, [m.name for m in own], _MOST_LISTED, 0)
        return f"The catalog's nearest packages are {', '.join(names)}." if names else ""
    if not package:
        return ""
    for channel in package.channels if conflict.clash == Clash.NO_STARTING_CSV else ():
        if channel.name == (sub.channel or package.default_channel):
            versions = [each.name for each in channel.entries[:_MOST_LISTED]] or [channel.head]
            return f"The channel has {', '.join(versions)}."
    channels = ", ".join(each.name for each in package.channels)
    return f"The package has the channels {channels}; the default is {package.default_channel}."
