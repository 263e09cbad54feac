import pytest

from functions.sandbox.child import free_ports
from functions.sandbox.errors import SandboxError
from functions.sandbox.events import PING, EventRequest, ping
from functions.sandbox.knative.broker import MAX_REPLIES, Broker
from functions.sandbox.knative.routing import KnativeTrigger

TICKS = KnativeTrigger("ticks", "f", {"type": PING}, backoffs=(0, 0))
EMPTY = EventRequest({})


@pytest.mark.parametrize(
    ("status", "answer", "counted_as", "attempts"),
    [
        (204, EMPTY, 204, 1),
        (200, EMPTY, 200, 1),
        (200, ping(type="reply"), 200, 1),
        (200, ping(type="reply", structured=True), 200, 1),
        (200, EventRequest({}, b"OK"), 502, 3),
        (200, ping(type=""), 502, 3),
        (200, EventRequest({"Content-Type": "application/cloudevents+json"}, b"[]"), 502, 3),
        *[(status, EMPTY, status, 3) for status in (404, 408, 409, 429, 500, 503)],
        *[(status, EMPTY, status, 1) for status in (302, 400, 403, 413)],
    ],
)
def test_judges_an_answer(subscriber, status, answer, counted_as, attempts):
    subscriber.answers = [(status, answer)] * 5
    (delivery,) = Broker([TICKS], {"f": subscriber.url}).publish(ping())
    assert (delivery.status, delivery.attempts) == (counted_as, attempts)
    assert len(subscriber.events) == attempts
    assert bool(delivery.error) == (counted_as >= 300)


def test_a_retry_sends_the_same_event_until_it_is_accepted(subscriber):
    subscriber.answers = [(503, EMPTY)]
    event = ping()
    (delivery,) = Broker([TICKS], {"f": subscriber.url}).publish(event)
    assert not delivery.error
    assert [seen.attributes for seen in subscriber.events] == [event.attributes] * 2


def test_no_answer_is_retried():
    (delivery,) = Broker([TICKS], {"f": f"http://127.0.0.1:{free_ports(1)[0]}"}).publish(ping())
    assert (delivery.attempts, delivery.error[:9]) == (3, "no answer")


def test_a_reply_reenters_the_broker(subscriber):
    subscriber.answers = [(200, ping(type="reply"))]
    triggers = [TICKS, KnativeTrigger("replies", "f", {"type": "reply"})]
    deliveries = Broker(triggers, {"f": subscriber.url}).publish(ping())
    assert [delivery.trigger.name for delivery in deliveries] == ["ticks", "replies"]


def test_a_loop_of_replies_is_an_error(subscriber):
    subscriber.answers = [(200, ping())] * 2 * MAX_REPLIES
    with pytest.raises(SandboxError, match="replies loop through Trigger ticks"):
        Broker([TICKS], {"f": subscriber.url}).publish(ping())


def test_a_reply_that_lists_no_repairs_is_a_failure(subscriber):
    subscriber.answers = [
        (200, EventRequest(ping(type="opmedic.repaired").headers, b'{"repairs": [1]}'))
    ]
    (delivery,) = Broker([TICKS], {"f": subscriber.url}).publish(ping())
    assert "does not list the repairs" in delivery.error
