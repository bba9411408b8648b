"""Arc-standard with SWAP (Nivre 2009), and its static oracle.

            Is legal if             Does                              Is the oracle's choice if
LEFT-ARC    there is an s1          s0 becomes the head of s1         that is gold, and s1 has its dependents
RIGHT-ARC   there is an s1          s1 becomes the head of s0         that is gold, and s0 has its dependents
SWAP        s1 stands before s0     s1 goes back to the buffer        else, s0 is first in projective order
SHIFT       b0 is not the root      b0 moves onto the stack           else

The root is never shifted. The last word left on the stack hangs on it by a LEFT-ARC.
"""

import numpy as np

from parser.heads.transition.systems.states import (
    BUFFER,
    LEFT_ARC,
    NOTHING,
    RIGHT_ARC,
    SHIFT,
    STACK,
    SWAP,
    States,
    finish,
    peek,
    pop,
    push,
)
from parser.kernels.compiling import leaf_kernel


@leaf_kernel
def is_legal(states: States, b: int, transition: int) -> bool:
    depth, at_root = states.sizes[b, STACK], states.sizes[b, BUFFER] == 1
    if transition == SHIFT:
        return not at_root
    if transition == SWAP:
        return depth >= 2 and peek(states, b, STACK, 1) < peek(states, b, STACK, 0)
    return depth >= 2 or (transition == LEFT_ARC and depth == 1 and at_root)


@leaf_kernel
def arc_dependent(states: States, b: int, transition: int) -> int:
    return peek(states, b, STACK, int(transition == LEFT_ARC and states.sizes[b, STACK] > 1))


@leaf_kernel
def swap(states: States, b: int) -> None:
    top = pop(states, b, STACK)
    push(states, b, BUFFER, pop(states, b, STACK))
    push(states, b, STACK, top)


@leaf_kernel
def arc(states: States, b: int, transition: int, label: int) -> None:
    top = pop(states, b, STACK)
    if transition == RIGHT_ARC:
        finish(states, b, top, peek(states, b, STACK, 0), label)
    elif states.sizes[b, STACK] == 0:
        finish(states, b, top, states.lengths[b], label)
    else:
        finish(states, b, pop(states, b, STACK), top, label)
        push(states, b, STACK, top)


@leaf_kernel
def _has_its_dependents(states: States, heads: np.ndarray, b: int, word: int) -> bool:
    for other in range(states.lengths[b]):
        if heads[b, other] == word and states.heads[b, other] == NOTHING:
            return False
    return True


@leaf_kernel
def oracle_transition(states: States, heads: np.ndarray, order: np.ndarray, b: int) -> int:
    """From the gold heads and the projective order. It means something only on the gold path."""
    top, second = peek(states, b, STACK, 0), peek(states, b, STACK, 1)
    if second == NOTHING:
        return LEFT_ARC if states.sizes[b, BUFFER] == 1 else SHIFT
    if heads[b, second] == top and _has_its_dependents(states, heads, b, second):
        return LEFT_ARC
    if heads[b, top] == second and _has_its_dependents(states, heads, b, top):
        return RIGHT_ARC
    return SWAP if order[b, top] < order[b, second] else SHIFT
