"""Running a batch of sentences to their ends, in lockstep and without gradients."""

from collections import deque
from collections.abc import Iterable

from parser.heads.transition.classifier.classifier import Scorer
from parser.heads.transition.rollout import compiled, plain
from parser.heads.transition.rollout.plain import Step
from parser.heads.transition.systems.states import States
from parser.heads.transition.systems.steps import Exploration


def roll_out(score: Scorer, states: States, exploration: Exploration | None = None) -> Iterable[Step]:
    """Follow the oracle, or else the model, in the fastest way there is for this classifier and device.

    Once the steps are used up, `states` holds the trees.
    """
    if compiled.supports(score):
        return compiled.roll_out(score, states, exploration)
    return plain.roll_out(score, states, exploration)


def search(score: Scorer, states: States, width: int) -> None:
    """Leave the best trees that a beam of this width finds in `states`."""
    if width == 1:
        deque(roll_out(score, states), maxlen=0)
    elif compiled.supports(score):
        compiled.beam_search(score, states, width)
    else:
        plain.beam_search(score, states, width)
