"""The clock of time budgets and timings. It stands still for what is done once: compiling and downloads."""

import time
from collections.abc import Iterator
from contextlib import contextmanager


class Clock:
    def __init__(self) -> None:
        self.uncounted = 0.0  # seconds, in this process so far

    def now(self) -> float:
        return time.monotonic() - self.uncounted

    @contextmanager
    def stopped(self) -> Iterator[None]:
        """It may be nested."""
        began = self.now()
        try:
            yield
        finally:
            self.uncounted += self.now() - began


clock = Clock()
