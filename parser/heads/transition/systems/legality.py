"""Legal actions and their effects, in whichever system the states belong to."""

from parser.heads.transition.systems import arc_hybrid, arc_standard
from parser.heads.transition.systems.states import (
    ARC_STANDARD,
    BUFFER,
    FIRST_ARC_ACTION,
    LEFT_ARC,
    SHIFT,
    STACK,
    SWAP,
    States,
    peek,
    pop,
    push,
)
from parser.kernels.compiling import leaf_kernel


@leaf_kernel
def legal_actions(states: States, b: int, transition: int) -> tuple[int, int]:
    """The transition's legal actions, as a range that may be empty. The root's arc has its own labels."""
    if states.system == ARC_STANDARD:
        legal = arc_standard.is_legal(states, b, transition)
    else:
        legal = arc_hybrid.is_legal(states, b, transition)
    if not legal or (transition == SWAP and states.swaps_left[b] <= 0):
        return 0, 0
    if transition < LEFT_ARC:
        return transition, transition + 1
    labels, root_labels, _ = states.actions
    first = FIRST_ARC_ACTION + (transition - LEFT_ARC) * labels
    if states.sizes[b, STACK] == 1 and states.sizes[b, BUFFER] == 1:
        return first, first + root_labels
    return first + root_labels, first + labels


@leaf_kernel
def arc_dependent(states: States, b: int, transition: int) -> int:
    if states.system == ARC_STANDARD:
        return arc_standard.arc_dependent(states, b, transition)
    return peek(states, b, STACK, 0)


@leaf_kernel
def apply(states: States, b: int, transition: int, label: int) -> None:
    if transition == SHIFT:
        push(states, b, STACK, pop(states, b, BUFFER))
    elif transition == SWAP:
        states.swaps_left[b] -= 1
        if states.system == ARC_STANDARD:
            arc_standard.swap(states, b)
        else:
            arc_hybrid.swap(states, b)
    elif states.system == ARC_STANDARD:
        arc_standard.arc(states, b, transition, label)
    else:
        arc_hybrid.arc(states, b, transition, label)
