"""Arc-hybrid with SWAP (de Lhoneux, Stymne and Nivre 2017). Its costs are in `dynamic_oracle.py`.

            Is legal if                             Does
SHIFT       b0 is not the root                      b0 moves onto the stack
SWAP        that, and s0 stands before b0           s0 goes back to the buffer, behind b0
LEFT-ARC    there is an s0; onto the root, no s1    b0 becomes the head of s0
RIGHT-ARC   there is an s1                          s1 becomes the head of s0
"""

from parser.heads.transition.systems.states import (
    BUFFER,
    LEFT_ARC,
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
        return not at_root and depth >= 1 and peek(states, b, STACK, 0) < peek(states, b, BUFFER, 0)
    if transition == LEFT_ARC:
        return depth == 1 if at_root else depth >= 1
    return depth >= 2


@leaf_kernel
def arc_head(states: States, b: int, transition: int) -> int:
    return peek(states, b, BUFFER, 0) if transition == LEFT_ARC else peek(states, b, STACK, 1)


@leaf_kernel
def swap(states: States, b: int) -> None:
    front = pop(states, b, BUFFER)
    push(states, b, BUFFER, pop(states, b, STACK))
    push(states, b, BUFFER, front)


@leaf_kernel
def arc(states: States, b: int, transition: int, label: int) -> None:
    head = arc_head(states, b, transition)
    finish(states, b, pop(states, b, STACK), head, label)
