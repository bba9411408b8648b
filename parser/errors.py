"""Errors that a user can act on."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """A file, option or value from the user cannot be used. The message says which, and why."""


class RunError(RuntimeError):
    """The input was fine, but the work failed: training diverged, or a server did not answer."""


def nearest(name: str, known: Iterable[str]) -> str:
    """The known name that `name` most likely stands for."""
    return difflib.get_close_matches(name.lower(), list(known), n=1, cutoff=0)[0]
