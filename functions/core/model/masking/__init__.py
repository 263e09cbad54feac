"""The one step that hides credentials in text from a cluster.

A credential is known by its own shape, by its place in an address, or by the name before it. One
that has none of these gets through, which is why a finding keeps a program's words in its `quote`.

Anyone who can run a pod writes this text, so each pattern takes linear time: it starts only at the
start of a word, and it never gives up after a long scan. Masking twice changes nothing more.

A search for plain letters is ten times as fast as one that looks behind, so it goes first.
"""

from functions.core.model.masking.addresses import without_logins, without_url_secrets
from functions.core.model.masking.names import without_named_values
from functions.core.model.masking.shapes import without_private_keys, without_tokens

_STEPS = (
    without_private_keys,
    without_url_secrets,
    without_logins,
    without_named_values,
    without_tokens,
)


def masked(text: str) -> str:
    """The same lines, with `***` for each credential. Give it a log whole: a key spans lines."""
    for step in _STEPS:
        text = step(text)
    return text
