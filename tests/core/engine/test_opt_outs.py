from datetime import UTC, datetime

import pytest

from functions.core.model.marks import IGNORE, mark_on, shareable_value
from functions.core.resources.pods import POD

pytestmark = pytest.mark.parametrize("place", ["annotation", "label"])


def mark(place, marks):
    pod = POD.parse({"metadata": {"name": "p", "namespace": "n", f"{place}s": marks}})
    return mark_on([pod], IGNORE, datetime(2027, 1, 5, 12, tzinfo=UTC))


def reason(place, marks):
    return found.reason if (found := mark(place, marks)) else ""


ENDS = {
    "2027-01-06T00:00:00Z": [
        *("2027-01-05", "2027-1-5", "2027/01/05", "2027.01.05", "5 Jan 2027", " '2027-01-05' "),
        *("January 5th, 2027", "until 2027-01-05", "2027\u201301\u201305", "2027-01-05 UTC"),
    ],
    "2027-01-05T18:00:00Z": [
        *("2027-01-05T18:00:00Z", "2027-01-05t18:00z", "2027-01-05 18:00", "2027-01-05T1800Z"),
        *("2027-01-05 18:00 UTC", "2027-01-05T20:00+02:00", "2027-01-05 20:00 UTC+2"),
        *("2027-01-05 13:00:00 -0500", "2027-1-5 6pm", "Jan 5, 2027 at 6:00 PM"),
        *("Tue Jan  5 18:00:00 UTC 2027", "Tue, 05 Jan 2027 19:00:00 +0100"),
        *("2027-01-05T18:00:00.000Z", "2027-01-05 23:30 GMT+5:30"),
    ],
}


@pytest.mark.parametrize(("end", "typed"), [(e, each) for e, all_ in ENDS.items() for each in all_])
def test_a_time_as_people_type_it(place, end, typed):
    assert reason(place, {IGNORE: typed}) == f"Pod n/p has the {place} {IGNORE} until {end}"
    assert not mark(place, {IGNORE: typed.replace("2027", "2026")})
    assert shareable_value(IGNORE, typed) == end


def test_a_freeze_on_any_object_holds_its_repair_and_hides_nothing(place):
    found = mark(place, {"opmedic/freeze": "2027-01-05"})
    assert (found.is_clear, "opmedic/freeze until 2027-01-06" in found.reason) == (False, True)
    assert not mark(place, {"opmedic/freeze": "2026-01-05"})
    assert mark(place, {"opmedic/freeze": "true", IGNORE: "true"}).is_clear


@pytest.mark.parametrize(
    ("typed", "end"),
    [
        ("2027-01-05T18.30", "2027-01-05T18:30:00Z"),  # a label cannot hold a colon
        ("5 Jan 2027 6.30pm", "2027-01-05T18:30:00Z"),
        ("2027.01.05", "2027-01-06T00:00:00Z"),
        ("9999-12-31", "9999-12-31T23:59:59Z"),
    ],
)
def test_a_dot_in_the_clock_and_the_last_day(place, typed, end):
    for value in (typed, shareable_value(IGNORE, typed)):
        assert reason(place, {IGNORE: value}).endswith(f"until {end}")


@pytest.mark.parametrize(
    "typed",
    [
        *("01/05/2026", "5.1.2026", "2026-13-01", "2026-02-30", "2026-01", "2026", "18:00", "2h"),
        *(
            "tomorrow",
            "2026-01-05 18:00 CST",
            "1767636000",
            "no",
            "9999-12-31T23:00-05:00",
            "5 Jan",
            "2026-01-05 09:00-17:00",
        ),
    ],
)
def test_any_other_value_holds_and_says_why_but_hides_nothing(place, typed):
    for value in (typed, shareable_value(IGNORE, typed)):
        found = mark(place, {IGNORE: value})
        assert not found.is_clear
        assert "is not true, false, a date such as" in found.reason
    assert shareable_value("note", typed) == ""


@pytest.mark.parametrize("value", ["true", "yes", ""])
def test_the_key_opts_out(place, value):
    assert reason(place, {"opmedic/ignore": value}) == f"Pod n/p has the {place} opmedic/ignore"


@pytest.mark.parametrize(
    "key",
    [
        *("opmedic.io/ignore", "opmedic/Ignore", "OpMedic-Ignore", "opmedic.ignore"),
        *("opmedic/ignored", "opmedic/ingore", "opmedc/ignore", "op-medic/ignore", "opmedic/skip"),
    ],
)
def test_a_near_miss_holds_the_repair_back_and_says_why(place, key):
    assert f"{place} {key}, which looks like an opt-out" in reason(place, {key: "true"})
    assert not reason(place, {key: "false"})


def test_other_keys_do_not(place):
    keys = ["opmedic/unpack-retry", "opmedic/placement", "argocd.argoproj.io/ignore", "ignore"]
    assert not reason(place, dict.fromkeys(keys, "true") | {"opmedic/ignore": "False"})
