"""XPOS and FEATS as features, which training may learn to fill. They are never an input."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from parser.data.conllu.sentences import Sentence

MAX_FEATURES = 256  # the most frequent


def frequent_features(trees: Sequence[Sentence]) -> list[str]:
    counts = Counter(feature for tree in trees for bundle in tree.morph_features for feature in bundle)
    return sorted(counts, key=lambda feature: (-counts[feature], feature))[:MAX_FEATURES]


def encode_bundles(trees: Sequence[Sentence], known: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Each token's bundle of features, and [bundles, known]: which each has. The roots' is empty."""
    numbers: dict[frozenset[str], int] = {frozenset(): 0}
    bundles = [
        numbers.setdefault(bundle, len(numbers))
        for tree in trees
        for bundle in (*tree.morph_features, frozenset())
    ]
    table = [[feature in bundle for feature in known] for bundle in numbers]
    return np.array(bundles, np.int32), np.array(table, np.bool_)
