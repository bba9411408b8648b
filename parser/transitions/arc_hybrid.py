"""Arc-hybrid with SWAP (de Lhoneux, Stymne and Nivre 2017), with the root last in the buffer.

Words count from 0, and a sentence's root is the token after its last word. s0 and s1 are the stack's
top two words, and b0 is the buffer's first. An action is a transition with a label:
SHIFT, SWAP, then LEFT-ARC with each label, then RIGHT-ARC with each label.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import njit

STACK, BUFFER, FINISHED = 0, 1, 2
STRUCTURES = 3
SHIFT, SWAP, LEFT_ARC, RIGHT_ARC = 0, 1, 2, 3
TRANSITIONS = 4
FIRST_ARC_ACTION = 2
ROOT_LABEL = 0
NOTHING = -1
# For kernels that make no array. Counting references to the states' arrays would cost more than their work.
LEAF: dict[str, Any] = {"cache": True, "_nrt": False}


class States(NamedTuple):
    """The parser states of a batch. N is the longest sentence's length, plus one for the root."""

    lengths: np.ndarray  # [B], which is also each root's index
    items: np.ndarray  # [B, STRUCTURES, N]; the top of the stack and the front of the buffer come last
    sizes: np.ndarray  # [B, STRUCTURES]
    heads: np.ndarray  # [B, N]
    labels: np.ndarray  # [B, N]
    swaps_left: np.ndarray  # [B]


def initial_states(lengths: np.ndarray, swaps_per_word: int | None = None) -> States:
    """Empty stacks and full buffers. A budget of swaps keeps a poor model's parse linear in time."""
    count, width = len(lengths), int(lengths.max()) + 1
    items = np.zeros((count, STRUCTURES, width), np.int32)
    items[:, BUFFER] = lengths[:, None] - np.arange(width)
    sizes = np.zeros((count, STRUCTURES), np.int32)
    sizes[:, BUFFER] = lengths + 1
    heads, labels = (np.full((count, width), NOTHING, np.int32) for _ in range(2))
    swaps = lengths * (width if swaps_per_word is None else swaps_per_word)
    return States(lengths.astype(np.int32), items, sizes, heads, labels, swaps.astype(np.int32))


def action_count(labels: int) -> int:
    return FIRST_ARC_ACTION + 2 * labels


@njit(**LEAF)
def split_action(action: int, labels: int) -> tuple[int, int]:
    """An action's transition and label."""
    if action < FIRST_ARC_ACTION:
        return action, NOTHING
    return LEFT_ARC + (action - FIRST_ARC_ACTION) // labels, (action - FIRST_ARC_ACTION) % labels


@njit(**LEAF)
def label_count(actions: int) -> int:
    return (actions - FIRST_ARC_ACTION) // 2


@njit(**LEAF)
def peek(states: States, b: int, structure: int, depth: int) -> int:
    size = states.sizes[b, structure]
    return states.items[b, structure, size - 1 - depth] if depth < size else NOTHING


@njit(**LEAF)
def _pop(states: States, b: int, structure: int) -> int:
    states.sizes[b, structure] -= 1
    return states.items[b, structure, states.sizes[b, structure]]


@njit(**LEAF)
def _push(states: States, b: int, structure: int, word: int) -> None:
    states.items[b, structure, states.sizes[b, structure]] = word
    states.sizes[b, structure] += 1


@njit(**LEAF)
def legal_actions(states: States, b: int, transition: int, labels: int) -> tuple[int, int]:
    """The transition's legal actions, as a range that may be empty.

    SHIFT      b0 is not the root.
    SWAP       b0 is not the root, and s0 stands before it in the sentence.
    LEFT-ARC   there is an s0. Onto the root: s0 is alone on the stack, and the label is `root`.
    RIGHT-ARC  there is an s1.

    No other arc is labelled `root`.
    """
    depth = states.sizes[b, STACK]
    at_root = states.sizes[b, BUFFER] == 1
    left, right = FIRST_ARC_ACTION, FIRST_ARC_ACTION + labels
    if transition == SHIFT and not at_root:
        return SHIFT, SHIFT + 1
    if transition == SWAP and not at_root and depth >= 1 and states.swaps_left[b] > 0:  # noqa: SIM102
        if peek(states, b, STACK, 0) < peek(states, b, BUFFER, 0):
            return SWAP, SWAP + 1
    if transition == LEFT_ARC and at_root and depth == 1:
        return left + ROOT_LABEL, left + ROOT_LABEL + 1
    if transition == LEFT_ARC and not at_root and depth >= 1:
        return left + ROOT_LABEL + 1, left + labels
    if transition == RIGHT_ARC and depth >= 2:
        return right + ROOT_LABEL + 1, right + labels
    return 0, 0


@njit(**LEAF)
def arc_head(states: States, b: int, transition: int) -> int:
    """The head that an arc gives to s0: b0 for LEFT-ARC, s1 for RIGHT-ARC."""
    return peek(states, b, BUFFER, 0) if transition == LEFT_ARC else peek(states, b, STACK, 1)


@njit(**LEAF)
def _shift(states: States, b: int) -> None:
    """b0 moves onto the stack."""
    _push(states, b, STACK, _pop(states, b, BUFFER))


@njit(**LEAF)
def _swap(states: States, b: int) -> None:
    """s0 goes back to the buffer, behind b0."""
    front = _pop(states, b, BUFFER)
    _push(states, b, BUFFER, _pop(states, b, STACK))
    _push(states, b, BUFFER, front)
    states.swaps_left[b] -= 1


@njit(**LEAF)
def _arc(states: States, b: int, head: int, label: int) -> None:
    """s0 gets its head and is finished."""
    word = _pop(states, b, STACK)
    states.heads[b, word] = head
    states.labels[b, word] = label
    _push(states, b, FINISHED, word)


@njit(**LEAF)
def apply(states: States, b: int, transition: int, label: int) -> None:
    if transition == SHIFT:
        _shift(states, b)
    elif transition == SWAP:
        _swap(states, b)
    else:
        _arc(states, b, arc_head(states, b, transition), label)


@njit(cache=True)
def unfinished(states: States) -> np.ndarray:
    """The sentences in which a word still lacks its head."""
    return np.nonzero(states.sizes[:, FINISHED] < states.lengths)[0]
