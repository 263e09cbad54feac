"""The function that wakes on Subscriptions, and on the deletion of their plans."""

from functions.core.kinds import INSTALL_PLAN, SUBSCRIPTION
from functions.core.wake import always
from functions.serve import serve
from functions.subscription_recreated.wake import subscriptions_of_plan

reset_subscription_status = serve(
    "reset_subscription_status", {SUBSCRIPTION: always, INSTALL_PLAN: subscriptions_of_plan}
)
