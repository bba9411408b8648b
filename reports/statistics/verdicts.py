"""Which of several configs, each trained on several seeds, can be told apart."""

from collections.abc import Mapping
from itertools import combinations
from math import comb
from typing import NamedTuple

import numpy as np

from reports.statistics.differences import LEVEL, Difference, difference, scores_of

FIRST_LOOK = 3  # seeds before a candidate may be dropped
# Dropping stops a candidate at its unluckiest, and Welch's tails are too thin on few seeds. So each config
# beyond two makes the test this much stricter. A test holds the whole to its level.
MARGIN_PER_CONFIG = 0.12

Counts = Mapping[int, np.ndarray]  # for each config, its right words [seeds so far, sentences]


class Comparison(NamedTuple):
    behind: int
    ahead: int
    difference: Difference  # ahead minus behind
    p_value: float  # allows for every other comparison, and for the early looks

    @property
    def different(self) -> bool:
        return self.p_value <= LEVEL


def dropped_early(counts: Counts, words: np.ndarray, seeds: int, base: int) -> dict[int, int]:
    """The candidates that fell clearly behind the leader, and after how many seeds. The base never is.

    A look waits for every standing config, so the answer does not depend on which run ends first.
    """
    dropped: dict[int, int] = {}
    looks = range(FIRST_LOOK, seeds)
    for look in looks:
        standing = {key: right[:look] for key, right in counts.items() if key not in dropped}
        if len(standing) < 2 or any(len(right) < look for right in standing.values()):
            break
        leader = max(standing, key=lambda key: standing[key].sum())
        threshold = LEVEL / (len(looks) * max(2, len(counts) - 1))
        for key in standing.keys() - {leader, base}:
            if difference(standing[key], standing[leader], words).p_value <= threshold:
                dropped[key] = look
    return dropped


def compare_all(counts: Counts, words: np.ndarray) -> list[Comparison]:
    """Every pair, with Bonferroni's allowance for their number. Once one pair differs, the others are judged
    as if there were one config fewer (Shaffer's step), since no more than that can still be equal."""
    order = sorted(counts, key=lambda key: -scores_of(counts[key], words).mean())
    pairs = {(b, a): difference(counts[b], counts[a], words) for a, b in combinations(order, 2)}
    first = len(pairs) * min((found.p_value for found in pairs.values()), default=1.0)
    others, margin = comb(max(2, len(order) - 1), 2), 1 + MARGIN_PER_CONFIG * (len(order) - 2)
    return [
        Comparison(behind, ahead, found, min(1.0, margin * max(first, others * found.p_value)))
        for (behind, ahead), found in pairs.items()
    ]
