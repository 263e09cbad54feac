"""The dependencies that the sandbox has and the functions' image lacks."""

import importlib.util
import shlex
import sys

from functions.sandbox.errors import SandboxError

_MODULES = ("platformdirs", "rattler")


def require_extra() -> None:
    if not all(map(importlib.util.find_spec, _MODULES)):
        # This Python's pip finds opmedic installed. Another would look for the name on an index.
        raise SandboxError(
            "the local control plane needs the `sandbox` extra. Install it with:\n"
            f"  {shlex.quote(sys.executable)} -m pip install 'opmedic[sandbox]'"
        )
