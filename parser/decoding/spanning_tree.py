"""The maximum spanning tree with one root: Chu, Liu and Edmonds' algorithm, in quadratic time.

Each word takes its best head. Where those arcs close a cycle, the cycle becomes one node, which takes a head
in turn. The root is offered only to the last node that is left, and so it gets exactly one dependent.
"""

import numpy as np

from parser.kernels.compiling import kernel

NONE = -1


@kernel
def best_trees(scores: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """From scores [B, dependent, head] to heads [B, N]. The root is the token after the last word."""
    heads = np.zeros(scores.shape[:2], np.int64)
    for b, length in enumerate(lengths):
        if length:
            arcs, cycles = _contract(scores[b, :length, : length + 1].astype(np.float64))
            _expand(arcs, cycles, heads[b, :length])
    return heads


@kernel
def _contract(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each node, the arc that it took and the cycle that it became part of.

    The nodes are the words and then the cycles. An arc is its flat index in `scores`. A cycle takes over
    the row and the column of one of its members, which is its slot.
    """
    words = root = len(scores)
    origins = np.arange(scores.size, dtype=np.int32).reshape(scores.shape)  # the arc behind each score
    arcs, cycles = np.full(2 * words, NONE), np.full(2 * words, NONE)
    node_in, nodes = np.arange(words), words  # by slot; NONE once it is given up
    path, size = np.zeros(words, np.int64), 1  # of slots, each the head of the one before
    on_path = np.full(words, NONE)
    while True:
        slot, head = path[size - 1], root
        on_path[slot] = size - 1
        for other in range(words):
            is_offered = other != slot and node_in[other] != NONE
            if is_offered and (head == root or scores[slot, other] > scores[slot, head]):
                head = other
        arcs[node_in[slot]] = origins[slot, head]
        if head == root:
            return arcs[:nodes], cycles[:nodes]
        taken = scores[slot, head]
        for other in range(words + 1):  # from here on, a score is the gain over the arc that was taken
            scores[slot, other] -= taken
        if on_path[head] == NONE:
            path[size] = head
            size += 1
            continue
        for member in path[on_path[head] : size]:
            cycles[node_in[member]], node_in[member] = nodes, NONE
            _merge(scores, origins, member, head)
        node_in[head], size = nodes, on_path[head] + 1
        nodes += 1


@kernel
def _merge(scores: np.ndarray, origins: np.ndarray, member: int, slot: int) -> None:
    """The slot gets those of the member's arcs, in and out, that are better than its own."""
    for head in range(scores.shape[1]):
        if scores[member, head] > scores[slot, head]:
            scores[slot, head], origins[slot, head] = scores[member, head], origins[member, head]
    for word in range(len(scores)):
        if scores[word, member] > scores[word, slot]:
            scores[word, slot], origins[word, slot] = scores[word, member], origins[word, member]


@kernel
def _expand(arcs: np.ndarray, cycles: np.ndarray, heads: np.ndarray) -> None:
    """From the outermost cycle inwards. The arc into a cycle replaces that of the member which it enters."""
    replaced = np.zeros(len(arcs), np.bool_)
    for node in range(len(arcs) - 1, -1, -1):
        if not replaced[node]:
            inner, head = divmod(arcs[node], len(heads) + 1)
            heads[inner] = head
            while inner != node:
                replaced[inner] = True
                inner = cycles[inner]
