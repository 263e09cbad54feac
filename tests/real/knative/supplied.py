"""The Knative that the person supplies."""

import os
import shutil
from pathlib import Path

VARIABLE = "OPMEDIC_SANDBOX_KNATIVE"
PROGRAMS = {
    "serving": ("activator", "autoscaler", "controller", "queue", "webhook"),
    "eventing": (
        "apiserver_receive_adapter",
        "channel_controller",
        "channel_dispatcher",
        "controller",
        "filter",
        "ingress",
        "mtchannel_broker",
        "mtping",
        "webhook",
    ),
}
CONFIGURATION = (
    "serving/config/core",
    "eventing/config/core",
    "eventing/config/brokers/mt-channel-broker",
    "eventing/config/channels/in-memory-channel",
)


def folder():
    return Path(os.environ[VARIABLE]).expanduser().resolve()


def programs():
    """Such as `serving/queue`, which is also the path in the folder."""
    return [f"{project}/{name}" for project, names in PROGRAMS.items() for name in names]


def what_is_missing():
    """A message for the person, or None if the tests can run."""
    if not os.environ.get(VARIABLE):
        problem = f"{VARIABLE} is not set"
    elif absent := [name for name in programs() if not shutil.which(folder() / name)]:
        problem = f"{folder()} has no program {' or '.join(absent)}"
    elif absent := [name for name in CONFIGURATION if not (folder() / name).is_dir()]:
        problem = f"{folder()} has no folder {' or '.join(absent)}"
    else:
        return None
    return f"These tests need the real Knative, and {problem}. See docs/contributing.md."
