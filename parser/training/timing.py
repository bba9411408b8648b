"""How fast a model parses on this machine."""

import time

import torch

from parser.data.conllu.sentences import Sentence
from parser.data.corpus import Corpus
from parser.devices import cpu_threads
from parser.model.model import Model, untrained_model

SPEED_WORDS, SPEED_SECONDS, MOST_ROUNDS = 2000, 1.0, 10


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
