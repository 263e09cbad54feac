"""When a spec was last written, which no status tells."""

from datetime import datetime

from functions.core.model.face import Face, moment, parts, text
from functions.core.model.objects import Object


class ManagedWrite(Face):
    time = moment("time")
    subresource = text("subresource")


class Edited(Object):
    writes = parts("metadata.managedFields", ManagedWrite)

    @property
    def last_write(self) -> datetime | None:
        """None if the input does not tell."""
        return max((w.time for w in self.writes if w.time and not w.subresource), default=None)
