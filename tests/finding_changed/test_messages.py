import email
import email.policy
import json
import re
import smtplib
from unittest import mock

import pytest
import requests

from functions.core.model.recovery import Progress
from functions.finding_changed.announcement import announcement_of
from functions.finding_changed.channel import Channel
from functions.finding_changed.inert import inert
from functions.finding_changed.message import compose
from tests.finding_changed.support import finding, repair

MARKUP = (
    "<!channel> <@U123> @here <at>boss</at> [click](https://evil.example/x) <a href=x>y</a> "
    "&lt;!everyone&gt; evil.example evil\u200b.example www.1x #general\nCure: mailto:a@b"
)
LIVE = re.compile(
    r"<!|<at|<a |&lt;|@|\]\(|://|evil\\?\.example|www\\?\.|#general|mailto:|\nCure: m"
)


def message(*records):
    return compose(list(map(announcement_of, records)), "prod-eu")


def test_a_lone_finding_gives_cluster_operator_cause_and_cure():
    made = message(finding())
    assert (made.title, made.tone) == ("[prod-eu] Stuck: team-a/etcd", "warning")
    assert made.body.splitlines()[:5] == [
        "Cluster: prod-eu",
        "Operator: team-a/etcd",
        "Cause: Pod team-a/etcd-0: It is killed at its memory limit.",
        "Cure: Raise the limit.",
        "Not repaired: no repair is safe",
    ]


@pytest.mark.parametrize(
    ("record", "title"),
    [
        (finding("etcd", "gone"), "Resolved"),
        (finding("etcd", "ignored"), "Silenced"),
        (finding("etcd", "unknown"), "No longer seen"),
        (repair(), "Repaired"),
        (repair(recovery=Progress.NOT_RECOVERED), "Not recovered"),
        (repair(recovery=Progress.RECOVERED), "Resolved"),
    ],
)
def test_only_what_is_stuck_has_a_cure(record, title):
    made = message(record)
    assert made.title == f"[prod-eu] {title}: team-a/etcd"
    assert "Raise the limit" not in made.body


def test_a_summary_puts_bad_news_first_and_says_what_was_repaired():
    made = message(
        *[repair(f"p{n}", Progress.RECOVERED, rule="dead-catalog-pod") for n in range(500)],
        finding("passing", "gone"),
        finding("lasting"),
    )
    assert made.title == "[prod-eu] 502 findings: 1 stuck, 500 repaired and resolved, 1 resolved"
    assert made.tone == "warning"
    assert made.body.index("lasting") < made.body.index("Repair: delete Pod team-a/p0-0")
    assert "team-a/p150, " in made.body
    assert made.body.count("Cure:") == 1


@pytest.mark.parametrize("room", [850, 1700, 3500])
def test_a_summary_names_as_many_as_fit_and_the_worst_first(room):
    records = [repair(f"p{n}") for n in range(400)] + [finding(f"s{n}") for n in range(30)]
    body = compose(list(map(announcement_of, records)), "prod-eu", room).body
    assert room - 40 < len(body) <= room
    assert all(re.search(rf"team-a/s{n}\b", body) for n in range(30))
    named = len(re.findall(r"team-a/p\d+(?:,| and)", body))
    assert f" and {400 - named} more" in body or not named
    assert "Cure: Raise the limit." in body


def test_a_message_is_short_whatever_is_stored():
    long = dict.fromkeys(["problem", "remedy", "evidence"], "a " * 50_000)
    many = [finding(**long, rule=f"r{n}") for n in range(20)]
    assert len(message(*many).body) < 8000
    assert len(message(many[0]).body) < 3000


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("etcd.v0.9.4 needs >=1.2. Ask, e.g. today", "etcd.v0.9.4 needs >=1.2. Ask, e.g. today"),
        ("https://quay.io/a@sha256:1", "https[:]//quay[.]io/a(at)sha256:1"),
        ("tel:(x) www.(x) a.भारत", "tel[:] (x) www[.] (x) a[.]भारत"),
        ("Set spec.channel, or (spec.config).", "Set spec.channel, or (spec.config)."),
        ("spec.evil spec.config.com spec.name/x", "spec[.]evil spec[.]config[.]com spec[.]name/x"),
        ("http://spec.name a.spec.name", "http[:]//spec[.]name a[.]spec[.]name"),
        ("dial 10.0.0.1:443", "dial 10.0.0[.]1:443"),
        ("evil\u3002example пример.рф", "evil[.]example пример[.]рф"),
        ("a\x1b\u202e\ud800b\r\nc", "ab c"),
        (r"\\host\share &#64;all", r"\ \host\share & #64;all"),
    ],
)
def test_inert(text, shown):
    assert inert(text, 100) == shown


@pytest.fixture
def posted(monkeypatch):
    """What Apprise would post. Most services have a fixed host, so the request is held here."""
    payloads = []

    def hold(_session, request, **_):
        payloads.append(json.loads(request.body))
        return mock.Mock(status_code=200, content=b"ok", text="ok", headers={})

    monkeypatch.setattr(requests.Session, "send", hold)
    return payloads


def marked_up():
    ref = dict.fromkeys(["kind", "namespace", "name", "says"], MARKUP)
    texts = dict.fromkeys(["rule", "problem", "remedy", "evidence"], MARKUP)
    return message(finding(MARKUP, **texts, **ref, affects=[ref], chain=[ref, ref]))


def texts_in(value):
    if isinstance(value, dict):
        return texts_in([each for key, each in value.items() if key != "$schema"])
    return "\n".join(map(texts_in, value)) if isinstance(value, list) else str(value)


@pytest.mark.parametrize(
    "url",
    [
        "slack://T1/B2/c3",
        "slack://T1/B2/c3?blocks=yes",
        "slack://T1/B2/c3?format=markdown",
        "workflows://127.0.0.1/flow/signature",
        "pagerduty://key@token",
        "discord://1234567890/token",
        "mmost://127.0.0.1/token",
        "json://127.0.0.1/",
    ],
)
def test_no_service_gets_a_mention_or_a_link(url, posted):
    Channel(url).send(marked_up())
    sent = texts_in(posted)
    assert "boss" in sent
    assert not LIVE.search(sent)
    assert "mention" not in json.dumps(posted)


@pytest.mark.parametrize("options", ["", "&format=html"])
def test_a_mail_has_no_link(options, monkeypatch):
    server = mock.Mock(**{"sendmail.return_value": {}})
    monkeypatch.setattr(smtplib, "SMTP", lambda *_, **__: server)
    Channel(f"mailto://127.0.0.1?from=a@example.org&to=b@example.org{options}").send(marked_up())
    mail = email.message_from_string(server.sendmail.call_args[0][2], policy=email.policy.default)
    sent = mail["Subject"] + mail.get_body().get_content()
    assert "boss" in sent
    assert not LIVE.search(sent)


def test_pagerduty_gets_no_more_than_it_takes(posted):
    Channel("pagerduty://key@token").send(message(finding(remedy="x " * 500, evidence="y " * 500)))
    assert len(posted[0]["payload"]["summary"]) <= 1024
