"""Each outage is staged on the real cluster, named by opmedic, and cured as it says."""

import json
import time
from datetime import UTC, datetime, timedelta

import pytest

from tests.real.cluster.opmedic import SINK
from tests.real.olm import supplied
from tests.real.olm.outages import OUTAGES
from tests.real.olm.pod_faults import POD_FAULTS
from tests.real.olm.reports import states, within
from tests.real.olm.tenant import namespace_of, side_by_side

OPMEDIC_VALUES = {"olm": "v0", "settings": {"graceSeconds": 30, "sink": SINK}}
pytestmark = pytest.mark.parametrize("case", OUTAGES + POD_FAULTS, ids=namespace_of)


@pytest.fixture(scope="module", autouse=True)
def _current_olm():
    if supplied.is_old():
        pytest.skip("The outages wait for what current OLM shows.")


@pytest.fixture(scope="module")
def tenants(olm, cases):
    return {case: olm.tenant(namespace_of(case)) for case in cases}


@pytest.fixture(scope="module")
def outages(tenants, opmedic):
    def stage(case):
        outage = case(tenant := tenants[case])
        if not outage.normal_at_first:
            tenant.wait(lambda: opmedic.announcements(tenant.namespace), "an announcement")
        return outage

    return side_by_side(stage, tenants)


@pytest.fixture(scope="module")
def live_report(opmedic, outages):
    return opmedic.cli("diagnose")


@pytest.fixture(scope="module")
def findings(olm, opmedic, outages, live_report, tmp_path_factory):
    """Those on a case. One that is normal at first is judged as it would be in half an hour."""
    dump = olm.dump(tmp_path_factory.mktemp("dumps") / "outages.json")
    later = datetime.now(UTC) + timedelta(minutes=30)
    later_report = opmedic.cli("diagnose", "-f", dump, "--at", f"{later:%Y-%m-%dT%H:%M:%SZ}")
    dump.with_name("reports.json").write_text(json.dumps([live_report, later_report]))

    def on(case):
        report = later_report if outages[case].result().normal_at_first else live_report
        return within(namespace_of(case), report["findings"])

    return on


@pytest.fixture(scope="module")
def recoveries(real, tenants, outages, findings):
    def cure(case):
        outage = outages[case].result()
        if not outage.recovers_to:
            pytest.skip("Only another version of the operator would cure it.")
        (finding,) = [each for each in findings(case) if each["rule"] == outage.rule]
        if outage.by_hand:
            outage.by_hand()
        if finding["command"] and " logs " not in finding["command"]:  # that pod may be gone
            real.shell(finding["command"])
        tenants[case].wait_installed(outage.recovers_to)

    return side_by_side(cure, tenants)


@pytest.fixture(scope="module")
def cured_report(opmedic, recoveries):
    """OLM tidies up for a moment after a CSV has Succeeded, so this asks a few times."""
    cured = [namespace_of(case) for case, done in recoveries.items() if not done.exception()]
    for _ in range(10):
        report = opmedic.cli("diagnose")
        if all(is_healthy(namespace, report) for namespace in cured):
            break
        time.sleep(10)
    return report


@pytest.fixture(scope="module")
def stories(tenants, recoveries, opmedic):
    """Each one's announcements, once they end. A new pod must first stay Ready for two minutes."""

    def hear_out(case):
        recoveries[case].result()
        namespace = tenants[case].namespace

        def story():
            return [(each["type"], each["rule"]) for each in opmedic.announcements(namespace)]

        if story():
            tenants[case].wait(lambda: story()[-1][0] == "closed", f"an end to {story()}")
        return story()

    return side_by_side(hear_out, tenants)


def is_healthy(namespace, report):
    return states(namespace, report) == {"healthy"} and not within(namespace, report["findings"])


def test_the_cause_is_named_once(case, outages, findings):
    outage = outages[case].result()
    assert [(f["rule"], f["code"]) for f in findings(case)] == [(outage.rule, outage.code)]
    (finding,) = findings(case)
    culprits = [(obj["kind"], obj["metadata"]["name"]) for obj in outage.on]
    assert (finding["kind"], finding["name"]) in culprits
    assert outage.mentions in json.dumps(finding)


def test_it_is_not_called_healthy_even_at_first(case, outages, live_report):
    wanted = {"stuck", "progressing"} if outages[case].result().normal_at_first else {"stuck"}
    assert states(namespace_of(case), live_report) & wanted


def test_after_the_cure_it_is_healthy(case, recoveries, cured_report):
    recoveries[case].result()
    report, namespace = cured_report, namespace_of(case)
    assert (states(namespace, report), within(namespace, report["findings"])) == ({"healthy"}, [])


def test_it_is_opened_and_closed_once(case, outages, stories, opmedic):
    outage, story = outages[case].result(), stories[case].result()
    if story or not outage.normal_at_first:  # that may have been cured before it was told
        assert story == [("opened", outage.rule), ("closed", outage.rule)]
    assert {write.resource for write in opmedic.writes(namespace_of(case))} <= {"events"}
