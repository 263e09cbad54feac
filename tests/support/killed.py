"""`python killed.py ARGUMENT...` is opmedic, killed the moment that its first write has landed.

That is the worst moment: the cluster has the write, and no record of the fix says so.
"""

import os
import signal

from functions.cli.main import main
from functions.core.kube.api import Api

BOOKKEEPING = ("leases", "events", "selfsubjectaccessreviews")
call = Api._call


def call_and_die(self, verb, method, ref, *arguments, **options):
    answer = call(self, verb, method, ref, *arguments, **options)
    if method != "GET" and ref.kind.plural not in BOOKKEEPING:
        os.kill(os.getpid(), signal.SIGKILL)
    return answer


if __name__ == "__main__":
    Api._call = call_and_die
    main()
