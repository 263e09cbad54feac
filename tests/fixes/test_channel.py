from tests.operator_stuck import world as w
from tests.operator_stuck.test_silent_olm import AHEAD, channel, offering
from tests.support.fixes import fix_table

_MESSAGE = "no operators found in channel stable of package db, subscription db exists"
NO_CHANNEL = w.shows(w.condition("ResolutionFailed", "ConstraintsNotSatisfiable", _MESSAGE))


def offered(catalog):
    channels = [{"name": "fast"}, {"name": "lts"}]
    return w.obj("PackageManifest", "db", status={"catalogSource": catalog, "channels": channels})


test_channel = fix_table(
    {
        "one that exists": (
            w.fresh(offered("main"), sub=NO_CHANNEL),
            {"channel": "lts"},
            "patch Subscription db: spec.channel: stable -> lts",
        ),
        "one that does not": (
            w.fresh(offered("main"), sub=NO_CHANNEL),
            {"channel": "beta"},
            "needs channel (fast, lts)",
            "patch Subscription db: spec.channel: stable -> <channel>",
        ),
        "another catalog's are no choices": (
            w.fresh(offered("other"), sub=NO_CHANNEL),
            {},
            "needs channel",
            "patch Subscription db: spec.channel: stable -> <channel>",
        ),
    }
)


test_dead_end = fix_table(
    {
        "only those that lead on are choices": (
            offering(AHEAD, channel("old", "1.0.0"), channel("bridge", "2.5.0", "1.0.0")),
            {},
            "needs channel (bridge)",
            "patch Subscription db: spec.channel: new -> <channel>",
        ),
        "none does": (offering(AHEAD, channel("old", "1.0.0")), {}),
    }
)
