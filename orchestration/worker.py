"""Training one trial an epoch at a time, on whatever machine. It touches no stored file."""

import socket
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import torch
from safetensors import SafetensorError

from parser.checksums import is_intact
from parser.config.schema import Config
from parser.data.corpus import Corpus
from parser.data.sentences import Sentence, format_sentences
from parser.errors import DamageError
from parser.network.size import trainable_parameters
from parser.tagging.jackknife import trained_tagger
from parser.tracing import sample_trace
from parser.training.checkpoint import make_checkpoint, restore
from parser.training.history import Epoch
from parser.training.trainer import Trainer


@dataclass(frozen=True, repr=False)
class Delivery:
    """What a worker sends after an epoch."""

    history: list[Epoch] = field(default_factory=list)
    checkpoint: bytes | None = None  # None if the driver has it already
    predictions: str | None = None  # these two come with each new best epoch
    attention: dict[str, Any] | None = None
    tagger: bytes | None = None  # if the worker had to train one
    parameters: int | None = None
    damaged_checkpoint: bool = False  # so the worker has started again from the seed
    on_gpu: bool = False
    host: str = field(default_factory=socket.gethostname)
    failure: str | None = None


class Worker:
    def __init__(
        self,
        config: Config,
        seed: int,
        corpus: Corpus,
        device: torch.device,
        checkpoint: bytes | None,
        tagger: bytes | None,
    ) -> None:
        self.trainer = Trainer(config, corpus, seed, device)
        self.damaged_checkpoint = False
        if checkpoint is not None:
            try:
                restore(self.trainer, checkpoint)
            except DamageError:  # the same seed leads to the same place again
                self.trainer, self.damaged_checkpoint = Trainer(config, corpus, seed, device), True
        self.new_tagger: bytes | None = None
        if config.tags == "predicted" and self.trainer.train_tags is None:
            self._find_tagger(tagger)

    def _find_tagger(self, shared: bytes | None) -> None:
        trainer = self.trainer
        if shared is not None and is_intact(shared):
            with suppress(SafetensorError, KeyError):
                return trainer.use_tagger(shared)
        self.new_tagger = trained_tagger(trainer.config, trainer.corpus, trainer.device)
        trainer.use_tagger(self.new_tagger)

    def next_delivery(self, recorded_epochs: int) -> Delivery:
        """The next epoch. If the driver died between a checkpoint and its record, that epoch again."""
        trainer = self.trainer
        if len(trainer.history) > recorded_epochs or trainer.finished:
            return self._delivery(list(trainer.model.parse(trainer.corpus.dev)), None)
        predictions = trainer.run_epoch()
        return self._delivery(predictions, make_checkpoint(trainer))

    def _delivery(self, predictions: list[Sentence], checkpoint: bytes | None) -> Delivery:
        trainer = self.trainer
        attends = trainer.at_best and trainer.network.state.attends
        tagger, self.new_tagger = self.new_tagger, None
        damaged, self.damaged_checkpoint = self.damaged_checkpoint, False
        return Delivery(
            tagger=tagger,
            history=list(trainer.history),
            checkpoint=checkpoint,
            predictions=format_sentences(predictions) if trainer.at_best else None,
            attention=sample_trace(trainer.model, trainer.corpus.dev) if attends else None,
            parameters=trainable_parameters(trainer.network),
            damaged_checkpoint=damaged,
            on_gpu=trainer.device.type == "cuda",
        )


def failure_of(error: Exception) -> str:
    if isinstance(error, MemoryError | torch.OutOfMemoryError) or "can't allocate memory" in str(error):
        return f"Out of memory: {error}"
    return f"{type(error).__name__}: {error}"
