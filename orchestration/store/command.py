"""The command line that is being run. It stands alone, so that the program starts without the store."""

from contextvars import ContextVar

COMMAND: ContextVar[str | None] = ContextVar("command", default=None)
