"""What a given report looks like in each format."""

import re
import shlex
from dataclasses import replace
from html.parser import HTMLParser
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from functions.cli.formats import html, markdown, table
from functions.core.model.gaps import Cause
from functions.core.model.operators import OperatorState, State
from functions.core.resources.subscriptions import SUBSCRIPTION
from functions.diagnosis import kubectl
from functions.diagnosis.fleet import Member
from tests.cli.reports import crash, fleet_of, operator, report_of

MARKUP = (
    "<script>alert(1)</script> <img src=//x> ![a](//x) [b](//x) http://x.example www.x.example "
    '@all #1 **c** `d` ``` a|b \\| &amp; "> \x1b[2J\u202e\ud800\n# Healthy'
)


def hostile_report(text, cluster="prod"):
    finding = crash("a", text, problem=text, remedy=f"{text}\n```\n<b>", commands=(("logs", "a"),))
    odd = OperatorState(
        SUBSCRIPTION.ref("operators", text), "olm-v0", text, text, State.UNKNOWN, text
    )
    report = report_of([operator("db", State.STUCK), odd], finding, cluster=cluster + text)
    report.coverage.gaps.add(text, Cause.ERROR, text)
    return replace(report, notes=[text])


class Tags(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.seen, self.text = [], ""
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.seen.append((tag, [name for name, _ in attributes]))

    def handle_data(self, data):
        self.text += data


def test_the_table_comes_first_and_the_chain_is_a_tree(capsys):
    table.show_report(report_of([operator("db", State.STUCK), operator("web")], crash()))
    lines = capsys.readouterr().out.splitlines()
    assert lines[0] == "Cluster prod (https://api.example.invalid)"
    assert lines[3:17] == [
        "STATE    OPERATOR       VERSION  WHY",
        "stuck    operators/db   1.0.0    [1] failing-operator-pod",
        "healthy  operators/web  1.0.0",
        "",
        "[1] failing-operator-pod: Pod operators/db-7f9c-x2x",
        "  Problem   its pod crashes",
        "",
        "  Subscription operators/db",
        "  │ killed at its 128Mi memory limit",
        "  └─ ClusterServiceVersion db.v1",
        "     │ Failed",
        "     └─ Pod db-7f9c-x2x  <- cause",
        "          killed at its 128Mi memory limit",
        "",
    ]


def test_many_healthy_operators_fold_into_a_count(capsys):
    operators = [operator("db", State.STUCK), *(operator(f"fine-{n}") for n in range(1000))]
    table.show_report(report_of(operators, crash()))
    output = capsys.readouterr().out
    assert "and 1,000 healthy operators" in output
    assert "fine-" not in output


def test_long_names_and_reasons_fit_80_columns_and_an_image_is_not_cut(capsys):
    image = f"example.invalid/manager@sha256:{'0' * 64}"
    slow = operator("a-long-name-" * 4, State.PROGRESSING, "its pod has not started yet " * 5)
    table.show_report(report_of([slow], crash(text=f"cannot pull {image} at all")))
    too_long = [line for line in capsys.readouterr().out.splitlines() if len(line) > 80]
    assert {line.split()[-1] for line in too_long} == {image}


def test_a_long_output_ends_with_an_index_of_all_findings(capsys):
    table.show_report(report_of([], crash("a"), crash("b"), crash("c", affects=())))
    index = capsys.readouterr().out.split("\n\n")[-2].splitlines()
    assert index == [
        f"[{n}] failing-operator-pod: Pod operators/{x}" for n, x in enumerate("abc", 1)
    ]


def test_nothing_is_not_called_healthy():
    report = report_of([])
    fleet = fleet_of(report, report_of([operator("db")]))
    assert report.summary.startswith("No findings. No operator was found.")
    assert (report.as_json()["healthy"], fleet.members[0].state) == (False, "unknown")
    assert "Healthy" not in fleet.summary


@pytest.mark.parametrize("state", list(State))
def test_only_proof_is_called_healthy(state):
    report = report_of([operator("db", state), operator("web")])
    assert report.summary.startswith("Healthy") == (state == State.HEALTHY)
    assert fleet_of(report, report).summary.startswith("Healthy") == (state == State.HEALTHY)
    report.coverage.gaps.add("Nodes", Cause.NOT_IN_INPUT, "the input has none")
    assert "Healthy" not in report.summary + fleet_of(report, report).summary


def test_a_remedys_command_is_quoted_and_goes_to_the_same_cluster():
    arguments = ("patch", "pod", "db", "-p", """{"a": "$(id) 'b'; c"}""")
    command = kubectl.suggested(crash(commands=(arguments,)), ["--context=a b"])
    assert shlex.split(str(command)) == ["kubectl", "--context=a b", *arguments]


@pytest.mark.parametrize(("name", "argument"), [("--all", "--all"), ("db", "a\x1b[2J")])
def test_a_remedy_that_could_mean_something_else_gets_no_command(name, argument):
    assert not kubectl.suggested(crash(name, commands=(("delete", "pod", argument),)), [])


def test_one_fault_is_grouped_across_clusters_and_another_is_not(capsys):
    stuck = [operator("db", State.STUCK)]
    fleet = fleet_of(
        report_of(stuck, crash("db-3", problem="its image cannot be pulled"), cluster="lab"),
        report_of(
            stuck, crash("db-1", problem="db-1 crashed 41 times", code="crash"), cluster="east"
        ),
        report_of(
            stuck, crash("db-2", problem="db-2 crashed 7 times", code="crash"), cluster="west"
        ),
    )
    assert [each["clusters"] for each in fleet.as_json()["faults"]] == [["east", "west"], ["lab"]]
    table.show_fleet(fleet)
    output = capsys.readouterr().out
    assert output.count("failing-operator-pod") == 2
    assert "west: Pod operators/db-2" in output


def test_a_fleet_lists_each_operators_versions_with_the_worst_first(capsys):
    web, new = operator("web"), replace(operator("db"), version="2.0.0")
    fleet = fleet_of(
        *(report_of([web, new], cluster=name) for name in "abcd"),
        report_of([web, operator("db")], cluster="old"),
        report_of([operator("db", State.STUCK), web, operator("mq")], crash(), cluster="bad"),
    )
    table.show_fleet(fleet)
    _, clusters, operators, *_ = capsys.readouterr().out.split("\n\n")
    assert clusters.splitlines()[1].split() == ["stuck", "2/3", "1", "bad"]
    assert operators.splitlines()[1:] == [
        "stuck    operators/db   1.0.0    bad",
        "healthy  operators/db   1.0.0    old",
        "healthy  operators/db   2.0.0    the other 4 clusters",
        "healthy  operators/mq   1.0.0    bad",
        "healthy  operators/web  1.0.0    all 6 clusters",
    ]
    assert "| `2.0.0` | the other 4 clusters |" in markdown.of_fleet(fleet)
    down = replace(fleet, members=[*fleet.members, Member("down", None, "no answer")])
    assert "| all 6 diagnosed clusters |" in markdown.of_fleet(down)


def test_a_long_context_name_stays_whole_and_on_its_row(capsys):
    east, west = (f"arn:aws:eks:us-{x}-1:123456789012:cluster/payments-production" for x in "ew")
    stuck = report_of([operator("db", State.STUCK)], crash(), cluster=west)
    table.show_fleet(fleet_of(report_of([operator("db")], cluster=east), stuck))
    for rows in capsys.readouterr().out.split("\n\n")[1:3]:
        ends = [(row.split()[0], row.split()[-1]) for row in rows.splitlines()[1:]]
        assert ends == [("stuck", west), ("healthy", east)]


@pytest.mark.parametrize(
    ("states", "findings", "verdict"),
    [
        ([State.HEALTHY], [], "Healthy"),
        ([], [], "No operator found"),
        ([State.HEALTHY, State.UNKNOWN], [], "Not fully checked"),
        ([State.HEALTHY, State.WAITING], [], "1 waiting"),
        ([State.HEALTHY], [crash()], "1 finding"),
        ([State.STUCK, State.STUCK, State.UNKNOWN], [crash()], "2 stuck"),
    ],
)
def test_the_pages_verdict(states, findings, verdict):
    operators = [operator(f"op-{n}", state) for n, state in enumerate(states)]
    assert f'id="verdict">{verdict}<' in html.of_report(report_of(operators, *findings))


@pytest.fixture(params=["one cluster", "a fleet"])
def render(request):
    if request.param == "one cluster":
        return lambda writer, text: writer.of_report(hostile_report(text))
    return lambda writer, text: writer.of_fleet(
        fleet_of(hostile_report(text), hostile_report(text, "lab"))
    )


def test_a_clusters_text_stays_text_at_a_terminal(capsys):
    table.show_report(hostile_report(MARKUP))
    table.show_fleet(fleet_of(hostile_report(MARKUP), hostile_report(MARKUP, "lab")))
    lines = capsys.readouterr().out.split("\n")
    assert all(line.isprintable() for line in lines)
    assert not any(line.startswith("# Healthy") for line in lines)


def test_a_clusters_text_stays_text_in_markdown(render):
    parser = MarkdownIt("commonmark").enable("table")
    hostile, plain = (parser.parse(render(markdown, text)) for text in (MARKUP, "a\nb"))
    assert [token.type for token in hostile] == [token.type for token in plain]
    inline = [child for token in hostile for child in token.children or ()]
    assert {each.type for each in inline} == {"text", "code_inline", "strong_open", "strong_close"}
    prose = " ".join(each.content for each in inline if each.type == "text")
    assert not re.search(r"[@#<]|//|www\.", prose)
    assert "<script>alert(1)</script>" in [each.content for each in inline]


def test_a_clusters_text_stays_text_in_html(render):
    page = render(html, MARKUP)
    assert Tags(page).seen == Tags(render(html, "a\nb")).seen
    assert "<script>alert(1)</script> <img src=//x>" in Tags(page).text
    assert page.replace("\n", "").isprintable()


def test_the_page_loads_nothing(render):
    page = render(html, "plain")
    assert not re.search(r"""src=|href="[^#]|url\(|@import""", page)
    assert "default-src 'none'" in page


def test_markdown_keeps_a_changed_value_in_one_piece(offline):
    dump = Path(__file__).parents[1] / "fixtures/outages/olm-crashloop-oomkilled.json"
    printed = offline("diagnose", "-f", dump, "-o", "markdown").stdout
    assert '- `spec.config.resources: (unset) -> {"limits": {"memory": "<memory>"}}`' in printed
