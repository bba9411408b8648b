"""The reference rollout: torch scores each step, for any network on any device."""

from collections.abc import Iterator, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from parser.network.network import Scorer
from parser.network.views import View
from parser.transitions.arc_hybrid import States, unfinished
from parser.transitions.steps import Teacher, follow_model, follow_oracle, read_places, read_window


class Step(NamedTuple):
    view: View  # the states before the move; a faster rollout may join many moves in one view
    report: np.ndarray  # for each state: the teacher's verdicts, or else the action taken
    attention: dict[str, Tensor]

    @classmethod
    def join(cls, steps: Sequence["Step"]) -> "Step":
        if len(steps) == 1:
            return steps[0]
        return cls(View.join([step.view for step in steps]), np.concatenate([s.report for s in steps]), {})


def roll_out(score: Scorer, states: States, teacher: Teacher | None = None) -> Iterator[Step]:
    """Actions are chosen without dropout, also in training."""
    was_training = score.network.training
    score.network.eval()
    try:
        yield from _steps(score, states, teacher)
    finally:
        score.network.train(was_training)


@torch.no_grad()
def _steps(score: Scorer, states: States, teacher: Teacher | None) -> Iterator[Step]:
    device, encoder = score.network.device, score.network.state
    for step in count():
        active = unfinished(states)
        if not len(active):
            return
        view = View(
            torch.from_numpy(active).to(device),
            torch.from_numpy(read_window(states, active, *encoder.window)).to(device),
            torch.from_numpy(read_places(states, active)).to(device) if encoder.reads_places else None,
            len(states.lengths),
            [len(active)],
        )
        scores, attention = score(view)
        if teacher is None:
            yield Step(view, follow_model(states, active, scores.cpu().numpy()), attention)
        else:
            yield Step(view, follow_oracle(states, teacher, step, active, scores.cpu().numpy()), {})
