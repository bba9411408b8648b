"""Batches of sentences of similar length."""

from typing import NamedTuple

import numpy as np

from parser.config.schema import Config
from parser.data.encoded import EncodedTrees


def batch_by_length(
    lengths: np.ndarray,
    max_words: int,
    max_sentences: int | None = None,
    rng: np.random.Generator | None = None,
) -> list[np.ndarray]:
    """Sentence indices for each batch; with `rng`, in a new mix and order.

    Padding counts towards `max_words`, so a very long sentence gets a batch of its own.
    """
    ties = np.arange(len(lengths)) if rng is None else rng.random(len(lengths))
    order = np.lexsort((ties, lengths))
    batches, start = [], 0
    for end, longest in enumerate(lengths[order].tolist()):
        size = end - start
        if size and ((size + 1) * longest > max_words or size == max_sentences):
            batches.append(order[start:end])
            start = end
    if len(order):
        batches.append(order[start:])
    return batches if rng is None else [batches[i] for i in rng.permutation(len(batches))]


def batches_per_epoch(lengths: np.ndarray, config: Config) -> int:
    return len(batch_by_length(lengths, config.batch_words, config.batch_sentences))


class Batch(NamedTuple):
    """B sentences to learn from. N is the longest one's length, plus one for the root."""

    trees: EncodedTrees  # all those of the epoch
    rows: np.ndarray  # [B, N], each token's row in `trees`
    lengths: np.ndarray  # [B], in words
    epoch: int  # from 1
    rng: np.random.Generator
