"""The HTML report as a person uses it, in one headless Chromium."""

import os
import shutil
from dataclasses import replace

import pytest
from playwright.sync_api import expect, sync_playwright

from functions.cli.formats import html
from functions.core.model.gaps import Cause
from functions.core.model.operators import State
from functions.diagnosis.fleet import Fleet, Member
from functions.diagnosis.provenance import Provenance
from tests.cli.reports import crash, fleet_of, operator, report_of

A4_WIDTH = 718  # in CSS pixels, between margins of 1 cm
LOGS = (("logs", "db", "-c", "it's <b>"),)


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop("chromium is not on PATH; on Debian, run: apt-get install chromium")
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
        yield playwright.chromium.launch(executable_path=chromium, args=flags)


@pytest.fixture(scope="module")
def tab(browser):
    return browser.new_page(permissions=["clipboard-read", "clipboard-write"])


@pytest.fixture
def show(tab, tmp_path):
    """Opens a report from a file. An error in its script, or any other request, fails the test."""
    errors, requests = [], []
    listeners = {"pageerror": lambda e: errors.append(e), "request": lambda r: requests.append(r)}
    for event, listener in listeners.items():
        tab.on(event, listener)

    def open_page(result, width=1200, media="screen", page=tab):
        file = tmp_path / "report.html"
        write = html.of_fleet if isinstance(result, Fleet) else html.of_report
        file.write_text(write(result), encoding="utf-8")
        page.set_viewport_size({"width": width, "height": 800})
        page.emulate_media(media=media)
        page.goto(file.as_uri())
        return page

    yield open_page
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert errors == []
    assert all(each.url.startswith(tmp_path.as_uri()) for each in requests)


def troubled(cluster="prod"):
    """db runs out of memory. One fault holds up mq and cache."""
    db = replace(operator("db", State.STUCK), version="4.2.0")
    mq, cache = operator("mq", State.STUCK), operator("cache", State.STUCK)
    memory = crash(f"db-{cluster}", "OOMKilled", commands=LOGS)
    shared = crash("registry", "refused", problem="a catalog is down", affects=(mq.ref, cache.ref))
    return report_of([db, mq, cache, operator("web")], memory, shared, cluster=cluster)


def fleet():
    well = report_of([operator("db")], cluster="lab")
    one = report_of([operator("db", State.STUCK)], crash("db-1", commands=LOGS), cluster="prod-1")
    members = [*fleet_of(well, one, troubled("prod-10")).members, Member("edge", None, "no answer")]
    return Fleet(Provenance("4 clusters"), members)


def seen(page, selector):
    return page.locator(selector).locator("visible=true").all_inner_texts()


def in_view(page):
    return seen(page, ".operator b"), seen(page, "h3")


def test_a_gap_is_the_verdict_and_is_at_the_top(show):
    report = report_of([operator(f"fine-{n}") for n in range(24)])
    report.coverage.gaps.add("CatalogSources", Cause.FORBIDDEN, "forbidden")
    page = show(report)
    assert page.inner_text("#verdict") == "Not fully checked"
    assert "CatalogSources" in page.inner_text("header .gap")
    assert page.locator(".gap").bounding_box()["y"] < page.locator("table").bounding_box()["y"]


def test_an_operator_and_its_findings_are_shown_together(show):
    page = show(troubled())
    for text, expected in {
        "stuck": (["db", "mq", "cache"], ["a catalog is down", "its pod crashes"]),
        "4.2.0": (["db"], ["its pod crashes"]),
        "oomkilled": (["db"], ["its pod crashes"]),
        "refused": (["mq", "cache"], ["a catalog is down"]),
        "operators/web": (["web"], []),
        "copy": ([], []),
    }.items():
        page.fill("input", text)
        assert in_view(page) == expected, text
    page.fill("input", "")
    page.click("button.healthy")
    assert in_view(page) == (["web"], [])


@pytest.mark.parametrize(("width", "media"), [(390, "screen"), (A4_WIDTH, "print")])
@pytest.mark.parametrize("is_fleet", [False, True])
def test_nothing_is_cut_off_on_a_phone_or_on_paper(show, width, media, is_fleet):
    report = troubled("arn:aws:eks:us-east-1:123456789012:cluster/payments_production_blue")
    version = "4.16.0-202409051837.p0.g8ea2c99.assembly.stream.el9+" + "0" * 40
    report = replace(report, operators=[replace(o, version=version) for o in report.operators])
    page = show(fleet_of(report, troubled()) if is_fleet else report, width, media)
    cut_off = page.locator("main *").evaluate_all(
        """all => all.filter(e => e.checkVisibility() && (
            e.getBoundingClientRect().right > innerWidth ||
            getComputedStyle(e).overflow !== "visible" && e.matches("div, ol, pre") &&
            (e.scrollWidth > e.clientWidth || e.scrollHeight > e.clientHeight)
        )).map(e => e.outerHTML.slice(0, 80))"""
    )
    assert cut_off == []
    assert page.locator(".operator .why").first.bounding_box()["width"] > 250


