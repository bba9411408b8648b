"""Which actions are correct, by either system's oracle.

The single-root rule leaves some states with no legal action of cost zero, so the correct actions are the
legal ones of least cost.
"""

import numpy as np

from parser.heads.transition.systems.arc_standard import oracle_transition
from parser.heads.transition.systems.dynamic_oracle import NEVER, Gold, dynamic_cost
from parser.heads.transition.systems.legality import arc_dependent, legal_actions
from parser.heads.transition.systems.states import (
    ARC_STANDARD,
    LEFT_ARC,
    RIGHT_ARC,
    SHIFT,
    SWAP,
    TRANSITIONS,
    States,
    split_action,
)
from parser.kernels.compiling import leaf_kernel

ILLEGAL, WRONG, CORRECT = 0, 1, 2  # verdicts on an action


@leaf_kernel
def cost_of(states: States, gold: Gold, b: int, transition: int, taken: bool) -> int:
    """Call it with `taken` just before the transition is applied."""
    if states.system == ARC_STANDARD:
        return int(transition != oracle_transition(states, gold.heads, gold.order, b))
    return dynamic_cost(states, gold, b, transition, taken)


@leaf_kernel
def _cost_if_legal(states: States, gold: Gold, b: int, transition: int) -> int:
    first, end = legal_actions(states, b, transition)
    return cost_of(states, gold, b, transition, False) if first < end else NEVER


@leaf_kernel
def judge(states: States, gold: Gold, b: int, verdicts: np.ndarray) -> None:
    """Fill in a verdict on each action.

    An arc needs its dependent's gold label even when the gold head is lost. If any label would do, an
    exploring model could lower its loss by losing heads early, and under the margin loss it does.
    """
    labels = states.actions.labels
    costs = (
        _cost_if_legal(states, gold, b, SHIFT),
        _cost_if_legal(states, gold, b, SWAP),
        _cost_if_legal(states, gold, b, LEFT_ARC),
        _cost_if_legal(states, gold, b, RIGHT_ARC),
    )
    verdicts[:] = ILLEGAL
    for transition in range(TRANSITIONS):
        first, end = legal_actions(states, b, transition)
        word = arc_dependent(states, b, transition)
        if first == end or costs[transition] > min(costs):
            verdicts[first:end] = WRONG
            continue
        labelled = first + gold.labels[b, word] - split_action(first, labels)[1]
        if transition >= LEFT_ARC and first <= labelled < end:
            verdicts[first:end] = WRONG
            verdicts[labelled] = CORRECT
        else:  # the action has no label, or the gold one is not legal here
            verdicts[first:end] = CORRECT
