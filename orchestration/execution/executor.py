"""What takes runs and hands back epochs, and what it asks of whoever has the runs."""

import math
from abc import ABC, abstractmethod
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Protocol

from orchestration.execution.worker import EpochResult, Job, Resumption, Shared


class RunSource(Protocol):
    @property
    def has_work(self) -> bool:
        """Whether a free worker could be given a run."""

    @property
    def log_file(self) -> Path: ...

    def next_job(self) -> Job | None: ...

    def stored_for(self, job: Job) -> Resumption: ...

    def receive(self, job: Job, result: EpochResult) -> bool:
        """Whether the worker is to train another epoch. If not, the run has ended or is paused."""

    def pause(self, job: Job) -> None:
        """Take back an unfinished run, which any worker may take up later."""

    def lose_worker(self, job: Job, reason: str) -> None: ...

    def has_ended(self, job: Job) -> bool:
        """Whether its trial has."""


class Executor(ABC):
    def session(self) -> AbstractContextManager[None]:
        """The other methods are called inside one. Sessions may be nested."""
        return nullcontext()

    def require_room(self, deadline: float = math.inf) -> None:  # noqa: B027
        """Refuse a request that no machine can meet."""

    @abstractmethod
    def train(self, source: RunSource, corpora: Shared, deadline: float = math.inf) -> bool:
        """Whether the work ended before the deadline, which is on `clock`.

        There is a corpus for each dataset, or a lesson. The deadline ends each epoch where it is.
        """
