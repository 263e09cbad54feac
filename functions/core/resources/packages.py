"""PackageManifests: what a catalog offers."""

from functions.core.model.face import Face, parts, text
from functions.core.model.objects import Kind, Listing, Object


class ChannelEntry(Face):
    name = text("name")


class PackageChannel(Face):
    name = text("name")
    head = text("currentCSV")
    head_version = text("currentCSVDesc.version")
    head_skip_range = text("currentCSVDesc.annotations", "olm.skipRange")
    entries = parts("entries", ChannelEntry)  # an old OLM lists none

    def has(self, csv: str) -> bool:
        return csv == self.head or any(each.name == csv for each in self.entries)


class PackageManifest(Object):
    catalog_name = text("status.catalogSource")
    catalog_namespace = text("status.catalogSourceNamespace")
    default_channel = text("status.defaultChannel")
    channels = parts("status.channels", PackageChannel)

    def channel(self, name: str) -> PackageChannel | None:
        """The default one, if given no name."""
        wanted = name or self.default_channel
        return next((each for each in self.channels if each.name == wanted), None)


PACKAGE_MANIFEST = Kind(
    "packages.operators.coreos.com/v1",
    "PackageManifest",
    "packagemanifests",
    PackageManifest,
    is_aggregated=True,
    listing=Listing.ON_DEMAND,
)
