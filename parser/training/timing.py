"""How fast a config trains and parses on this machine, from a few seconds of its work."""

import time

import numpy as np
import torch

from parser.config.schema import Config
from parser.data.batching import batch_by_length
from parser.data.conllu.sentences import Sentence
from parser.data.corpus import Corpus
from parser.devices import cpu_threads, seeded
from parser.model.model import Model, untrained_model
from parser.training.checkpoint import make_checkpoint
from parser.training.trainer import Trainer

TRAIN_SECONDS, DEV_WORDS = 1.2, 1200
BATCHES_AT_ONCE = 4
SPEED_WORDS, SPEED_SECONDS, MOST_ROUNDS = 2000, 1.0, 10
STORING = 3.0  # the time to make a checkpoint, send it and write it, over the time to make it


def epoch_seconds(config: Config, corpus: Corpus, device: torch.device) -> float:
    """With scoring dev and storing the checkpoint, and without what is only done once, such as compiling."""
    trainer = Trainer(config.model_copy(update={"exploration_start": 1}), corpus, 0, device)
    with seeded([0, 1], device) as rng:
        training = _training_seconds(trainer, rng)
    dev_words = sum(map(len, corpus.dev))
    sample = _sample(corpus.dev, DEV_WORDS)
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


def words_per_cpu_second(trained: Model, corpus: Corpus) -> float:
    """Parsing new text on one CPU thread, with any pretrained encoder.

    The clock is the thread's own, so it stands still while other trials have the core. Of several rounds the
    fastest counts, since they also share caches.
    """
    with torch.random.fork_rng([]):
        model = untrained_model(trained.config, corpus)
    model.network.load_stored_weights(trained.network.stored_weights())
    sample, times = _sample(corpus.dev, SPEED_WORDS), list[float]()
    with cpu_threads(1):
        while len(times) < 2 or (len(times) < MOST_ROUNDS and sum(times) < SPEED_SECONDS):
            started = time.thread_time()
            list(model.parse(sample))
            times.append(time.thread_time() - started)
    return sum(map(len, sample)) / min(times)


def _sample(sentences: list[Sentence], words: int) -> list[Sentence]:
    return sentences[:: max(1, sum(map(len, sentences)) // words)]
