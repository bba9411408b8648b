"""How long an epoch of a config takes on this machine, from a few seconds of its work."""

import time

import numpy as np
import torch

from parser.config.schema import Config
from parser.data.batching import batch_by_length
from parser.data.corpus import Corpus
from parser.devices import seeded
from parser.training.checkpoint import make_checkpoint
from parser.training.trainer import Trainer

TRAIN_SECONDS, DEV_WORDS = 1.2, 1200
BATCHES_AT_ONCE = 4
STORING = 3.0  # the time to make a checkpoint, send it and write it, over the time to make it


def epoch_seconds(config: Config, corpus: Corpus, device: torch.device) -> float:
    """With scoring dev and storing the checkpoint, and without what is only done once, such as compiling."""
    trainer = Trainer(config.model_copy(update={"exploration_start": 1}), corpus, 0, device)
    with seeded([0, 1], device) as rng:
        training = _training_seconds(trainer, rng)
    dev_words = sum(map(len, corpus.dev))
    sample = corpus.dev[:: max(1, dev_words // DEV_WORDS)]
    list(trainer.model.parse(sample[:2]))
    started = time.perf_counter()
    list(trainer.model.parse(sample))
    parsed = time.perf_counter()
    make_checkpoint(trainer)
    storing = STORING * (time.perf_counter() - parsed)
    return training + (parsed - started) * dev_words / sum(map(len, sample)) + storing


def _training_seconds(trainer: Trainer, rng: np.random.Generator) -> float:
    config, lengths = trainer.config, trainer.corpus.train.lengths
    batches = batch_by_length(lengths, config.batch_words, config.batch_sentences)
    # Strides of the golden ratio spread any number of batches evenly over the sentence lengths
    spread = (batches[int(len(batches) * (n * 0.618034 % 1))] for n in range(1, 10**6))
    trainer.train_on([next(spread), next(spread)], rng, lambda words: None)
    words, started = 0, time.perf_counter()
    while (seconds := time.perf_counter() - started) < TRAIN_SECONDS and words < 2 * lengths.sum():
        some = [next(spread) for _ in range(BATCHES_AT_ONCE)]
        trainer.train_on(some, rng, lambda words: None)
        words += sum(int(lengths[batch].sum()) for batch in some)
    return seconds * int(lengths.sum()) / words
