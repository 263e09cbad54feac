"""`opmedic demo`."""

import sys
import time

import click

from functions.sandbox.terminal import clean_exit, require_extra, show

_COLORS = {"stuck": "red", "repair": "cyan", "recovery": "green", "held": "yellow"}


class TerminalNarrator:
    def __init__(self) -> None:
        self._scenes = 0

    def scene(self, title: str) -> None:
        self._scenes += 1
        show()
        show(f"{self._scenes}. {title}", bold=True)

    def say(self, label: str, text: str) -> None:
        show(text, f"   {label:<10}", _COLORS.get(label))


@click.command(short_help="Watch the repairs on a throwaway local cluster.")
def demo() -> None:
    """Stage failures on a throwaway local control plane, and watch the functions repair them.

    Your own cluster and OPMEDIC_* settings are not used. The first run downloads etcd and
    kube-apiserver into your cache.

    Exits 0 if the final state is right, 1 if it is wrong, and 2 if the demo could not run.
    """
    with clean_exit():
        require_extra()
        from functions.sandbox.control_plane import ControlPlane
        from functions.sandbox.demo.stage import staged
        from functions.sandbox.demo.story import Story
        from functions.sandbox.knative.routing import Routing

        routing, plane, started = Routing.read(), ControlPlane(), time.monotonic()
        show("Starting a throwaway cluster on this machine...", bold=True)
        narrator = TerminalNarrator()
        with plane, staged(plane, routing) as stage:
            version = "{}.{}".format(*plane.version)
            narrator.say("real", f"etcd, kube-apiserver {version}")
            narrator.say("real", f"{len(stage.functions)} functions, each under its own account")
            narrator.say("stand-in", "Knative (routed by the manifests), OLM, kubelet, operators")
            story = Story(stage, narrator)
            problems = story.play()

    show()
    for problem in problems:
        show(problem, "Wrong: ", "red", bold=True)
    if problems:
        sys.exit(1)
    spared = sum(len(fault.look_alikes) for fault in story.faults)
    show(
        f"The final state is right: all {len(story.faults)} faults ended as they should, and "
        f"{spared} look-alikes are untouched. That took {time.monotonic() - started:.0f} s, and "
        "the cluster is gone again.",
        color="green",
    )
