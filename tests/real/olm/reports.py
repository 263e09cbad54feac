"""Reading what `opmedic diagnose -o json` prints."""


def within(namespace, entries):
    """A report's findings or operators in one namespace."""
    return [entry for entry in entries if entry["namespace"] == namespace]


def states(namespace, report):
    return {operator["state"] for operator in within(namespace, report["operators"])}
