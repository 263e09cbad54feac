"""When an operator whose lock was deleted is back."""

from functions.core.model.objects import Ref
from functions.core.model.recovery import Recovery, RecoveryState, pending, recovered, removed
from functions.core.model.view import View
from functions.core.resources.cluster import NAMESPACE
from functions.core.resources.config_maps import CONFIG_MAP, ConfigMap
from functions.core.resources.pods import POD


def another_pod_leads(ref: Ref[ConfigMap], view: View) -> RecoveryState:
    lock = view.get(ref)
    if not lock:
        namespace = view.get(NAMESPACE.ref("", ref.namespace))
        if not namespace or namespace.is_terminating:
            return removed(NAMESPACE.ref("", ref.namespace))
        return pending(f"no pod has taken the lock {ref.name}")
    if lock.is_being_deleted:
        return pending(f"finalizers hold the old lock: {', '.join(lock.finalizers)}")
    holder = view.get(lock.holder) if lock.holder else None
    if not (lock.holder and holder and holder.uid == lock.holder.uid and holder.phase == "Running"):
        return pending(f"the lock {ref.name} is back, but no running pod holds it")
    return recovered(f"pod {holder.name} holds the lock")


ANOTHER_POD_LEADS = Recovery(CONFIG_MAP, another_pod_leads, gets=(CONFIG_MAP, POD, NAMESPACE))
