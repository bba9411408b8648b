"""The chance that a word's head and relation are both right: a logistic regression on a parser's votes."""

from typing import NamedTuple

import numpy as np

from parser.decoding.dev import DevVotes
from parser.decoding.votes import PATH_PARTS, Votes
from parser.evaluation.scores import universal

FLOOR = 1e-4  # of a probability, and of its complement
RIDGE = 3.0  # on standardised features; it keeps a small dev from being learnt by heart
NEWTON_STEPS = 20


class Calibration(NamedTuple):
    weights: np.ndarray
    bias: float

    @classmethod
    def fit(cls, dev: DevVotes) -> "Calibration":
        features = np.concatenate([_features(batch.votes)[batch.votes.is_word] for batch in dev])
        right = np.concatenate([batch.right() for batch in dev])
        mean, deviation = features.mean(0), features.std(0) + 0.01
        inputs = np.column_stack([(features - mean) / deviation, np.ones(len(right))])
        weights = np.zeros(inputs.shape[1])
        for _ in range(NEWTON_STEPS):
            chances = _sigmoid(inputs @ weights)
            curvature = (inputs.T * chances * (1 - chances)) @ inputs + RIDGE * np.eye(len(weights))
            weights += np.linalg.solve(curvature, inputs.T @ (right - chances) - RIDGE * weights)
        return cls(weights[:-1] / deviation, float(weights[-1] - weights[:-1] @ (mean / deviation)))

    def chances(self, votes: Votes) -> np.ndarray:
        """[B, N]"""
        return _sigmoid(_features(votes) @ self.weights + self.bias)


def _probabilities(votes: Votes) -> np.ndarray:
    """[B, N, 2 + PATH_PARTS]: the votes for the word's head and for its relation, and those of its path."""
    names = np.array([universal(deprel) for deprel in votes.labels.deprels])
    of_head = np.take_along_axis(votes.arcs, votes.heads[..., None], 2)
    of_relation = (votes.relations * (names[:, None] == names)[votes.chosen_labels()]).sum(-1, keepdims=True)
    path = np.zeros((*votes.heads.shape, PATH_PARTS)) if votes.path is None else votes.path
    return np.concatenate([of_head, of_relation, np.exp(path)], axis=-1, dtype=np.float64)


def _features(votes: Votes) -> np.ndarray:
    """Errors come together, so the probabilities of the word's head and of its sentence count too."""
    own = _probabilities(votes).clip(FLOOR, 1 - FLOOR)
    own = np.where(votes.is_word[..., None], own, 1 - FLOOR)  # the root is sure
    of_head = np.take_along_axis(own, votes.heads[..., None], 1)
    doubt = ((1 - own) * votes.is_word[..., None]).sum(1) / np.maximum(votes.lengths, 1)[:, None]
    of_sentence = np.broadcast_to(np.sqrt(doubt)[:, None], own.shape)
    return np.concatenate([own, np.log(own), np.log1p(-own), np.log1p(-of_head), of_sentence], axis=-1)


def _sigmoid(x: np.ndarray) -> np.ndarray:
    return (1 + np.tanh(x / 2)) / 2
