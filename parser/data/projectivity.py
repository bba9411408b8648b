"""Non-projective arcs, and lifting them away. Heads are as in CoNLL-U: from 1, with 0 for the root."""

from collections.abc import Sequence

import numpy as np


def non_projective(heads: Sequence[int]) -> np.ndarray:
    """For each word, whether its arc spans a word that its head does not dominate."""
    children: list[list[int]] = [[] for _ in range(len(heads) + 1)]
    for word, head in enumerate(heads, 1):
        children[head].append(word)
    order, stack = [], [0]
    while stack:
        order.append(stack.pop())
        stack += children[order[-1]]
    first, size = np.argsort(order), np.ones(len(order), int)  # a subtree is a run of `order`
    for word in reversed(order[1:]):
        size[heads[word - 1]] += size[word]
    spans = ((head, first[min(word, head) + 1 : max(word, head)]) for word, head in enumerate(heads, 1))
    return np.array([bool(np.any((s < first[head]) | (s >= first[head] + size[head]))) for head, s in spans])


def lifted(heads: Sequence[int]) -> list[int]:
    """A projective tree: the shortest non-projective arc moves up to its head's head, until none is left."""
    heads = list(heads)
    while len(crossing := np.flatnonzero(non_projective(heads))):
        word = min(crossing.tolist(), key=lambda word: abs(heads[word] - 1 - word))
        heads[word] = heads[heads[word] - 1]
    return heads


def projective_order(heads: np.ndarray) -> np.ndarray:
    """Each token's place in an in-order walk of the tree. In that order, the tree is projective.

    Here tokens count from 0, and the root is the last of them.
    """
    root = len(heads) - 1
    members: list[list[int]] = [[] for _ in heads]  # a word's dependents and itself, in sentence order
    for word, head in enumerate(heads.tolist()):
        members[word].append(word)
        if word != root:
            members[head].append(word)
    walk, pending = [], [(root, False)]
    while pending:
        word, opened = pending.pop()
        if opened:
            walk.append(word)
        else:
            pending += [(member, member == word) for member in reversed(members[word])]
    return np.argsort(walk).astype(np.int32)
