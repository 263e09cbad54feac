"""Leases and Events. opmedic keeps its own records in them, and reads those of others."""

from collections.abc import Iterable, Sequence
from datetime import datetime

from functions.core.model.face import mapping, moment, number, text
from functions.core.model.objects import Explained, Kind, Listing, Object
from functions.core.model.once import grouped
from functions.core.model.view import View


class Lease(Object):
    record = text("metadata.annotations", "opmedic/record")
    about = text("metadata.annotations", "opmedic/about")
    spec = mapping("spec")
    renewed = moment("spec.renewTime")
    seconds = number("spec.leaseDurationSeconds")
    holder = text("spec.holderIdentity")


class Event(Object, Explained):
    about_kind = text("involvedObject.kind")
    about_name = text("involvedObject.name")
    about_field = text("involvedObject.fieldPath")
    type = text("type")
    first_seen = moment("firstTimestamp")
    last_timestamp = moment("lastTimestamp")
    last_in_series = moment("series.lastObservedTime")
    event_time = moment("eventTime")

    @property
    def last_seen(self) -> datetime | None:
        return self.last_in_series or self.last_timestamp or self.event_time or self.created

    def concerns(self, container: str) -> bool:
        """One about the whole pod concerns each of its containers."""
        return not self.about_field or self.about_field.endswith(f"{{{container}}}")


LEASE = Kind("coordination.k8s.io/v1", "Lease", "leases", Lease, listing=Listing.ON_DEMAND)
EVENT = Kind("v1", "Event", "events", Event, short_names=("ev",), listing=Listing.ON_DEMAND)


def warnings_about(obj: Object, view: View, *reasons: str) -> list[Event]:
    """The newest first."""
    return newest_first(each for each in events_about(obj, view) if each.reason in reasons)


def events_about(obj: Object, view: View) -> Sequence[Event]:
    events = view.list(EVENT, obj.namespace or "default")
    return grouped(events, _subject_of).get((obj.kind.name, obj.name), ())


def _subject_of(event: Event) -> tuple[str, str]:
    return event.about_kind, event.about_name


def newest_first(events: Iterable[Event]) -> list[Event]:
    return sorted(events, key=lambda e: e.last_seen.timestamp() if e.last_seen else 0, reverse=True)
