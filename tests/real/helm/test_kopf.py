"""The outages and a healthy life run side by side, with opmedic installed and reading logs."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.real import proving
from tests.real.cluster import eventually
from tests.real.cluster.opmedic import SINK
from tests.real.helm.outages import OUTAGES, missing_variable, stale_certificate
from tests.real.helm.release import Release, push_image
from tests.real.olm.tenant import for_each, namespace_of, side_by_side

OPMEDIC_VALUES = {"explain": {"logs": True}, "settings": {"sink": SINK}}


def healthy_life(release):
    """It pauses after each step, to be diagnosed."""
    yield release.install()
    yield release.prove_it_works("first")
    release.add_parcel("too-heavy", grams=2000)  # a user's mistake, which is logged every 5 s
    release.wait_until_refused("must weigh something")
    release.kubectl("delete", release.parcels, "first")
    yield release.install(memory="300Mi")
    release.kubectl("rollout", "status", "deployment/parcel")
    release.prove_it_works("second").kubectl("delete", "pods", "--all")
    yield release.prove_it_works("third")
    yield release.wait_for_log("attempt #8/")  # kopf has been refused the CRDs for half a minute
    release.kubectl("delete", release.parcels, "--all")
    yield release.uninstall()


def of(case, entries):
    """A webhook configuration and a CRD have no namespace, but are named after it."""
    name = namespace_of(case)
    return [
        e for e in entries if e["namespace"] == name or (not e["namespace"] and name in e["name"])
    ]


@pytest.fixture(scope="module")
def releases(real, cases):
    image = push_image(real)
    releases = {case: Release(real, image, namespace_of(case)) for case in cases}
    yield releases
    for_each(lambda case: releases[case].remove(), cases)


@pytest.fixture(scope="module")
def staged(releases, opmedic):
    def stage(case):
        if case is not healthy_life:
            return case(releases[case])
        return [opmedic.cli("diagnose", "-n", namespace_of(case)) for _ in case(releases[case])]

    return side_by_side(stage, releases)


@pytest.fixture(scope="module")
def reports(real, opmedic, staged, tmp_path_factory):
    """By whether an outage is normal at first. That one is judged as if half an hour later."""
    live = opmedic.cli("diagnose")
    archive = tmp_path_factory.mktemp("dumps") / "kopf.tar.gz"
    real.run("opmedic", "collect", "--logs", archive)
    later = f"{datetime.now(UTC) + timedelta(minutes=30):%Y-%m-%dT%H:%M:%SZ}"
    return {False: live, True: opmedic.cli("diagnose", "-f", archive, "--at", later)}


@pytest.mark.parametrize("case", OUTAGES, ids=namespace_of)
def test_the_cause_is_named_once(case, staged, reports):
    outage = staged[case].result()
    found = of(case, reports[outage.normal_at_first]["findings"])
    assert [(each["rule"], each["code"]) for each in found] == [(outage.rule, outage.code)]
    assert outage.mentions in f"{found[0]['evidence']} {found[0]['remedy']}"


@pytest.mark.parametrize("case", [missing_variable], ids=namespace_of)
def test_the_installed_opmedic_reads_the_cause_in_the_log(case, staged, opmedic):
    outage = staged[case].result()

    def announced():
        return [e for e in of(case, opmedic.announcements()) if e["code"] == outage.code]

    assert outage.mentions in eventually(announced, "an announcement")[0]["evidence"]


@pytest.mark.parametrize("case", [healthy_life], ids=namespace_of)
def test_a_healthy_life_gives_no_finding(case, staged, reports, opmedic):
    steps = staged[case].result()
    assert [
        each for report in [*steps, *reports.values()] for each in of(case, report["findings"])
    ] == []
    assert [each["state"] for each in of(case, steps[-2]["operators"])] == ["healthy"]
    assert of(case, opmedic.announcements()) == []
    assert opmedic.writes(namespace_of(case)) == []


@pytest.mark.parametrize("case", [stale_certificate], ids=namespace_of)
def test_fix_has_it_load_its_new_certificate(case, staged, reports, releases, real):
    staged[case].result()
    (finding,) = of(case, reports[False]["findings"])
    proving.run_with_kills(real, finding["fix"]["command"], {})
    releases[case].prove_it_works()
