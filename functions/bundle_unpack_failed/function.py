from functions.core.model.function import Function, Trigger
from functions.core.operators.subscription_checks import check_unless_settled
from functions.core.resources.subscriptions import SUBSCRIPTION

# Until OLM has replaced a plan that this deleted, the Subscription looks wedged.
RETRY_BUNDLE_UNPACK = Function(
    "retry_bundle_unpack", (Trigger(SUBSCRIPTION, check_unless_settled),), goes_last=True
)
