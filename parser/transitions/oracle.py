"""The static-dynamic oracle: static for SWAP, dynamic for the other transitions.

A transition's cost is the number of gold arcs that it puts out of reach. The single-root rule leaves some
states with no legal action of cost zero, so the correct actions are the legal ones of least cost.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from parser.transitions.arc_hybrid import (
    BUFFER,
    LEAF,
    LEFT_ARC,
    RIGHT_ARC,
    SHIFT,
    STACK,
    SWAP,
    TRANSITIONS,
    States,
    arc_head,
    label_count,
    legal_actions,
    peek,
    split_action,
)

ILLEGAL, WRONG, CORRECT = 0, 1, 2  # verdicts on an action
ANY_LABEL = -1  # for a gold relation that the parser cannot choose, such as `root`
NEVER = np.iinfo(np.int32).max  # the cost of a wrong SWAP, or of skipping a needed one


class Gold(NamedTuple):
    """The gold trees of a batch, each [B, N]."""

    heads: np.ndarray
    labels: np.ndarray
    order: np.ndarray  # each token's place in the projective order
    reachable: np.ndarray  # whether the word's gold arc can still be made


def projective_order(heads: np.ndarray) -> np.ndarray:
    """Each token's place in an in-order walk of the tree. In that order, the tree is projective."""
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


@njit(**LEAF)
def _needs_swap(states: States, gold: Gold, b: int) -> bool:
    first, end = legal_actions(states, b, SWAP, 0)
    return (
        first < end and gold.order[b, peek(states, b, STACK, 0)] > gold.order[b, peek(states, b, BUFFER, 0)]
    )


@njit(**LEAF)
def _will_be_swapped(states: States, gold: Gold, b: int) -> bool:
    """Whether a later buffer word must overtake b0, which then returns to the buffer."""
    front = peek(states, b, BUFFER, 0)
    for word in states.items[b, BUFFER, : states.sizes[b, BUFFER]]:
        if word > front and gold.order[b, word] < gold.order[b, front]:
            return True
    return False


@njit(**LEAF)
def _lose(gold: Gold, b: int, word: int, taken: bool) -> int:
    """Count the word's gold arc if it was still in reach; if the transition is `taken`, it no longer is."""
    lost = int(gold.reachable[b, word])
    if taken:
        gold.reachable[b, word] = False
    return lost


@njit(**LEAF)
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


@njit(**LEAF)
def _arc_cost(states: States, gold: Gold, b: int, head: int, taken: bool) -> int:
    """s0 loses its remaining dependents, and its gold head unless that is `head`."""
    top, cost = peek(states, b, STACK, 0), 0
    for word in range(states.lengths[b]):
        if gold.heads[b, word] == top:
            cost += _lose(gold, b, word, taken)
    own = _lose(gold, b, top, taken)
    return cost if gold.heads[b, top] == head else cost + own


@njit(**LEAF)
def cost_of(states: States, gold: Gold, b: int, transition: int, taken: bool) -> int:
    """The cost of a transition. With `taken`, just before it is applied, its losses are recorded."""
    if (transition == SWAP) != _needs_swap(states, gold, b):
        return NEVER
    if transition == SWAP:
        return 0
    if transition == SHIFT:
        return _shift_cost(states, gold, b, taken)
    return _arc_cost(states, gold, b, arc_head(states, b, transition), taken)


@njit(**LEAF)
def _cost_if_legal(states: States, gold: Gold, b: int, transition: int, labels: int) -> int:
    first, end = legal_actions(states, b, transition, labels)
    return cost_of(states, gold, b, transition, False) if first < end else NEVER


@njit(**LEAF)
def judge(states: States, gold: Gold, b: int, verdicts: np.ndarray) -> None:
    """Fill in a verdict on each action.

    An arc needs s0's gold label even when its gold head is lost. If any label would do, an exploring model
    could lower its loss by losing heads early, and under the margin loss it does.
    """
    labels = label_count(len(verdicts))
    costs = (
        _cost_if_legal(states, gold, b, SHIFT, labels),
        _cost_if_legal(states, gold, b, SWAP, labels),
        _cost_if_legal(states, gold, b, LEFT_ARC, labels),
        _cost_if_legal(states, gold, b, RIGHT_ARC, labels),
    )
    verdicts[:] = ILLEGAL
    top = peek(states, b, STACK, 0)
    for transition in range(TRANSITIONS):
        first, end = legal_actions(states, b, transition, labels)
        if first == end or costs[transition] > min(costs):
            verdicts[first:end] = WRONG
        elif end - first > 1 and gold.labels[b, top] != ANY_LABEL:
            verdicts[first:end] = WRONG
            verdicts[first + gold.labels[b, top] - split_action(first, labels)[1]] = CORRECT
        else:
            verdicts[first:end] = CORRECT
