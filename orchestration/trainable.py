"""The trainer as a Ray Tune trainable. All that it needs and makes goes through Ray's object store."""

import gc
from dataclasses import dataclass
from typing import Any

import ray
import torch
from ray import tune

from orchestration.plugins import unpack_plugins
from orchestration.worker import Delivery, Worker, failure_of
from parser.config.schema import Config
from parser.data.corpus import Corpus
from parser.devices import choose_device

ASSIGNMENT, DELIVERY = "assignment", "delivery"  # the keys of Tune's config and result


@dataclass(frozen=True, repr=False)
class Assignment:
    config: Config
    seed: int
    threads: int
    on_gpu: bool
    corpus: ray.ObjectRef
    plugins: bytes
    checkpoint: ray.ObjectRef | None
    tagger: ray.ObjectRef | None
    recorded_epochs: int


class ParserTrainable(tune.Trainable):
    """A step is an epoch. The actor keeps the corpus and the compiled kernels from trial to trial."""

    def setup(self, config: dict[str, Any]) -> None:
        self.corpus: Corpus = ray.get(config[ASSIGNMENT].corpus)
        self.reset_config(config)

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        self.assignment: Assignment = new_config[ASSIGNMENT]
        self.delivered = self.assignment.recorded_epochs
        self.worker: Worker | None = None
        if torch.cuda.is_initialized():  # other trials may share the card
            gc.collect()
            torch.cuda.empty_cache()
        return True

    def step(self) -> dict[str, Any]:
        try:
            self.worker = self.worker or self._start()
            delivery = self.worker.next_delivery(self.delivered)
        except Exception as error:  # fails the trial, and leaves the actor fit for the next
            self.worker = None
            return {DELIVERY: Delivery(failure=failure_of(error))}
        self.delivered = len(delivery.history)
        return {DELIVERY: delivery}

    def _start(self) -> Worker:
        job = self.assignment
        unpack_plugins(job.plugins)
        torch.set_num_threads(job.threads)
        checkpoint, tagger = (None if ref is None else ray.get(ref) for ref in (job.checkpoint, job.tagger))
        device = choose_device("auto" if job.on_gpu else "cpu")
        return Worker(job.config, job.seed, self.corpus, device, checkpoint, tagger)
