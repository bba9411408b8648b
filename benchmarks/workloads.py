"""What the benchmarks time: the 2x125 window model, and its BiLSTM alone as the limit."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence

from parser.config.files import changed, load_config, settle_vectors
from parser.data.batching import batch_by_length
from parser.data.corpus import Corpus
from parser.training.trainer import Trainer

LARGE: dict[str, Any] = {"batch_words": 550, "batch_sentences": None}
SMALL: dict[str, Any] = {"batch_words": 2000, "batch_sentences": 4}
CPU = torch.device("cpu")


def trainer_of(
    name: str, corpus: Corpus, device: torch.device = CPU, seed: int = 0, **changes: Any
) -> Trainer:
    config = settle_vectors(changed(load_config(name), changes), corpus.vectors is not None)
    return Trainer(config, corpus, seed, device)


def epoch_of(trainer: Trainer) -> list[np.ndarray]:
    config, lengths = trainer.config, trainer.corpus.train.lengths
    return batch_by_length(lengths, config.batch_words, config.batch_sentences, np.random.default_rng(0))


def train_on(trainer: Trainer, batches: list[np.ndarray]) -> None:
    with trainer.averaging.training(0):
        trainer.train_on(batches, np.random.default_rng(0), lambda words: None)


def seconds(work: Callable[[], object], device: torch.device = CPU) -> float:
    """CPU time. On another device, wall time until it has finished."""
    clock = time.process_time if device == CPU else time.perf_counter
    started = clock()
    work()
    torch.zeros(1, device=device).item()
    return clock() - started


def summary(values: Any) -> dict[str, float]:
    low, median, high = np.percentile(values, [0, 50, 100]).round(3).tolist()
    return {"median": median, "low": low, "high": high}


class BareBiLSTM:
    """Torch's LSTMs in the sizes of a trainer's, in float32, with no dropout, embeddings or optimiser."""

    def __init__(self, trainer: Trainer) -> None:
        self.device, self.input_width = trainer.device, trainer.network.encoder.embeddings.width
        width, layers = trainer.config.lstm_dim, trainer.config.lstm_layers
        self.whole = nn.LSTM(self.input_width, width, layers, bidirectional=True).to(self.device)
        self.directions = nn.ModuleList(
            nn.LSTM(2 * width if layer else self.input_width, width) for layer in range(layers) for _ in "fb"
        ).to(self.device)

    def seconds(self, batches: list[np.ndarray], train: bool) -> float:
        """On batches of sentence lengths, padded or packed, whichever is faster."""
        inputs = self.inputs(batches, train)
        seconds(lambda: self.run(inputs, packed=False), self.device)  # torch prepares for each new shape
        ways = [False] if self.device.type == "imitation" else [False, True]  # which cannot pack
        return min(seconds(partial(self.run, inputs, packed), self.device) for packed in ways)

    def inputs(self, batches: list[np.ndarray], train: bool) -> list[tuple[torch.Tensor, np.ndarray]]:
        """Every batch reads the same memory, as a trainer's would be in the cache."""
        shapes = [(int(lengths.max()) + 1, len(lengths), self.input_width) for lengths in batches]
        memory = torch.randn(max(map(np.prod, shapes)), device=self.device)  # type: ignore[call-overload]
        views = (memory[: np.prod(shape)].view(shape).requires_grad_(train) for shape in shapes)
        return list(zip(views, batches, strict=True))

    def run(self, inputs: list[tuple[torch.Tensor, np.ndarray]], packed: bool) -> None:
        for x, lengths in inputs:
            with torch.set_grad_enabled(x.requires_grad):
                y = self._packed(x, lengths) if packed else self._padded(x)
            if x.requires_grad:
                torch.autograd.grad(y.sum(), [x, *(self.whole if packed else self.directions).parameters()])

    def _packed(self, x: torch.Tensor, lengths: np.ndarray) -> torch.Tensor:
        return self.whole(pack_padded_sequence(x, (lengths[::-1] + 1).tolist()))[0].data

    def _padded(self, x: torch.Tensor) -> torch.Tensor:
        for forwards, backwards in zip(self.directions[::2], self.directions[1::2], strict=True):
            x = torch.cat([forwards(x)[0], backwards(x.flip(0))[0].flip(0)], dim=-1)
        return x
