"""Errors that a user can act on."""

import difflib
from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """A file, option or value from the user cannot be used. The message says which, and why."""


class DamageError(InputError):
    """A stored file is no longer as it was written."""


class InUseError(InputError):
    """Another process is writing the folder."""


class RunError(RuntimeError):
    """The input was fine, but the work failed: training diverged, or a server did not answer."""


class FolderGoneError(RunError):
    """The folder that a run was writing is no longer there, so the run cannot be resumed in it."""


@contextmanager
def interruptible() -> Iterator[None]:
    """Ctrl-C that arrives while a Numba kernel returns comes out wrapped in a SystemError. Unwrap it."""
    try:
        yield
    except SystemError as error:
        cause: BaseException | None = error
        while isinstance(cause, Exception):
            cause = cause.__cause__
        if cause is None:
            raise
        raise cause from None


def nearest(name: str, known: list[str]) -> str:
    """The known name that `name` most likely stands for."""
    initials = "".join(word[:1] for word in name.lower().split("_"))  # learning_rate is lr
    return initials if initials in known else difflib.get_close_matches(name.lower(), known, n=1, cutoff=0)[0]
