"""The error and the warning that are shown to users as plain messages."""

from collections.abc import Iterable
from difflib import get_close_matches


class CrowError(ValueError):
    """Bad input, or a request that this machine cannot meet."""


class UnsureWarning(UserWarning):
    """A check of a result failed. The message says which, and what to do next."""


def listing(names: Iterable[object], limit: int = 8) -> str:
    """Join names for a message, cutting a long list short."""
    texts = [str(name) for name in names]
    more = f" and {len(texts) - limit} more" if len(texts) > limit else ""
    return ", ".join(texts[:limit]) + more


def unknown(what: str, name: str, known: Iterable[str]) -> CrowError:
    """Make the error for a name that is not among the known ones."""
    choices = list(known)
    close = get_close_matches(name, choices, n=1)
    hint = f" (did you mean {close[0]!r}?)" if close else ""
    return CrowError(f"unknown {what} {name!r}{hint}; known: {listing(choices, 30)}")
