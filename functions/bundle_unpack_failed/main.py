"""The function that retries a failed bundle unpack."""

from functions.core.kinds import SUBSCRIPTION
from functions.core.wake import always
from functions.serve import serve

retry_bundle_unpack = serve("retry_bundle_unpack", {SUBSCRIPTION: always})
