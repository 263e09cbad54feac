import json


class Records:
    """opmedic's Leases. Moving their times back stands in for waiting."""

    def __init__(self, cluster):
        self._cluster = cluster

    def leases(self, type_):
        return self._cluster.list("Lease", "opmedic", f"opmedic/type={type_}")

    def read(self, type_):
        annotations = (lease["metadata"]["annotations"] for lease in self.leases(type_))
        return [json.loads(each["opmedic/record"]) for each in annotations]

    def change(self, type_, change):
        for lease, record in zip(self.leases(type_), self.read(type_), strict=True):
            annotations = {"opmedic/record": json.dumps(record | change(record))}
            self._cluster.patch(lease, {"metadata": {"annotations": annotations}})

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
