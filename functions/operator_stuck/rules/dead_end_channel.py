"""OLM says AtLatestKnown both at the head of a channel, and where nothing leads to the head."""

from collections.abc import Iterator
from dataclasses import dataclass

from semver import Version

from functions.core.model.errors import ApiError
from functions.core.model.findings import Facts, Finding, Grace, Link
from functions.core.model.objects import OBJECT_NAME
from functions.core.model.once import grouped
from functions.core.model.operators import Stage
from functions.core.model.rule import Context
from functions.core.model.view import View
from functions.core.operators.allowances import DEADLINE
from functions.core.operators.olm_v0 import OlmV0
from functions.core.operators.rule import operator_rule
from functions.core.resources.catalogs import CATALOG_SOURCE
from functions.core.resources.csvs import Csv
from functions.core.resources.packages import PACKAGE_MANIFEST, PackageChannel, PackageManifest
from functions.core.resources.subscriptions import Subscription
from functions.operator_stuck.function import EXPLAIN_OPERATOR


@dataclass(frozen=True)
class DeadEndFacts(Facts):
    installed: str  # the names of the CSVs
    head: str
    channels: tuple[str, ...]  # those that lead on from the installed version


@operator_rule(
    EXPLAIN_OPERATOR, Stage.UPGRADE, only=OlmV0, gets=(CATALOG_SOURCE,), lists=(PACKAGE_MANIFEST,)
)
def dead_end_channel(operator: OlmV0, context: Context) -> Iterator[Finding]:
    sub, csv, view = operator.subscription, operator.csv, operator.view
    if not sub or not csv or not sub.looks_settled or not operator.is_installed:
        return
    catalog = view.get(sub.catalog)
    since = [csv.created, sub.last_updated, catalog.connection_changed if catalog else None]
    # A PackageManifest leaves out most edges. That OLM has had its time and found none shows more.
    if (catalog and not catalog.is_connected) or not operator.has_lasted(2 * DEADLINE, *since):
        return
    package = _package_of(sub, view)
    channel = package.channel(sub.channel) if package else None
    if not package or not channel or not _is_ahead(channel, csv) or _leads_on(channel, csv):
        return
    if not channel.entries and not any(each.has(csv.name) for each in package.channels):
        return  # nothing shows which versions the channel has
    others = tuple(c.name for c in package.channels if _is_ahead(c, csv) and _leads_on(c, csv))
    says = (
        f"{csv.name} is not in channel {channel.name}, and OLM has found no upgrade path from it "
        f"to the head, {channel.head}"
    )
    first = (
        f"First set spec.channel to {' or '.join(others)}, which upgrades it. Or use"
        if others
        else "Use"
    )
    yield Finding(
        sub,
        problem=f"This operator runs, but stays at {csv.version}: its channel has no upgrade.",
        evidence=says,
        remedy=f"{first} a catalog with the versions in between, or in which one replaces or "
        f"skips {csv.name}. Otherwise, if the operator's authors allow that jump, delete the "
        "Subscription and the CSV, keep the CRDs, and subscribe again with no startingCSV.",
        code="no-upgrade-path",
        facts=DeadEndFacts(csv.name, channel.head, others),
        chain=(Link(sub.ref, says),),
        grace=Grace.BEFORE_REPORT,  # nothing dates a change of the channel
    )


def _package_of(sub: Subscription, view: View) -> PackageManifest | None:
    """OLM's package server is often down, and that must not stop the other rules."""
    named = f"metadata.name={sub.package}" if OBJECT_NAME.fullmatch(sub.package) else ""
    try:
        listed = view.matching(PACKAGE_MANIFEST, fields=named)
    except ApiError:
        return None
    offered = grouped(listed, _origin).get((sub.catalog.namespace, sub.source, sub.package))
    return offered[-1] if offered else None


def _origin(package: PackageManifest) -> tuple[str, str, str]:
    return package.catalog_namespace, package.catalog_name, package.name


def _is_ahead(channel: PackageChannel, csv: Csv) -> bool:
    """One that is behind the installed version may yet catch up."""
    versions = channel.head_version, csv.version
    return all(map(Version.is_valid, versions)) and Version.parse(versions[0]) > versions[1]


def _leads_on(channel: PackageChannel, csv: Csv) -> bool:
    if channel.has(csv.name):
        return True
    version = Version.parse(csv.version)
    ranges = (each.split() for each in channel.head_skip_range.split("||"))
    try:
        return any(terms and all(map(version.match, terms)) for terms in ranges)
    except ValueError:
        return True  # OLM reads more forms of a range, such as wildcards
