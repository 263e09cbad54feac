"""Tags in the URL file: what each line gets."""

import time
from dataclasses import replace

import pytest

from functions.core.model.recovery import Progress
from functions.core.records.history import RECOVERY_SECONDS
from functions.finding_changed.announcement import Incidents
from functions.finding_changed.recipient import Recipient
from functions.finding_changed.routes import Route
from tests.finding_changed.support import finding, repair
from tests.finding_changed.test_url_file import A, B, read

THEIRS = [{"kind": "Subscription", "namespace": "team-b", "name": "db"}]
RECORDS = {
    "stuck": finding("a"),
    "gone": finding("b", "gone"),
    "silenced": finding("c", "ignored"),
    "repaired": repair("d"),
    "recovered": repair("e", Progress.RECOVERED),
    "down": repair("f", Progress.NOT_RECOVERED),
    "late": replace(repair("g", Progress.RECOVERED), time=time.time() - 2 * RECOVERY_SECONDS),
    "shared": finding("h", affects=THEIRS),
    "was-shared": replace(finding("i", "gone"), namespaces=["team-b"]),
}


@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        *((tags, " ".join(RECORDS)) for tags in ("", "all", "team-a", "team-*")),
        ("stuck", "stuck gone silenced shared was-shared"),
        ("not-recovered", "down late"),
        ("repaired", "repaired recovered late"),
        ("team-b", "shared was-shared"),
        ("not-recovered,team-b", ""),
        ("ns:stuck", ""),
    ],
)
def test_a_route_takes_its_news_and_the_end_of_it(tags, expected):
    taken = Route.parse(tags).select(list(RECORDS.values()))
    assert [name for name, each in RECORDS.items() if each in taken] == expected.split()


def test_a_page_for_stuck_resolves_when_a_repair_ends_it(tmp_path):
    (line,) = read(tmp_path, "stuck=pagerduty://abc123@def456")
    pager, stuck, cure = Recipient(line), finding("a", "", 60), repair("a")

    def pages(*records):
        chosen = pager.chosen(records)
        news = [each for each in chosen if each.latest]
        plan = pager.plan(news, Incidents(chosen, "prod", ""), "prod")
        return [(each.tone, each.incident) for _, messages in plan for each in messages]

    ((tone, incident),) = pages(stuck, repair("other"))
    assert tone == "warning"
    ended = replace(finding("a", "gone"), latest=None, since=cure.time - 1)
    assert pages(ended, cure) == [("success", incident)]
    assert cure in pager.chosen([ended, cure])
    assert not pager.chosen([ended, replace(cure, time=cure.time + 3600)])[1:]


@pytest.mark.parametrize(
    "text",
    [
        *(f"{tags}{A}" for tags in ("stuck,team-a=", "team-a Stuck = ", "- STUCK; ns:team-a=")),
        f'stuck, team-a="{A}" # pages',
        f'"stuck,team-a={A}"',
    ],
)
def test_tags_as_people_type_them(tmp_path, text):
    (line,) = read(tmp_path, text)
    assert (line.url, line.mistake, line.routes) == (A, "", (Route(("stuck",), ("team-a",)),))


@pytest.mark.parametrize(
    "tags", ["stuk", "not recovered", "critical", "Team-A", "URL", "a_b", "pagerduty", "slack"]
)
def test_a_tag_that_would_match_nothing_is_a_mistake(tmp_path, tags):
    assert read(tmp_path, f"{tags}={A}")[0].mistake.startswith("has a wrong tag: tag 1")


def test_a_url_on_two_lines_gets_what_either_takes_once(tmp_path):
    line, other = read(tmp_path, f"not-recovered={B}\n{A}\nteam-b={B}")
    assert (line.url, other.routes) == (B, (Route(),))
    taken = Recipient(line).chosen(list(RECORDS.values()))
    assert taken == [RECORDS[each] for each in ("down", "late", "shared", "was-shared")]
