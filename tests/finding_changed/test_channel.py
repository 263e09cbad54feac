"""When a message counts as sent."""

import smtplib
import threading
from unittest import mock

import pytest
import requests

from functions.core.model.errors import Unavailable
from functions.finding_changed.channel import Channel
from functions.sandbox.receiver import Listener

MESSAGE = mock.Mock(title="Stuck", body="etcd", tone="warning")


def mail_to(recipients, monkeypatch):
    def sendmail(_sender, to, _text):
        if to[0].startswith("bad"):
            raise smtplib.SMTPRecipientsRefused({to[0]: (550, b"unknown")})
        return {}

    monkeypatch.setattr(smtplib, "SMTP", lambda *_, **__: mock.Mock(sendmail=sendmail))
    return Channel(f"mailto://127.0.0.1?from=a@example.org&to={recipients}").send(MESSAGE)


def test_one_bad_recipient_is_reported_and_is_no_reason_to_repeat(monkeypatch):
    assert mail_to("ops@example.org", monkeypatch) is None
    assert "only some" in mail_to("bad@example.org,ops@example.org", monkeypatch)
    with pytest.raises(Unavailable):
        mail_to("bad@example.org,bad2@example.org", monkeypatch)


def test_a_webhook_that_never_answers_gets_a_message_three_times():
    released = threading.Event()
    with Listener(lambda _: released.wait() and 200) as silent:
        channel = Channel(f"json://{silent.address}/?rto=0.05")
        channel._service.request_rate_per_sec = 0
        for _ in range(2):
            with pytest.raises(Unavailable, match="did not answer"):
                channel.send(MESSAGE)
        assert "never answered" in channel.send(MESSAGE)
        released.set()
    for _ in range(4):  # one that is down has got nothing, however often it is tried
        with pytest.raises(Unavailable, match="not reached"):
            channel.send(MESSAGE)


@pytest.mark.parametrize("url", ["json://127.0.0.1/", "workflows://127.0.0.1/flow/signature"])
def test_a_slow_webhook_is_waited_for_and_a_redirect_is_not_followed(url, monkeypatch):
    send = mock.Mock(return_value=mock.Mock(status_code=302, content=b"", headers={}))
    monkeypatch.setattr(requests.Session, "send", send)
    with pytest.raises(Unavailable, match="HTTP 302, a redirect"):
        Channel(url).send(MESSAGE)
    assert send.call_args.kwargs["allow_redirects"] is False
    assert min(send.call_args.kwargs["timeout"]) >= 30


def test_a_pasted_teams_url_keeps_its_path(monkeypatch):
    send = mock.Mock(return_value=mock.Mock(status_code=202, content=b"", headers={}))
    monkeypatch.setattr(requests.Session, "send", send)
    path = "/powerautomate/automations/direct/workflows/ab12/triggers/manual/paths/invoke"
    Channel(f"https://x.environment.api.powerplatform.com{path}?api-version=1&sig=s").send(MESSAGE)
    assert path in send.call_args.args[0].url
