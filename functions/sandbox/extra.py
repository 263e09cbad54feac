"""The dependencies that the sandbox has and the functions' image lacks."""

import importlib.util
import shlex
import sys

from functions.sandbox.errors import SandboxError


def require_extra() -> None:
    if not importlib.util.find_spec("rattler"):
        # This Python's pip finds opmedic installed. Another would look for the name on an index.
        raise SandboxError(
            "the local control plane needs the `sandbox` extra. Install it with:\n"
            f"  {shlex.quote(sys.executable)} -m pip install 'opmedic[sandbox]'"
        )
