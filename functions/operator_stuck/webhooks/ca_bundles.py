"""Whether a caBundle lets the API server trust anything today. The server's own certificate is in
a Secret, which opmedic never reads."""

import base64
import functools
from datetime import datetime

from functions.core.model.face import timestamp
from functions.core.operators.allowances import START
from functions.core.operators.hooks import Hook
from functions.operator_stuck.webhooks.faults import Code, WebhookFault

# Kubebuilder's placeholder is a line break, in base64.
_EMPTY = ("", "Cg==")


def ca_fault(hook: Hook, now: datetime) -> WebhookFault | None:
    if not hook.needs_a_ca:
        return None
    if hook.client.ca_bundle in _EMPTY:
        return WebhookFault(
            Code.NO_CA, "its caBundle is empty, so the API server trusts no certificate"
        )
    periods = _periods(hook.client.ca_bundle)
    # Clocks differ a little, and a bundle holds the old CA beside the new one during a rotation.
    if not periods or any(start - START <= now <= end for start, end in periods):
        return None
    if starts := [start for start, _ in periods if start > now]:
        says = f"the CA certificate in its caBundle is not valid before {timestamp(min(starts))}"
        return WebhookFault(Code.CA_NOT_YET_VALID, says)
    last = timestamp(max(end for _, end in periods))
    return WebhookFault(Code.CA_EXPIRED, f"the CA certificate in its caBundle expired at {last}")


def last_renewal(hook: Hook, now: datetime) -> datetime | None:
    starts = (start for start, _ in _periods(hook.client.ca_bundle))
    return max((each for each in starts if each <= now), default=None)


@functools.lru_cache(maxsize=256)
def _periods(bundle: str) -> tuple[tuple[datetime, datetime], ...]:
    """None for one that cannot be parsed, since tools that save dumps blank it out."""
    from cryptography import x509

    try:
        certificates = x509.load_pem_x509_certificates(base64.b64decode(bundle))
        return tuple((e.not_valid_before_utc, e.not_valid_after_utc) for e in certificates)
    except (ValueError, x509.InvalidVersion):
        return ()
