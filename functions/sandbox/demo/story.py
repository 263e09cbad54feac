"""Plays the faults one scene at a time, and tells only what it observed."""

import re
import time
from collections.abc import Callable
from typing import Protocol

from functions.sandbox.audit import Request
from functions.sandbox.client import Object, address
from functions.sandbox.demo import faults
from functions.sandbox.demo.faults import Fault
from functions.sandbox.demo.fix import run_fix
from functions.sandbox.demo.missing_permission import missing_permission
from functions.sandbox.demo.out_of_memory import out_of_memory
from functions.sandbox.demo.stage import DemoCluster
from functions.sandbox.errors import WaitedInVain
from functions.sandbox.knative.broker import Delivery
from functions.sandbox.knative.sources import tick
from functions.sandbox.waiting import wait_until

PATIENCE = 20  # seconds for a scene, which needs well under one

Staging = Callable[[DemoCluster, str], Fault]


class Narrator(Protocol):
    def scene(self, title: str) -> None: ...

    def say(self, label: str, text: str) -> None: ...


class Story:
    def __init__(self, stage: DemoCluster, narrator: Narrator) -> None:
        self._stage = stage
        self._narrator = narrator
        self.faults: list[Fault] = []

    def play(self) -> list[str]:
        """Return what went wrong. A scene that does not end is the last."""
        try:
            self._scenes()
        except WaitedInVain as error:
            return [str(error), *self.problems()]
        return self.problems()

    def problems(self) -> list[str]:
        """How the final state differs from the right one."""
        stage, found = self._stage, []
        writes = [(request.namespace, request.summary) for request in stage.writes()]
        for fault in self.faults:
            where = f"{fault.rule} in {fault.namespace}"
            if not fault.ending():
                logged = dict.fromkeys(o["outcome"] for o in stage.outcomes(fault.namespace))
                found.append(f"{where} did not end well; logged: {', '.join(logged) or 'nothing'}")
            made = [write for namespace, write in writes if namespace == fault.namespace]
            if made != fault.writes:
                found.append(f"{where} takes the writes {fault.writes}, but got {made}")
            for description, obj in fault.look_alikes.items():
                if not self._untouched(obj):
                    found.append(f"{description} was changed: {obj['metadata']['name']}")
        staged = {fault.namespace for fault in self.faults}
        found += [f"a stray write: {write} in {ns!r}" for ns, write in writes if ns not in staged]
        found += [f"{d.trigger.target}: {d.error}" for d in stage.broker.deliveries if d.error]
        return list(dict.fromkeys(found))

    def _scenes(self) -> None:
        scene = self._on_event
        with self._stage.listening():
            scene("A catalog pod dies with its node", faults.dead_catalog_pod, "olm")
            scene("A dead leader keeps its lock", faults.stale_leader_lock, "apps")
            scene("A Subscription is deleted and recreated", faults.wedged_subscription, "gitops")
        self._reboot()
        with self._stage.listening():
            scene(
                "Repairs do not help, so opmedic stops trying",
                faults.evicted_forever,
                "full",
                "held",
            )
            scene("A catalog belongs on other nodes", faults.misplaced_catalog, "marketplace")
            scene("A bundle fails to unpack", faults.failed_unpack, "slow-registry")
            self._explanation()
        self._fix("payments/db")
        self._ready_but_idle()

    def _on_event(
        self, title: str, staging: Staging, namespace: str, label: str = "recovery"
    ) -> None:
        say = self._narrator.say
        self._narrator.scene(title)
        fault = self._prepare(staging, namespace)
        say("stuck", fault.stuck)
        started = time.monotonic()
        fault.strike()
        ending = wait_until(fault.ending, f"the end of {fault.rule}", PATIENCE)
        seconds = time.monotonic() - started

        delivery = wait_until(lambda: self._repairing_delivery(fault), "the reply", PATIENCE)
        attributes = delivery.event.attributes
        action = attributes["type"].rpartition(".")[2]
        say("event", f"{attributes['kind']} {action} -> {delivery.trigger.target}")
        say("finding", f"{fault.rule}: {delivery.repairs[0].evidence}")
        self._tell_writes(fault)
        say(label, ending)
        say("time", f"{seconds:.2f} s from the fault")
        if spared := [what for what, obj in fault.look_alikes.items() if self._untouched(obj)]:
            say("spared", "; ".join(spared))

    def _reboot(self) -> None:
        say = self._narrator.say
        self._narrator.scene("Every node reboots: all three again, while nothing listens")
        broken = [
            self._prepare(faults.dead_catalog_pod, "reboot-olm"),
            self._prepare(faults.stale_leader_lock, "reboot-apps"),
            self._prepare(faults.wedged_subscription, "reboot-gitops"),
        ]
        for fault in broken:
            fault.strike()
            say("stuck", fault.stuck)
        # The sources stay off, so that the tick alone gets the credit.
        started = time.monotonic()
        deliveries = tick(self._stage.routing, self._stage.broker)
        say("event", f"none was sent; then one tick -> {len(deliveries)} functions")
        endings = [
            wait_until(fault.ending, f"the end of {fault.rule}", PATIENCE) for fault in broken
        ]
        seconds = time.monotonic() - started
        for fault in broken:
            self._tell_writes(fault)
        for ending in endings:
            say("recovery", ending)
        say("time", f"{seconds:.2f} s from the tick")

    def _explanation(self) -> None:
        say = self._narrator.say
        self._narrator.scene("No repair is safe, so it finds the cause and tells someone")
        fault = self._prepare(out_of_memory, "payments")
        say("stuck", fault.stuck)
        with self._stage.chat() as chat:

            def message() -> Object | None:
                return next((each for each in chat.messages if fault.rule in each["message"]), None)

            # What the brake holds is still wrong, and the two would share one summary.
            wait_until(lambda: chat.messages, "a message about the held repair", PATIENCE)
            started = time.monotonic()
            fault.strike()
            told = wait_until(message, f"a message about {fault.rule}", PATIENCE)
            seconds = time.monotonic() - started
        say("event", "explain_operator -> Broker -> notify -> a webhook on this machine")
        say("message", told["title"])
        story, *_ = told["message"].partition("\nSteps:")  # the next scene takes those
        for text in filter(None, story.splitlines()):
            say("", text)
        say("time", f"{seconds:.2f} s from the fault")

    def _fix(self, name: str) -> None:
        say, arguments = self._narrator.say, (name, "--set", "memory=512Mi", "--yes")
        self._narrator.scene("A person runs the fix that the message names")
        say("command", " ".join(["opmedic", "fix", *arguments]))
        run = run_fix(self._stage, *arguments, f"--wait={PATIENCE}s")
        if run.returncode:
            raise WaitedInVain(f"opmedic fix exited {run.returncode}: {run.stdout} {run.stderr}")
        # The cause was told in the last scene, and the saved files go with the cluster.
        steps, progress = run.stdout.strip().split("\n\n")[-2:]
        for step in re.split(r"\n(?=  \d)", steps):
            say("step", " ".join(step.split()))
        say("recovery", progress.splitlines()[-1])

    def _ready_but_idle(self) -> None:
        say = self._narrator.say
        self._narrator.scene("An operator from Helm is Ready, but lacks a permission")
        fault = self._prepare(missing_permission, "caching")
        fault.strike()
        say("stuck", fault.stuck)
        started = time.monotonic()
        tick(self._stage.routing, self._stage.broker)
        wait_until(fault.ending, f"a report of {fault.rule}", PATIENCE)
        seconds = time.monotonic() - started
        reported = self._stage.outcomes(fault.namespace)[0]
        say("event", "no pod or Deployment shows it; one tick -> explain_operator")
        say("finding", f"{fault.rule}: {reported['evidence']}")
        say("cure", reported["remedy"])
        say("time", f"{seconds:.2f} s from the tick")

    def _prepare(self, staging: Staging, namespace: str) -> Fault:
        self.faults.append(staging(self._stage, namespace))
        return self.faults[-1]

    def _repairing_delivery(self, fault: Fault) -> Delivery | None:
        for delivery in self._stage.broker.deliveries:
            for repair in delivery.repairs:
                if (repair.rule, repair.namespace) == (fault.rule, fault.namespace):
                    return delivery
        return None

    def _tell_writes(self, fault: Fault) -> None:
        for request in self._stage.writes():
            if request.namespace == fault.namespace:
                self._narrator.say("repair", _describe(request))

    def _untouched(self, obj: Object) -> bool:
        return self._stage.client.find(*address(obj)) == obj


def _describe(write: Request) -> str:
    text = f"{write.summary} {write.namespace}/{write.name}"
    if write.verb != "patch":
        return text
    fields = [
        f"{'remove ' if value is None else ''}{part}.{key}"
        for part, changes in write.body.items()
        for key, value in changes.items()
        if key not in ("resourceVersion", "uid")  # preconditions
    ]
    return f"{text}: {', '.join(fields)}"
