"""A parser's votes on dev beside the right answers. Weights and confidence are fitted on these."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from parser.decoding.votes import Votes, pooled
from parser.evaluation.scores import universal

# A member that is so many points of LAS behind another gets 1/e of its weight. The first of equals is taken.
TOLERANCES = (np.inf, 8, 4, 2, 1, 0.5, 0.01)
LEAST_WEIGHT = 0.02  # of the best member's; less would change little, and cost a whole parse


class DevBatch(NamedTuple):
    votes: Votes
    heads: np.ndarray  # [B, N], as in `votes`
    deprels: np.ndarray  # [B, N], texts without their subtypes

    def right(self, labelled: bool = True) -> np.ndarray:
        """[words]: whether each counts for LAS, or else for UAS."""
        names = np.array([universal(deprel) for deprel in self.votes.labels.deprels])
        named_right = names[self.votes.chosen_labels()] == self.deprels if labelled else True
        return ((self.votes.heads == self.heads) & named_right)[self.votes.is_word]


DevVotes = list[DevBatch]  # the batches depend on the sentences' lengths alone


def attachment_score(dev: DevVotes, labelled: bool = True) -> float:
    return 100 * float(np.concatenate([batch.right(labelled) for batch in dev]).mean())


def is_same_dev(one: DevVotes, other: DevVotes) -> bool:
    return len(one) == len(other) and all(
        np.array_equal(a.heads, b.heads) and np.array_equal(a.deprels, b.deprels)
        for a, b in zip(one, other, strict=True)
    )


def pooled_dev(members: Sequence[DevVotes], weights: Sequence[float]) -> DevVotes:
    voters = [dev for dev, weight in zip(members, weights, strict=True) if weight]
    return [
        batches[0]._replace(votes=pooled([batch.votes for batch in batches], [w for w in weights if w]))
        for batches in zip(*voters, strict=True)
    ]


def best_weights(members: Sequence[DevVotes]) -> list[float]:
    """From equal weights to the best member alone. Only this one choice is made, so a small dev will do."""
    scores = np.array([attachment_score(dev) for dev in members])
    candidates = []
    for tolerance in TOLERANCES:
        weights = np.exp((scores - scores.max()) / tolerance)
        weights[weights < LEAST_WEIGHT] = 0
        candidates.append((weights / weights.sum()).tolist())
    return max(candidates, key=lambda weights: attachment_score(pooled_dev(members, weights)))
