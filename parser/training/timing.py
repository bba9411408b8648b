"""How fast a model parses on this machine."""

import time
from collections.abc import Sequence

import torch

from parser.data.conllu.sentences import Sentence
from parser.data.corpus import Corpus
from parser.devices import cpu_threads
from parser.model.model import Model, untrained_model
from parser.model.predictor import Predictor

SPEED_WORDS, SPEED_SECONDS, MOST_ROUNDS = 2000, 1.0, 10


def words_per_cpu_second(trained: Model, corpus: Corpus) -> float:
    """Parsing new text on one CPU thread, with any pretrained encoder."""
    with torch.random.fork_rng([]):
        model = untrained_model(trained.config, corpus)
    model.network.load_stored_weights(trained.network.stored_weights())
    return speed_on(model, corpus.dev)


def speed_on(model: Predictor, dev: Sequence[Sentence], rounds: int = MOST_ROUNDS) -> float:
    """In words a second, for a model on the CPU that has not prepared these sentences.

    The clock is the thread's own, so it stands still while other trials have the core. Of several rounds the
    fastest counts, since they also share caches.
    """
    sample, times = sample_of(dev, SPEED_WORDS), list[float]()
    with cpu_threads(1):
        list(model.parse(sample[:1]))  # which loads the kernels
        while len(times) < rounds and sum(times) < SPEED_SECONDS:
            started = time.thread_time()
            list(model.parse(sample))
            times.append(time.thread_time() - started)
    return sum(map(len, sample)) / min(times)


def sample_of(sentences: Sequence[Sentence], words: int) -> Sequence[Sentence]:
    return sentences[:: max(1, sum(map(len, sentences)) // words)]
