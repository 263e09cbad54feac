"""The known errors in one piece of text: a log's entry, a condition's message or an API error."""

import re

from functions.core.operators.logs.access import refusals
from functions.core.operators.logs.apis import api_faults
from functions.core.operators.logs.errors import Known
from functions.core.operators.logs.network import failed_calls
from functions.core.operators.logs.process import process_faults

# Healthy operators log these all day, and some of them quote an error that would count elsewhere.
_HARMLESS = re.compile(
    r"the object has been modified|client-side throttling|too old resource version"
    r"|Failed to update l(?:ock|ease) optimi|watch (?:of \S{1,200} )?ended with"
    r"|Not enough permissions to (?:watch|list) (?:for )?(?:namespaces|resources)"
    r"|Server rejected event|Unable to write event|context canceled"
    # kopf asks for these nine times, and then does without them.
    r"|: GET https://\S{1,300}/(?:customresourcedefinitions|api/v1/namespaces)(?:\?\S{0,300})? "
    r"-> APIForbiddenError"
)


def errors_in(text: str) -> list[Known]:
    """Causes come before their symptoms, as a refusal does before the Lease that it keeps."""
    if _HARMLESS.search(text):
        return []
    readers = refusals, failed_calls, api_faults, process_faults
    return list(dict.fromkeys(error for read in readers for error in read(text)))
