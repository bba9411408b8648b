"""Completing a tree around the heads and relations that an annotator has filled in."""

from collections.abc import Sequence

import numpy as np

from parser.data.conllu.sentences import NO_HEAD, Sentence
from parser.decoding.spanning_tree import best_trees
from parser.decoding.votes import Labels, Votes
from parser.errors import InputError

# Beside a word's one vote. Where that is all for a head that it can no longer have, it goes to the head above
# that one, to the given root, or else to a neighbour.
ABOVE, GIVEN_ROOT, NEAR = 0.03, 0.02, 0.01
UNSPECIFIED = "dep"


def completed(votes: Votes, given: Sequence[Sentence]) -> Votes:
    """The tree with the most votes among those that agree with the given partial trees."""
    scores, size = votes.arcs.astype(np.float64), votes.arcs.shape[1]
    scores += NEAR / (1 + abs(np.arange(size) - np.arange(size)[:, None]))
    for row, tree in enumerate(given):
        root, own = len(tree), votes.heads[row]
        words, forced = np.arange(root), 2.0 * size
        scores[row, words, own[own[words]]] += ABOVE * (own[words] != root)
        if {*tree.heads, *tree.deprels} <= {NO_HEAD, "_"}:
            scores[row, words, own[words]] += forced  # nothing is given, so the parser's own tree stands
        for word, head in enumerate(_required_heads(tree, votes.labels)):
            if head == 0:
                scores[row, :, word] += GIVEN_ROOT
            if head != NO_HEAD:
                scores[row, word, head - 1 if head else root] += forced * size
            elif tree.deprels[word] not in ("_", *votes.labels.deprels[: votes.labels.roots]):
                scores[row, word, root] -= forced
    heads, relations = best_trees(scores, votes.lengths), votes.relations.copy()
    if UNSPECIFIED in (inner := votes.labels.deprels[votes.labels.roots :]):  # for a word that was the root
        relations[..., votes.labels.roots + inner.index(UNSPECIFIED)] += 1e-9
    return votes._replace(heads=heads, relations=relations)


def _required_heads(tree: Sentence, labels: Labels) -> list[int]:
    """Those that are given, and 0 for a word with a relation that only the root has."""
    heads = list(tree.heads)
    only_for_root = set(labels.deprels[: labels.roots]) - set(labels.deprels[labels.roots :])
    for word, deprel in enumerate(tree.deprels):
        if deprel in only_for_root and heads[word] != 0:
            if heads[word] != NO_HEAD:
                raise InputError(f"{tree.location(word)}: DEPREL is {deprel}, but HEAD is not 0.")
            if 0 in heads:
                raise InputError(
                    f"{tree.location(word)}: DEPREL is {deprel}, but word {heads.index(0) + 1} is the root."
                )
            heads[word] = 0
    return heads
