"""Errors that a user can act on."""

import difflib


class InputError(ValueError):
    """A file, option or value from the user cannot be used. The message says which, and why."""


class RunError(RuntimeError):
    """The input was fine, but the work failed: training diverged, or a server did not answer."""


def nearest(name: str, known: list[str]) -> str:
    """The known name that `name` most likely stands for."""
    initials = "".join(word[:1] for word in name.lower().split("_"))  # learning_rate is lr
    return initials if initials in known else difflib.get_close_matches(name.lower(), known, n=1, cutoff=0)[0]
