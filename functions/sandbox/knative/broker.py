"""Delivers events through Triggers, and judges the answers as Knative's broker does."""

import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial

import urllib3
from pydantic import BaseModel, ValidationError

from functions.sandbox.errors import SandboxError
from functions.sandbox.events import EventRequest
from functions.sandbox.knative.routing import KnativeTrigger

MAX_REPLIES = 255  # where Knative's broker cuts a loop
REPAIRED = "opmedic.repaired"
_THREADS = ThreadPoolExecutor(32, "delivery")


class RepairReply(BaseModel):
    rule: str
    kind: str
    namespace: str
    name: str
    evidence: str
    remedy: str


class _Repaired(BaseModel):
    repairs: list[RepairReply]


@dataclass(frozen=True)
class Delivery:
    """What came of one event at one Trigger."""

    event: EventRequest
    trigger: KnativeTrigger
    status: int  # as the broker counts it: 500 for no answer, 502 for a false reply
    error: str = ""
    reply: EventRequest | None = None
    repairs: Sequence[RepairReply] = ()
    attempts: int = 1

    @property
    def worth_retrying(self) -> bool:
        return self.status >= 500 or self.status in {404, 408, 409, 429}


class Broker:
    """`urls` says where each FUNCTION_TARGET listens. Triggers of other targets are left out."""

    def __init__(self, triggers: Sequence[KnativeTrigger], urls: Mapping[str, str]) -> None:
        self._triggers = [trigger for trigger in triggers if trigger.target in urls]
        self._urls = urls
        self._pool = urllib3.PoolManager(maxsize=16, retries=False)
        self.deliveries: list[Delivery] = []

    def publish(self, event: EventRequest) -> list[Delivery]:
        """Return once every subscriber has answered, as the in-memory channel does."""
        deliveries: list[Delivery] = []
        events = [event.binary()]
        for pending in events:
            if len(events) > 1 + MAX_REPLIES:
                raise SandboxError(f"replies loop through Trigger {deliveries[-1].trigger.name}")
            answered = self._fan_out(pending)
            deliveries += answered
            self.deliveries += answered
            events += [delivery.reply for delivery in answered if delivery.reply]
        return deliveries

    def deliver(self, event: EventRequest, trigger: KnativeTrigger) -> Delivery:
        delivery = self._attempt(event, trigger)
        for pause in trigger.backoffs:
            if not delivery.worth_retrying:
                break
            time.sleep(pause)
            delivery = replace(self._attempt(event, trigger), attempts=delivery.attempts + 1)
        return delivery

    def _fan_out(self, event: EventRequest) -> list[Delivery]:
        attributes = event.attributes
        triggers = [trigger for trigger in self._triggers if trigger.matches(attributes)]
        if len(triggers) < 2:
            return [self.deliver(event, trigger) for trigger in triggers]
        return list(_THREADS.map(partial(self.deliver, event), triggers))

    def _attempt(self, event: EventRequest, trigger: KnativeTrigger) -> Delivery:
        url = self._urls[trigger.target]
        try:
            answer = self._pool.request(
                "POST", url, headers=event.headers, body=event.body, timeout=trigger.timeout
            )
        except urllib3.exceptions.HTTPError as error:
            return Delivery(event, trigger, 500, f"no answer: {error.__cause__ or error}")
        return _judge(event, trigger, answer)


def _judge(
    event: EventRequest, trigger: KnativeTrigger, answer: urllib3.BaseHTTPResponse
) -> Delivery:
    outcome = partial(Delivery, event, trigger)
    if not 200 <= answer.status < 300:
        cause = answer.data[:500].decode(errors="replace").strip()
        return outcome(answer.status, f"{answer.status} {cause}".strip())
    message = EventRequest(dict(answer.headers), answer.data)
    if not message.body and "specversion" not in message.attributes:
        return outcome(answer.status)
    try:
        reply = message.binary()
    except ValueError as error:
        return outcome(502, f"a broker refuses this {answer.status} answer: {error}")
    if reply.attributes["type"] != REPAIRED:
        return outcome(answer.status, reply=reply)
    try:
        repairs = _Repaired.model_validate_json(reply.body).repairs
    except ValidationError:
        return outcome(answer.status, f"its {REPAIRED} reply does not list the repairs", reply)
    return outcome(answer.status, reply=reply, repairs=repairs)
