from collections.abc import Iterator

from functions.core.findings import Finding
from functions.core.model import Object
from functions.core.pods import describe_unready, is_terminal, node_of
from functions.core.rule import Context, rule
from functions.core.view import View
from functions.pod_failed.locks import CONFIG_MAPS, current_holder


@rule(CONFIG_MAPS)
def unreachable_leader(lock: Object, view: View, context: Context) -> Iterator[Finding]:
    # No repair is safe: the holder may still run, and a leader never looks at its lock again.
    holder = current_holder(lock, view)
    if not holder or is_terminal(holder):
        return
    node_ref = node_of(holder)
    node = view.get(node_ref) if node_ref else None
    if node and not node.shows("Ready"):
        yield Finding(
            lock,
            problem="The leader is on a node that does not answer, and no other pod can take over.",
            evidence=f"its holder, pod {holder.name}, has not ended, and {describe_unready(node)}",
            remedy=(
                "Do not delete the lock: the holder may still run, and two pods would lead. "
                f"Bring node {node.name} back, or fence it: make sure that it is powered off, then "
                "delete the Node or taint it node.kubernetes.io/out-of-service=nodeshutdown:"
                "NoExecute. Kubernetes then removes the holder and its lock."
            ),
            guards=(holder.ref,),
        )
