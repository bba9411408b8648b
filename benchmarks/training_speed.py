"""Training speed on one thread: the 2x125 window model, its BiLSTM alone, and finished-tokens attention.

    python -m benchmarks.training_speed TREEBANK [--vectors FILE] [--set KEY=VALUE]...

The models are `bist` and `attention-finished` at 550 words a batch. The BiLSTM alone is bare `nn.LSTM`s of
the same sizes, each direction on padded input of the same shapes: forward and backward passes, with no
dropout, embeddings or optimiser. The three take turns on an epoch's batches, so a busy moment slows all.
"""

import argparse
import resource
import time
from pathlib import Path

import numpy as np
import torch
from torch import nn

from parser.config.files import changed, load_config, parse_assignments, settle_vectors
from parser.data.batching import batch_by_length
from parser.data.corpus import Corpus
from parser.data.treebank import Treebank
from parser.training.trainer import Trainer

ROUNDS = 10


class BareBiLSTM(nn.Module):
    def __init__(self, input_width: int, width: int, layers: int) -> None:
        super().__init__()
        self.input_width = input_width
        self.lstms = nn.ModuleList(
            nn.LSTM(2 * width if layer else input_width, width) for layer in range(layers) for _ in range(2)
        )

    def seconds_for(self, lengths: np.ndarray) -> float:
        x = torch.randn(int(lengths.max()) + 1, len(lengths), self.input_width, requires_grad=True)
        started = time.process_time()
        for layer in range(0, len(self.lstms), 2):
            x = torch.cat([self.lstms[layer](x)[0], self.lstms[layer + 1](x.flip(0))[0].flip(0)], dim=-1)
        x.sum().backward()
        self.zero_grad()
        return time.process_time() - started


def main() -> None:
    command = argparse.ArgumentParser(description=__doc__)
    command.add_argument("treebank")
    command.add_argument("--vectors", type=Path)
    command.add_argument("--set", action="append", default=[])
    options = command.parse_args()
    torch.set_num_threads(1)

    changes = {"batch_words": 550, "batch_sentences": None, **parse_assignments(options.set)}
    config, with_attention = (
        settle_vectors(changed(load_config(name), changes), options.vectors is not None)
        for name in ("bist", "attention-finished")
    )
    corpus = Corpus.read(Treebank(options.treebank), options.vectors, config.keep_vectors)
    window, attention = (Trainer(each, corpus, 0, torch.device("cpu")) for each in (config, with_attention))
    bare = BareBiLSTM(window.network.embeddings.width, config.lstm_dim, config.lstm_layers)
    rng, lengths = np.random.default_rng(0), corpus.train.lengths
    batches = batch_by_length(lengths, config.batch_words, config.batch_sentences, rng)

    def seconds_for(trainer: Trainer, part: list[np.ndarray]) -> float:
        started = time.process_time()
        trainer.train_on(part, rng, lambda words: None)
        return time.process_time() - started

    def speeds(part: list[np.ndarray]) -> list[float]:
        words = sum(int(lengths[batch].sum()) for batch in part)
        for batch in part:  # torch prepares its LSTM kernels once for each shape, and neither side should pay
            bare.seconds_for(lengths[batch])
        limit = sum(bare.seconds_for(lengths[batch]) for batch in part)
        return [words / limit, words / seconds_for(window, part), words / seconds_for(attention, part)]

    speeds(batches[:3])  # loads the compiled kernels
    rounds = np.array([speeds(batches[start::ROUNDS]) for start in range(min(ROUNDS, len(batches)))]).T
    for trainer in (window, attention):  # counts towards peak memory
        trainer.model.predict([sentence.forms for sentence in corpus.dev])
    print(f"words a batch       {lengths.sum() / len(batches):.0f}")
    for name, speed in zip(["BiLSTM alone", "window", "attention"], rounds, strict=True):
        print(f"{name:<20}{np.median(speed):.0f} words per CPU-second")
    for name, ratios in zip(["window / BiLSTM", "attention / window"], rounds[1:] / rounds[:-1], strict=True):
        print(f"{name:<20}{np.median(ratios):.2f} (from {ratios.min():.2f} to {ratios.max():.2f})")
    print(f"peak memory         {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.2f} GiB")


if __name__ == "__main__":
    main()