def test_the_keyboard_reaches_and_copies_a_command(show):
    report = troubled()
    page = show(report)
    assert page.locator(".copy").count() == page.locator("pre").count() == 1
    for _ in range(20):
        page.keyboard.press("Tab")
        focused = page.locator(":focus")
        assert focused.evaluate("e => getComputedStyle(e).outlineStyle") == "solid"
        if focused.inner_text() == "Copy":
            break
    page.keyboard.press("Enter")
    expect(page.locator(".copy")).to_have_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()") == str(report.assessments[0].command)


def test_a_printed_page_says_that_it_is_filtered(show):
    page = show(troubled())
    assert seen(page, "#filtered") == []
    page.fill("input", "OOMKilled")
    page.emulate_media(media="print")
    assert [text.strip() for text in seen(page, "#filtered")] == [
        "Filtered by “OOMKilled”: showing 1 of 4 operators and 1 of 2 findings."
    ]


def test_after_back_the_box_and_the_list_agree(show, tmp_path):
    page = show(troubled())
    page.fill("input", "4.2.0")
    page.click("button.stuck")
    (tmp_path / "other.html").write_text("elsewhere")
    page.goto((tmp_path / "other.html").as_uri())
    page.go_back()
    expect(page.locator("input")).to_have_value("4.2.0")
    assert (seen(page, "[aria-pressed=true]"), in_view(page)[0]) == (["3 stuck"], ["db"])
    page.click(".operator:visible a")
    page.click("text=Show all")
    assert len(in_view(page)[0]) == 4
    page.go_back()
    expect(page.locator("input")).to_have_value("4.2.0")
    assert in_view(page)[0] == ["db"]


def test_a_link_gives_the_problem_and_marks_its_finding(show):
    page = show(troubled())
    marked = "all => all.filter(e => getComputedStyle(e).outlineStyle == 'solid').map(e => e.id)"
    page.click(".operator >> text=2. its pod crashes")
    assert page.locator("article").evaluate_all(marked) == ["finding-2"]
    page.click("text=Finding 1")
    assert page.url.endswith("#finding-1")
    assert page.locator("article").evaluate_all(marked) == ["finding-1"]
    page.fill("input", "web")
    page.evaluate("location.hash = 'finding-2'")
    expect(page.locator("#finding-2")).to_be_visible()
    assert page.input_value("input") == ""


def test_a_fleet_has_the_worst_first_and_links_to_each_clusters_own_finding(show):
    page = show(fleet())
    assert seen(page, ".cluster a") == ["prod-10", "prod-1", "edge", "lab"]
    dead = "all => all.filter(a => !document.getElementById(a.hash.slice(1))).map(a => a.hash)"
    assert page.locator("a").evaluate_all(dead) == []
    page.click(".cluster >> text=prod-10")
    page.click("section:target >> text=its pod crashes")
    expect(page.locator(":target")).to_be_visible()
    assert "db-prod-10" in page.inner_text(":target")


def test_a_fleets_filter_keeps_to_a_cluster(show):
    page = show(fleet())
    page.select_option("select", label="prod-1")
    assert in_view(page) == (["db"], ["its pod crashes"])
    assert seen(page, ".cluster a, .spreads a, summary b") == ["prod-1"] * 3
    page.select_option("select", label="All clusters")
    page.fill("input", "prod-10 crashes")
    assert seen(page, ".cluster a, .spreads a, summary b") == ["prod-10"] * 3
    assert "db-prod-10" in seen(page, ".chain")[0]
    page.fill("input", "prod-1")
    assert seen(page, ".cluster a") == ["prod-1"]
    page.fill("input", "lab")
    assert in_view(page) == (["db"], [])


def test_a_silenced_finding_is_marked_in_its_row_and_is_not_red(show):
    report = troubled()
    memory, catalog = report.assessments
    page = show(replace(report, assessments=[replace(memory, silenced="until Monday"), catalog]))
    loud, quiet = page.locator("article").evaluate_all(
        "all => all.map(e => getComputedStyle(e).borderLeftColor)"
    )
    assert loud != quiet
    page.fill("input", "until monday")
    assert seen(page, ".operator .why") == ["2. its pod crashes (silenced)"]


def test_the_title_is_one_line_however_many_files(show):
    report = troubled()
    paths = [f"/var/dumps/subscriptions-of-a-namespace-{n}.yaml" for n in range(40)]
    made = Provenance.of_files(paths, report.provenance.time, "")
    page = show(replace(report, provenance=made), 390)
    assert page.inner_text("h1") == "subscriptions-of-a-namespace-0.yaml and 39 more"
    assert page.locator("h1").bounding_box()["height"] < 40


def test_it_reads_without_javascript(show, browser):
    page = show(troubled(), page=browser.new_page(java_script_enabled=False))
    assert (len(in_view(page)[0]), len(seen(page, "pre"))) == (4, 1)
    assert seen(page, "button, input") == []
