"""One run after another, without Ray."""

import math
import time
from collections.abc import Sequence

import torch

from orchestration.execution.executor import Executor, RunSource
from orchestration.execution.worker import EpochResult, Worker, failure_of
from parser.data.corpus import Corpus
from parser.devices import cpu_threads
from parser.errors import InputError


class InProcess(Executor):
    def __init__(self, device: torch.device, threads: int) -> None:
        self.device, self.threads = device, threads

    def train(self, source: RunSource, corpora: Sequence[Corpus], deadline: float = math.inf) -> bool:
        with cpu_threads(self.threads):
            while source.has_work and time.monotonic() < deadline and (job := source.next_job()):
                worker = Worker(job, corpora, self.device, source.stored_for(job))
                while source.receive(job, result := _next_epoch(worker)):
                    if time.monotonic() + result.history[-1].seconds > deadline:
                        source.pause(job)
                        return False
        return not source.has_work


def _next_epoch(worker: Worker) -> EpochResult:
    try:
        return worker.next_epoch()
    except InputError:
        raise
    except Exception as error:
        return EpochResult(failure=failure_of(error))
