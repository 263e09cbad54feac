"""PackageManifests: what a catalog offers."""

from functions.core.model.face import Face, parts, text
from functions.core.model.objects import Kind, Listing, Object


class Entry(Face):
    name = text("name")


class Channel(Face):
    name = text("name")
    head = text("currentCSV")
    entries = parts("entries", Entry)


class PackageManifest(Object):
    catalog_name = text("status.catalogSource")
    default_channel = text("status.defaultChannel")
    channels = parts("status.channels", Channel)


PACKAGE_MANIFEST = Kind(
    *("packages.operators.coreos.com/v1", "PackageManifest", "packagemanifests", PackageManifest),
    listing=Listing.ON_DEMAND,
)
