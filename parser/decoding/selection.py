"""Choosing an ensemble among many parsers by their votes on dev, and testing that choice."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from parser.decoding.dev import DevVotes, pooled_dev

FOLDS = 5
NEAR, MOST_NEAR = 0.015, 4  # the choice starts with those this near the best, as a share of the words
MOST_PICKS = 8

Picks = tuple[int, ...]  # sorted indices of parsers. One that is picked twice weighs twice as much.


class Selection(NamedTuple):
    weights: dict[int, float]  # by index
    # In points, over the best single parser, when both are chosen on some sentences and scored on the others
    unseen_gain: float


def select(
    parsers: Sequence[DevVotes],
    right_by_sentence: Callable[[DevVotes], np.ndarray],
    words: np.ndarray,
    is_allowed: Callable[[Iterable[int]], bool] = lambda indices: True,
) -> Selection:
    """An ensemble, if it beats the best parser on dev.

    Parsers of like strength gain from each other, even where dev is too small to show that on held-out
    sentences. With weaker ones, the ensemble must also win on sentences that chose neither.

    `words` is how many count in each sentence, in the order of the votes.
    """

    @cache
    def right(picks: Picks) -> np.ndarray:
        weights = _weights(picks)
        return right_by_sentence(pooled_dev([parsers[index] for index in weights], list(weights.values())))

    def near(among: np.ndarray) -> list[int]:
        """The parsers that are about as good as the best on these sentences, the best first."""
        scores = [right((index,))[among].sum() for index in range(len(parsers))]
        least = max(scores) - NEAR * words[among].sum()
        return sorted((i for i, score in enumerate(scores) if score >= least), key=lambda i: -scores[i])

    def choose(among: np.ndarray) -> tuple[Picks, Picks]:
        """The best parser, and the ensemble. Greedy steps alone would chase the noise of a small dev."""

        def score(picks: Picks) -> float:
            return right(picks)[among].sum()

        order = sorted(range(len(parsers)), key=lambda index: -score((index,)))
        picks: Picks = (order[0],)
        for index in near(among)[1:MOST_NEAR]:
            if is_allowed([*picks, index]):
                picks = tuple(sorted([*picks, index]))
        while len(picks) < MOST_PICKS:
            allowed = (index for index in order if index in picks or is_allowed({*picks, index}))
            larger = max((tuple(sorted([*picks, index])) for index in allowed), key=score)
            if score(larger) <= score(picks):
                break
            picks = larger
        return (order[0],), picks

    folds = np.arange(len(words)) % FOLDS  # sentences are by length, so each fold has all lengths
    gained = 0.0
    for fold in np.unique(folds) if len(words) > 1 else []:
        single, joined = choose(folds != fold)
        gained += (right(joined) - right(single))[folds == fold].sum()
    single, joined = choose(folds >= 0)
    are_alike = len(words) > 1 and len(set(joined) & set(near(folds >= 0))) > 1
    wins = (are_alike or gained > 0) and right(joined).sum() > right(single).sum()
    return Selection(_weights(joined if wins else single), float(100 * gained / words.sum()))


def _weights(picks: Picks) -> dict[int, float]:
    return {index: count / len(picks) for index, count in Counter(picks).items()}
