"""What takes runs and hands back epochs, and what it asks of whoever has the runs."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Protocol

from orchestration.execution.worker import EpochResult, Resumption
from orchestration.store.records import Run
from parser.data.corpus import Corpus


class RunSource(Protocol):
    @property
    def has_work(self) -> bool:
        """Whether a free worker could be given a run."""

    @property
    def log_file(self) -> Path: ...

    def next_run(self) -> Run | None: ...

    def stored_for(self, run: Run) -> Resumption: ...

    def receive(self, run: Run, result: EpochResult) -> None:
        """The run goes on while its state is `running`."""

    def set_aside(self, run: Run) -> None:
        """Take back an unfinished run."""

    def lose_worker(self, run: Run, reason: str) -> None: ...


class Executor(ABC):
    def session(self) -> AbstractContextManager[None]:
        """The other methods are called inside one. Sessions may be nested."""
        return nullcontext()

    def require_room(self, deadline: float = math.inf) -> None:  # noqa: B027
        """Refuse a request that no machine can meet."""

    @abstractmethod
    def train(self, source: RunSource, corpora: Sequence[Corpus], deadline: float = math.inf) -> bool:
        """Whether the work ended before the deadline, which is on `time.monotonic`.

        There is a corpus for each dataset. An epoch that would not end in time is not begun,
        unless it is the first that its worker trains.
        """
