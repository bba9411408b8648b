"""A parser's votes on dev beside the right answers. Weights and confidence are fitted on these."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from parser.decoding.votes import Votes, pooled
from parser.evaluation.scores import universal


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
