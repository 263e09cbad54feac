"""Names in a sentence."""

from collections.abc import Iterable


def some(names: Iterable[object], most: int = 3) -> str:
    """Such as `a, b, c and 4 more`."""
    words = list(dict.fromkeys(filter(None, map(str, names))))
    return ", ".join(words[:most]) + (f" and {len(words) - most} more" if words[most:] else "")
