"""The trainer as a Ray Tune trainable. Workers touch no sweep file: all goes through Ray's object store."""

from dataclasses import dataclass, field
from typing import Any

import ray
import torch
from ray import tune

from orchestration.plugins import unpack_plugins
from parser.config.schema import Config
from parser.data.corpus import Corpus
from parser.data.sentences import format_sentences
from parser.devices import choose_device
from parser.tracing import sample_sentences, trace
from parser.training.checkpoint import make_checkpoint, restore
from parser.training.history import Epoch
from parser.training.trainer import Trainer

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
    recorded_epochs: int


@dataclass(frozen=True, repr=False)
class Delivery:
    """What a worker sends after an epoch."""

    history: list[Epoch] = field(default_factory=list)
    checkpoint: bytes | None = None
    predictions: str | None = None  # these two come with each new best epoch
    attention: dict[str, Any] | None = None
    failure: str | None = None


class ParserTrainable(tune.Trainable):
    """A step is an epoch. The actor keeps the corpus and the compiled kernels from trial to trial."""

    def setup(self, config: dict[str, Any]) -> None:
        self.corpus: Corpus = ray.get(config[ASSIGNMENT].corpus)
        self.reset_config(config)

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        self.assignment: Assignment = new_config[ASSIGNMENT]
        self.trainer: Trainer | None = None
        return True

    def step(self) -> dict[str, Any]:
        try:
            return {DELIVERY: self._next_epoch()}
        except Exception as error:  # fails the trial, and leaves the actor fit for the next
            self.trainer = None
            return {DELIVERY: Delivery(failure=f"{type(error).__name__}: {error}")}

    def _next_epoch(self) -> Delivery:
        if self.trainer is None:
            self.trainer = self._start()
            if len(self.trainer.history) > self.assignment.recorded_epochs:
                return Delivery(self.trainer.history)  # the driver died between checkpoint and record
        trainer = self.trainer
        predictions = trainer.run_epoch()
        attends = trainer.at_best and trainer.network.state.attends
        return Delivery(
            trainer.history,
            make_checkpoint(trainer),
            format_sentences(predictions) if trainer.at_best else None,
            trace(trainer.model, sample_sentences(self.corpus.dev)) if attends else None,
        )

    def _start(self) -> Trainer:
        job = self.assignment
        unpack_plugins(job.plugins)
        torch.set_num_threads(job.threads)
        trainer = Trainer(job.config, self.corpus, job.seed, choose_device("cuda" if job.on_gpu else "cpu"))
        if job.checkpoint is not None:
            restore(trainer, ray.get(job.checkpoint))
        return trainer
