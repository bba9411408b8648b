"""What any parser thinks of a batch, in the one form that joint decoding, ensembles and confidence read."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from parser.data.conllu.sentences import Annotation
from parser.decoding.spanning_tree import best_trees

PATH_PARTS = 3
DISSENT = 0.3  # the weight of a vote on a word's relation from a parser that gave the word another head


class Labels(NamedTuple):
    deprels: list[str]
    roots: int  # the first so many are for the root's arc, and the others for all other arcs

    @classmethod
    def union(cls, several: Sequence["Labels"]) -> "Labels":
        keys = sorted({key for labels in several for key in labels.keys()})  # noqa: SIM118
        return cls([deprel for _, deprel in keys], sum(not is_inner for is_inner, _ in keys))

    def keys(self) -> list[tuple[bool, str]]:
        """A relation may be both the root's and an inner one."""
        return [(label >= self.roots, deprel) for label, deprel in enumerate(self.deprels)]


class Votes(NamedTuple):
    """For B sentences. Words count from 0, the root is the token after the last, and N includes it."""

    labels: Labels
    lengths: np.ndarray  # [B], in words
    heads: np.ndarray  # [B, N], the parser's own tree
    arcs: np.ndarray  # [B, N, N]: how each word's vote is shared among heads
    relations: np.ndarray  # [B, N, labels]: and among relations, for its head in that tree
    # [B, N, PATH_PARTS], if asked of a transition parser: the log-probability of the action that attached
    # the word, and of all other actions while it was on top of the stack, and at the front of the buffer.
    path: np.ndarray | None = None

    @property
    def is_word(self) -> np.ndarray:
        return np.arange(self.heads.shape[1]) < self.lengths[:, None]

    def chosen_labels(self) -> np.ndarray:
        """[B, N]"""
        roots = self.labels.roots
        of_root, inner = self.relations[..., :roots].argmax(-1), self.relations[..., roots:].argmax(-1)
        return np.where(self.heads == self.lengths[:, None], of_root, roots + inner)

    def trees(self) -> list[Annotation]:
        heads = np.where(self.heads == self.lengths[:, None], 0, self.heads + 1).tolist()
        deprels = np.array(self.labels.deprels, object)[self.chosen_labels()].tolist()
        return [
            {"HEAD": heads[row][:length], "DEPREL": deprels[row][:length]}
            for row, length in enumerate(self.lengths.tolist())
        ]


def one_hot(indices: np.ndarray, size: int) -> np.ndarray:
    return (indices[..., None] == np.arange(size)).astype(np.float32)


def pooled(votes: Sequence[Votes], weights: Sequence[float]) -> Votes:
    """The tree with the most weight behind its arcs. The weights add up to 1."""
    if len(votes) == 1:
        return votes[0]
    lengths, labels = votes[0].lengths, Labels.union([own.labels for own in votes])
    arcs = np.zeros_like(votes[0].arcs)
    for own, weight in zip(votes, weights, strict=True):
        arcs += np.float32(weight) * own.arcs
    heads = best_trees(arcs, lengths)
    relations, path = np.zeros((*heads.shape, len(labels.deprels)), np.float32), None
    for own, weight in zip(votes, weights, strict=True):
        columns = slice(None) if own.labels == labels else list(map(labels.keys().index, own.labels.keys()))
        shares = np.where(own.heads == heads, weight, weight * DISSENT).astype(np.float32)
        relations[..., columns] += shares[..., None] * own.relations
        if own.path is not None:
            path = np.float32(weight) * own.path + (0 if path is None else path)
    return Votes(labels, lengths, heads, arcs, relations / relations.sum(-1, keepdims=True), path)
