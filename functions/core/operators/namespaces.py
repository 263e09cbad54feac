"""What is in a namespace that is being deleted is being uninstalled, and needs no repair."""

from functions.core.model.errors import Forbidden
from functions.core.model.objects import Object
from functions.core.model.view import View
from functions.core.resources.cluster import NAMESPACE


def is_in_a_deleted_namespace(obj: Object, view: View) -> bool:
    if not obj.namespace:
        return False
    try:
        namespace = view.get(NAMESPACE.ref("", obj.namespace))
    except Forbidden:
        return False  # a tenant still gets a diagnosis; the check for opt-outs stops any write
    return bool(namespace and namespace.is_terminating)
