"""XPOS and FEATS, which training may learn from. Parsing never reads them."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from parser.data.sentences import Sentence

MAX_TRAITS = 256  # the most frequent


def frequent_traits(trees: Sequence[Sentence]) -> list[str]:
    counts = Counter(trait for tree in trees for traits in tree.traits for trait in traits)
    return sorted(counts, key=lambda trait: (-counts[trait], trait))[:MAX_TRAITS]


def encode_bundles(trees: Sequence[Sentence], known: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Each token's bundle of traits, and [bundles, known]: which each has. Bundle 0, the roots', is empty."""
    numbers: dict[frozenset[str], int] = {frozenset(): 0}
    bundles = [
        numbers.setdefault(traits, len(numbers)) for tree in trees for traits in (*tree.traits, frozenset())
    ]
    table = [[trait in traits for trait in known] for traits in numbers]
    return np.array(bundles, np.int32), np.array(table, np.bool_)
