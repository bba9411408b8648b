"""Arc-hybrid's oracle: static for SWAP, dynamic for the other transitions.

A transition's cost is the number of gold arcs that it puts out of reach.
"""

from typing import NamedTuple

import numpy as np

from parser.data.encoded import EncodedTrees
from parser.heads.transition.systems.arc_hybrid import arc_head
from parser.heads.transition.systems.legality import legal_actions
from parser.heads.transition.systems.states import BUFFER, SHIFT, STACK, SWAP, States, peek
from parser.kernels.compiling import leaf_kernel

NEVER = np.iinfo(np.int32).max  # the cost of a wrong SWAP, or of skipping a needed one


class Gold(NamedTuple):
    """The gold trees of a batch, each [B, N]."""

    heads: np.ndarray
    labels: np.ndarray
    order: np.ndarray  # each token's position in the projective order
    reachable: np.ndarray  # whether the word's gold arc is annotated, and can still be made

    @classmethod
    def of(cls, trees: EncodedTrees, rows: np.ndarray, swap: bool) -> "Gold":
        """For `trees.padded_rows`. Without SWAP, the trees are the lifted ones."""
        order = trees.order[rows] if swap else (rows - rows[:, :1]).astype(np.int32)
        heads = trees.heads if swap else trees.lifted_heads
        return cls(heads[rows], trees.labels[rows], order, heads[rows] >= 0)


@leaf_kernel
def _needs_swap(states: States, gold: Gold, b: int) -> bool:
    first, end = legal_actions(states, b, SWAP)
    return (
        first < end and gold.order[b, peek(states, b, STACK, 0)] > gold.order[b, peek(states, b, BUFFER, 0)]
    )


@leaf_kernel
def _will_be_swapped(states: States, gold: Gold, b: int) -> bool:
    """Whether a later buffer word must overtake b0, which then returns to the buffer."""
    front = peek(states, b, BUFFER, 0)
    for word in states.items[b, BUFFER, : states.sizes[b, BUFFER]]:
        if word > front and gold.order[b, word] < gold.order[b, front]:
            return True
    return False


@leaf_kernel
def _lose(gold: Gold, b: int, word: int, taken: bool) -> int:
    """Count the word's gold arc if it was still in reach; if the transition is `taken`, it no longer is."""
    lost = int(gold.reachable[b, word])
    if taken:
        gold.reachable[b, word] = False
    return lost


@leaf_kernel
def _shift_cost(states: States, gold: Gold, b: int, taken: bool) -> int:
    """b0 loses its dependents on the stack, and a head below s0. If it will come back, it loses nothing."""
    if _will_be_swapped(states, gold, b):
        return 0
    front, cost = peek(states, b, BUFFER, 0), 0
    for depth in range(states.sizes[b, STACK]):
        word = peek(states, b, STACK, depth)
        if gold.heads[b, word] == front:
            cost += _lose(gold, b, word, taken)
        if gold.heads[b, front] == word and depth > 0:
            cost += _lose(gold, b, front, taken)
    return cost


@leaf_kernel
def _arc_cost(states: States, gold: Gold, b: int, head: int, taken: bool) -> int:
    """s0 loses its remaining dependents, and its gold head unless that is `head`."""
    top, cost = peek(states, b, STACK, 0), 0
    for word in range(states.lengths[b]):
        if gold.heads[b, word] == top:
            cost += _lose(gold, b, word, taken)
    own = _lose(gold, b, top, taken)
    return cost if gold.heads[b, top] == head else cost + own


@leaf_kernel
def dynamic_cost(states: States, gold: Gold, b: int, transition: int, taken: bool) -> int:
    """The cost of a transition. With `taken`, just before it is applied, its losses are recorded."""
    if (transition == SWAP) != _needs_swap(states, gold, b):
        return NEVER
    if transition == SWAP:
        return 0
    if transition == SHIFT:
        return _shift_cost(states, gold, b, taken)
    return _arc_cost(states, gold, b, arc_head(states, b, transition), taken)
