import json

from functions.sandbox.client import AdminError, address


def _record_in(lease):
    return json.loads(lease["metadata"]["annotations"]["opmedic/record"])


class Records:
    """opmedic's Leases. Moving their times back stands in for waiting."""

    def __init__(self, cluster):
        self._cluster = cluster

    def leases(self, type_):
        return self._cluster.list("Lease", "opmedic", f"opmedic/type={type_}")

    def read(self, type_):
        return [_record_in(lease) for lease in self.leases(type_)]

    def change(self, type_, change):
        for lease in self.leases(type_):
            self._change(lease, change)

    def _change(self, lease, change):
        """Only the version that was read, or a message that was sent meanwhile would come back."""
        record = _record_in(lease)
        annotations = {"opmedic/record": json.dumps(record | change(record))}
        version = {"resourceVersion": lease["metadata"]["resourceVersion"]}
        try:
            self._cluster.patch(lease, {"metadata": {"annotations": annotations, **version}})
        except AdminError as error:
            if error.code != 409:
                raise
            self._change(self._cluster.get(*address(lease)), change)

    def age(self, seconds):
        times = ("since", "unseen_since", "doubted_since")
        self.change(
            "finding", lambda record: {k: record[k] - seconds for k in times if record.get(k)}
        )
        self.change(
            "repair", lambda record: {k: record[k] - seconds for k in ("time", "recovery_time")}
        )
        self.change("budget", lambda record: {"last": record["last"] - seconds})
        self.change("ceiling", lambda record: {"since": record["since"] - seconds})
        self.change(
            "grace",
            lambda record: {"since": {k: ms - seconds * 1000 for k, ms in record["since"].items()}},
        )
