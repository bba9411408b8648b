"""Training one run an epoch at a time, on whatever machine. It touches no stored file."""

import math
import socket
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import torch
from safetensors import SafetensorError

from parser.checksums import is_intact
from parser.data.conllu.sentences import Sentence, format_sentences
from parser.data.corpus import Corpus
from parser.encoder.pretrained.hub import MissingEncoderError
from parser.errors import DamageError
from parser.evaluation.history import Epoch
from parser.model.inspection import Trace, has_trace, sample_trace
from parser.model.size import stored_bytes, trainable_parameters
from parser.tagging.jackknife import trained_tagger
from parser.training.checkpoint import make_checkpoint, restore
from parser.training.labelling import Labelling, Lesson
from parser.training.run import Run
from parser.training.timing import words_per_cpu_second
from parser.training.trainer import Trainer

Shared = Sequence[Corpus | Lesson]  # what every worker gets once


class Job(NamedTuple):
    """A run as a driver hands it out."""

    trial: int  # the number of the trial that it belongs to
    name: str
    run: Run | Labelling
    needs_speed: bool = False  # of parsing, with its first epoch


class Resumption(NamedTuple):
    """What is stored for a run to go on from."""

    checkpoint: bytes | None
    tagger: bytes | None  # that an earlier run trained with the same options
    recorded_epochs: int


@dataclass(frozen=True, repr=False)
class EpochResult:
    history: list[Epoch] = field(default_factory=list)
    checkpoint: bytes | None = None  # None if the driver has it already
    predictions: str | None = None  # these two come with each new best epoch
    attention: Trace | None = None
    tagger: bytes | None = None  # if the worker had to train one
    parameters: int | None = None
    model_bytes: int | None = None
    damaged_checkpoint: bool = False  # so the worker has started again from the seed
    on_gpu: bool = False
    host: str = field(default_factory=socket.gethostname)
    failure: str | None = None
    speed: float | None = None  # with a first epoch, if the objective asks for one
    is_cut: bool = False  # the deadline ended its last epoch, from which the run cannot go on
    lacks_encoder: bool = False  # the failure is that this host cannot load the run's

    @classmethod
    def of_error(cls, error: Exception) -> "EpochResult":
        if isinstance(error, MissingEncoderError):
            return cls(failure=str(error), lacks_encoder=True)
        if isinstance(error, MemoryError | torch.OutOfMemoryError) or "can't allocate memory" in str(error):
            return cls(failure=f"Out of memory: {error}")
        return cls(failure=f"{type(error).__name__}: {error}")


class Worker:
    def __init__(self, job: Job, corpora: Shared, device: torch.device, stored: Resumption) -> None:
        corpus = next(corpus for corpus in corpora if corpus.id == job.run.dataset)
        assert isinstance(job.run, Run) and isinstance(corpus, Corpus)
        self.job, self.run, self.corpus, self.device = job, job.run, corpus, device
        self.checkpoint, self.shared_tagger, self.delivered = stored
        self.new_tagger: bytes | None = None
        self.damaged_checkpoint = False

    def next_epoch(self, deadline: float = math.inf) -> EpochResult:
        """If the driver died between a checkpoint and its record, that epoch again."""
        trainer = self.trainer
        if len(trainer.history) > self.delivered or trainer.finished:
            return self._result(list(trainer.model.parse(self.corpus.dev)), None)
        predictions = trainer.run_epoch(deadline=deadline)
        return self._result(predictions, make_checkpoint(trainer))

    @cached_property
    def trainer(self) -> Trainer:
        """Made with the first epoch, so that a fault in it fails the run as any other does."""
        trainer, checkpoint, self.checkpoint = self._new_trainer(), self.checkpoint, None
        if checkpoint is not None:
            try:
                restore(trainer, checkpoint)
            except DamageError:  # the same seed leads to the same place again
                trainer, self.damaged_checkpoint = self._new_trainer(), True
        if trainer.model.tagger and trainer.train_tags is None:
            self._find_tagger(trainer)
        return trainer

    @cached_property
    def model_bytes(self) -> int:
        return stored_bytes(self.trainer.model)

    def _new_trainer(self) -> Trainer:
        return Trainer.of(self.run, self.corpus, self.device)

    def _find_tagger(self, trainer: Trainer) -> None:
        if self.shared_tagger is not None and is_intact(self.shared_tagger):
            with suppress(SafetensorError, KeyError):
                return trainer.use_tagger(self.shared_tagger)
        self.new_tagger = trained_tagger(trainer.config, self.corpus, self.device)
        trainer.use_tagger(self.new_tagger)

    def _result(self, predictions: list[Sentence], checkpoint: bytes | None) -> EpochResult:
        trainer = self.trainer
        is_timed = self.job.needs_speed and len(trainer.history) == 1
        result = EpochResult(
            history=list(trainer.history),
            checkpoint=checkpoint,
            predictions=format_sentences(predictions) if trainer.at_best else None,
            attention=sample_trace(trainer.model, self.corpus.dev)
            if trainer.at_best and has_trace(trainer.model)
            else None,
            tagger=self.new_tagger,
            parameters=trainable_parameters(trainer.network),
            model_bytes=self.model_bytes,
            damaged_checkpoint=self.damaged_checkpoint,
            on_gpu=self.device.type == "cuda",
            speed=words_per_cpu_second(trainer.model, self.corpus) if is_timed else None,
            is_cut=trainer.history[-1].share < 1 and self.run.last_epoch is None,
        )
        self.delivered, self.new_tagger, self.damaged_checkpoint = len(trainer.history), None, False
        return result


class Labeller(NamedTuple):
    """A worker whose one step labels a chunk of text."""

    lesson: Lesson
    chunk: int
    device: torch.device

    def next_epoch(self, deadline: float = math.inf) -> EpochResult:
        return EpochResult(predictions=self.lesson.label(self.chunk, self.device))


def worker_for(job: Job, shared: Shared, device: torch.device, stored: Resumption) -> Worker | Labeller:
    if isinstance(job.run, Run):
        return Worker(job, shared, device, stored)
    return Labeller(next(own for own in shared if isinstance(own, Lesson)), job.run.chunk, device)
