"""PackageManifests: what a catalog offers."""

from functions.core.model.face import Face, parts, text
from functions.core.model.objects import Kind, Listing, Object


class ChannelEntry(Face):
    name = text("name")


class PackageChannel(Face):
    name = text("name")
    head = text("currentCSV")
    entries = parts("entries", ChannelEntry)


class PackageManifest(Object):
    catalog_name = text("status.catalogSource")
    default_channel = text("status.defaultChannel")
    channels = parts("status.channels", PackageChannel)


PACKAGE_MANIFEST = Kind(
    *("packages.operators.coreos.com/v1", "PackageManifest", "packagemanifests", PackageManifest),
    listing=Listing.ON_DEMAND,
)
