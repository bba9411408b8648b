"""One run after another, without Ray."""

import math
from collections.abc import Sequence

import torch

from orchestration.execution.executor import Executor, RunSource
from orchestration.execution.worker import EpochResult, Worker, failure_of
from parser.clock import clock
from parser.data.corpus import Corpus
from parser.devices import cpu_threads
from parser.errors import InputError


class InProcess(Executor):
    def __init__(self, device: torch.device, threads: int) -> None:
        self.device, self.threads = device, threads

    def train(self, source: RunSource, corpora: Sequence[Corpus], deadline: float = math.inf) -> bool:
        with cpu_threads(self.threads):
            while source.has_work and clock.now() < deadline:
                if (job := source.next_job()) is None:
                    continue
                worker = Worker(job, corpora, self.device, source.stored_for(job))
                while source.receive(job, _next_epoch(worker, deadline)):
                    if clock.now() >= deadline:
                        source.pause(job)
                        break
        return not source.has_work


def _next_epoch(worker: Worker, deadline: float) -> EpochResult:
    try:
        return worker.next_epoch(deadline)
    except InputError:
        raise
    except Exception as error:
        return EpochResult(failure=failure_of(error))
