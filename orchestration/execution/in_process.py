"""One run after another, without Ray."""

import math

import torch

from orchestration.execution.executor import Executor, RunSource
from orchestration.execution.worker import EpochResult, Labeller, Shared, Worker, worker_for
from parser.clock import clock
from parser.devices import cpu_threads
from parser.encoder.pretrained.hub import MissingEncoderError
from parser.errors import InputError


class InProcess(Executor):
    def __init__(self, device: torch.device, threads: int) -> None:
        self.device, self.threads = device, threads

    def train(self, source: RunSource, corpora: Shared, deadline: float = math.inf) -> bool:
        with cpu_threads(self.threads):
            while source.has_work and clock.now() < deadline:
                if (job := source.next_job()) is None:
                    continue
                worker = worker_for(job, corpora, self.device, source.stored_for(job))
                while source.receive(job, _next_epoch(worker, deadline)):
                    if clock.now() >= deadline:
                        source.pause(job)
                        break
        return not source.has_work


def _next_epoch(worker: Worker | Labeller, deadline: float) -> EpochResult:
    try:
        return worker.next_epoch(deadline)
    except Exception as error:
        if isinstance(error, InputError) and not isinstance(error, MissingEncoderError):
            raise
        return EpochResult.of_error(error)
