"""How far apart two parsers are, and how much of that may be chance.

Scores come as counts of right words, [seeds, sentences], beside each sentence's number of words.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

from reports.records import possible

LEVEL = 0.05  # intervals are 95%
RESAMPLES = 10_000
DRAWS_AT_ONCE = 2_000_000


class Difference(NamedTuple):
    """B's score minus A's, from 0 to 100."""

    value: float
    errors: list[
        tuple[float, float]
    ]  # standard errors with their degrees of freedom; the most cautious counts

    @property
    def interval(self) -> tuple[float, float]:
        reach = max(error * float(stdtrit(freedom, 1 - LEVEL / 2)) for error, freedom in self.errors)
        return possible((self.value - reach, self.value + reach))

    @property
    def p_value(self) -> float:
        return max(
            2 * float(stdtr(freedom, -abs(self.value) / max(error, 1e-9))) for error, freedom in self.errors
        )


class Bootstrap(NamedTuple):
    value: float
    interval: tuple[float, float]
    p_value: float


def scores_of(right: np.ndarray, words: np.ndarray) -> np.ndarray:
    """[seeds]"""
    return 100 * right.sum(-1) / words.sum()


def difference(a: np.ndarray, b: np.ndarray, words: np.ndarray) -> Difference:
    """By a jackknife that resamples both the seeds and the sentences. Needs two sentences.

    Most of a seed's luck is luck on single sentences, which each way of resampling finds. It is counted
    once here. A bootstrap of both at once counts it three times, and then misses real gaps. With one seed
    on a side, that side's seed variance is unknown and only the sentences speak. A few seeds can agree by
    luck, so the interval is never narrower than that of the sentences alone.
    """
    sentences = len(words)
    by_seeds, seed_freedom, in_both = 0.0, 0.0, 0.0
    shifts = []
    for right in (a, b):
        seeds, scores = len(right), scores_of(right, words)
        # [seeds, sentences]: how a score moves when the sentence is left out
        shift = 100 * (right.sum(1, keepdims=True) - right) / (words.sum() - words) - scores[:, None]
        shifts.append(shift.mean(0))
        if seeds > 1:
            variance = scores.var(ddof=1) / seeds  # which is what leaving out each seed comes to
            by_seeds += variance
            seed_freedom += variance**2 / (seeds - 1)
            in_both += (sentences - 1) * (shift - shifts[-1]).var(1).sum() / (seeds * (seeds - 1))
    sentences_alone = (sentences - 1) * (shifts[1] - shifts[0]).var()
    by_sentences = max(0.0, sentences_alone - in_both)
    total = by_seeds + by_sentences
    freedom = total**2 / (seed_freedom + by_sentences**2 / (sentences - 1)) if total > 1e-18 else 1.0
    value = scores_of(b, words).mean() - scores_of(a, words).mean()
    return Difference(float(value), [(total**0.5, freedom), (sentences_alone**0.5, sentences - 1)])


def paired_bootstrap(a: np.ndarray, b: np.ndarray, words: np.ndarray) -> Bootstrap:
    """For two single runs, each [sentences]. The same input always gives the same answer."""
    rng, gain, count = np.random.default_rng(0), b - a, len(words)
    rounds = -(-RESAMPLES * count // DRAWS_AT_ONCE)
    drawn = (rng.integers(count, size=(-(-RESAMPLES // rounds), count)) for _ in range(rounds))
    values = np.concatenate([100 * gain[rows].sum(1) / words[rows].sum(1) for rows in drawn])
    low, high = np.quantile(values, [LEVEL / 2, 1 - LEVEL / 2])
    other_side = min(np.sum(values <= 0), np.sum(values >= 0))
    p_value = min(1.0, 2 * float(other_side + 1) / (len(values) + 1))
    return Bootstrap(float(100 * gain.sum() / words.sum()), (float(low), float(high)), p_value)
