"""What the catalogs offer in place of what a Subscription asks for."""

import difflib
from collections.abc import Sequence
from dataclasses import dataclass

from functions.core.model.view import View
from functions.core.operators.olm_messages import Clash
from functions.core.resources.catalogs import CatalogSource
from functions.core.resources.packages import PACKAGE_MANIFEST, PackageManifest
from functions.core.resources.subscriptions import Subscription

_MOST_LISTED = 12
_CHOICES = (Clash.NO_PACKAGE, Clash.NO_CHANNEL, Clash.NO_STARTING_CSV, Clash.NO_CANDIDATE)


@dataclass(frozen=True)
class Offer:
    key: str  # what is to be chosen: channel, package, startingCSV, or source as namespace/name
    choices: tuple[str, ...]
    sentence: str


def of_catalogs(catalogs: Sequence[CatalogSource]) -> Offer | None:
    names = tuple(sorted(f"{each.namespace}/{each.name}" for each in catalogs))
    listed = ", ".join(names[:_MOST_LISTED])
    return Offer("source", names, f"It can use {listed}.") if names else None


def instead(sub: Subscription, clash: Clash, view: View) -> Offer | None:
    if clash not in _CHOICES:
        return None
    if clash == Clash.NO_PACKAGE:
        return _of_packages(sub, _manifests(sub, view))
    if not (package := package_of(sub, view)):
        return None
    if clash == Clash.NO_STARTING_CSV and (channel := package.channel(sub.channel)):
        versions = tuple(each.name for each in channel.entries) or (channel.head,)
        listed = ", ".join(versions[:_MOST_LISTED])
        return Offer("startingCSV", versions, f"The channel has {listed}.")
    channels = tuple(each.name for each in package.channels)
    words = f"has the channels {', '.join(channels)}; the default is {package.default_channel}"
    return Offer("channel", channels, f"The package {words}.")


def package_of(sub: Subscription, view: View) -> PackageManifest | None:
    wanted = sub.source, sub.package
    return next((e for e in _manifests(sub, view) if (e.catalog_name, e.name) == wanted), None)


def _manifests(sub: Subscription, view: View) -> Sequence[PackageManifest]:
    spaces = dict.fromkeys([sub.namespace, sub.catalog.namespace])
    return next(filter(None, (view.list(PACKAGE_MANIFEST, each) for each in spaces)), ())


def _of_packages(sub: Subscription, manifests: Sequence[PackageManifest]) -> Offer | None:
    if others := [each for each in manifests if each.name == sub.package]:
        sources = tuple(f"{each.catalog_namespace}/{each.catalog_name}" for each in others)
        listed = ", ".join(each.catalog_name for each in others)
        return Offer("source", sources, f"It is in catalog {listed}.")
    own = [each.name for each in manifests if each.catalog_name == sub.source]
    names = tuple(difflib.get_close_matches(sub.package, own, _MOST_LISTED, 0))
    sentence = f"The catalog's most similar package names are {', '.join(names)}."
    return Offer("package", names, sentence) if names else None
