"""Running a batch of sentences to their ends, in lockstep and without gradients."""

from collections import deque
from collections.abc import Iterable

from parser.network.network import Scorer
from parser.rollout import compiled, plain
from parser.rollout.plain import Step
from parser.transitions.states import States
from parser.transitions.steps import Teacher


def roll_out(score: Scorer, states: States, teacher: Teacher | None = None) -> Iterable[Step]:
    """Follow the teacher, or else the model, in the fastest way there is for this network and device.

    Once the steps are used up, `states` holds the trees.
    """
    if compiled.supports(score):
        return compiled.roll_out(score, states, teacher)
    return plain.roll_out(score, states, teacher)


def search(score: Scorer, states: States, width: int) -> None:
    """Leave the best trees that a beam of this width finds in `states`."""
    if width == 1:
        deque(roll_out(score, states), maxlen=0)
    elif compiled.supports(score):
        compiled.beam_search(score, states, width)
    else:
        plain.beam_search(score, states, width)
