"""Reading some words and affixes as unknown in training, so that the rows for unknown ones are learned."""

import numpy as np

from parser.config.options import Options
from parser.data.lexicon import PREFIXES, RESERVED, SUFFIXES, UNKNOWN, VECTOR, WORD


class WordDropoutOptions(Options, frozen=True):
    token_dropout: float
    unknown_alpha: float
    affix_dropout: float
    words_beside_vectors: bool


class WordDropout:
    def __init__(self, options: WordDropoutOptions, word_counts: np.ndarray) -> None:
        self.options, counts = options, np.maximum(word_counts, 1)
        self.chance_to_keep = (1 - options.token_dropout) * counts / (counts + options.unknown_alpha)
        self.chance_to_keep[:RESERVED] = 1

    def __call__(self, features: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """In place. A dropped word keeps its affixes and its shape, as a word that is new does."""
        dropped = rng.random(features.shape[:2]) >= self.chance_to_keep[features[..., WORD]]
        features[dropped, WORD] = UNKNOWN
        if not self.options.words_beside_vectors:
            features[dropped, VECTOR] = UNKNOWN
        if self.options.affix_dropout:
            affixes = features[..., PREFIXES.start : SUFFIXES.stop]
            affixes[rng.random(affixes.shape) < self.options.affix_dropout] = UNKNOWN
        return features
