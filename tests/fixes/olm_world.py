"""States of OLM's install path that several tables start from."""

from tests.operator_stuck import world as w

CONVERTS = {"spec": {"webhookdefinitions": [{"type": "ConversionWebhook"}]}}


def unresolved(message, **status):
    return w.shows(w.condition("ResolutionFailed", "ConstraintsNotSatisfiable", message), **status)


def offered(package, catalog="main", versions=()):
    channel = {"name": "stable", "entries": [{"name": each} for each in versions]}
    source = {"catalogSource": catalog, "catalogSourceNamespace": "olm"}
    return w.obj("PackageManifest", package, status=source | {"channels": [channel]})


def failed(*csvs):
    error = "error validating existing CRs against new CRD's schema"
    condition = w.condition("Installed", "InstallComponentFailed", error, status="False")
    return {"spec": {"clusterServiceVersionNames": list(csvs)}} | w.shows(condition, phase="Failed")


def lacking(kind, name):
    unmet = [{"kind": kind, "name": name, "status": "NotPresent"}]
    return w.phase("Pending", "RequirementsNotMet", requirementStatus=unmet)


def upgrading(new, *more, sub=None, **patches):
    """From db.v1 to db.v2, which `new` patches."""
    successor = w.merged(w.csv("db.v2", spec={"replaces": "db.v1", "version": "2.0.0"}), new)
    parts = {
        "sub": w.merged({"status": w.installed("db.v2")}, sub or {}),
        "csv": w.phase("Replacing", "BeingReplaced"),
        "plan": {"spec": {"clusterServiceVersionNames": ["db.v2"]}},
    }
    return w.running(successor, *more, **parts | patches)
