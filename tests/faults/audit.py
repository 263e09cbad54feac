"""Holds the records of repairs and findings against what was written, and what the sink got.

Like the oracle, it knows only the stored formats, and imports none of the code.
"""

import json
from collections import Counter


class Audit:
    def __init__(self, sink):
        self.sink = sink
        # Uids. They outlast an episode, since a process writes a record late if it has to.
        self.written = set()
        self.start()

    def start(self):
        self.sink.reset()
        self.stored = {}  # an announcement's id -> its type, rule and name
        self.history = {}  # a repair's id -> its rule

    def note(self, lease):
        """A record was stored. Returns what is wrong with it."""
        record = json.loads(lease["metadata"]["annotations"]["opmedic/record"])
        for message in record.get("outbox", []):
            type_ = message["type"].removeprefix("opmedic.finding.")
            self.stored[message["id"]] = (type_, *_key(record["finding"] | record["lasts_under"]))
        if lease["metadata"]["labels"]["opmedic/type"] != "repair":
            return []
        if not record["is_intent"]:
            self.history[record["id"]] = record["finding"]["rule"]
        done = [step for step in record["steps"] if step["outcome"] == "done"]
        return [
            f"history has a write never made: {s}" for s in done if s["uid"] not in self.written
        ]

    def recorded_repairs(self):
        return Counter(list(self.history.values()))

    def unsent(self):
        arrived = {event["id"]: (event["type"], *_key(event)) for event in list(self.sink.events)}
        return [each for id_, each in list(self.stored.items()) if arrived.get(id_) != each]

    def unannounced(self, findings):
        """Those that a reader of the sink would not think open. A repeat changes nothing."""
        is_open = {}
        for event in {event["id"]: event for event in list(self.sink.events)}.values():
            if event["type"] == "opened" or event["outcome"] in ("gone", "ignored", "unknown"):
                is_open[_key(event)] = event["type"] == "opened"
        return [each for each in findings if not is_open.get((each.rule, *_lasting(each)))]


def end_claims(cluster):
    """In place of the 20 seconds for which a dead sender keeps its announcements."""
    for lease in cluster.list("Lease", "opmedic", "opmedic/type in (finding, repair)"):
        record = json.loads(lease["metadata"]["annotations"]["opmedic/record"])
        if any(message["claimed_until"] for message in record["outbox"]):
            record["outbox"] = [message | {"claimed_until": 0} for message in record["outbox"]]
            cluster.patch(
                lease, {"metadata": {"annotations": {"opmedic/record": json.dumps(record)}}}
            )


def _lasting(permit):
    return permit.target if permit.subject[0] in ("Pod", "Job", "InstallPlan") else permit.subject


def _key(finding):
    return finding["rule"], finding["kind"], finding["name"]
