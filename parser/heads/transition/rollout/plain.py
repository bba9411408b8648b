"""The reference rollout: torch scores each step, for any classifier on any device."""

from collections.abc import Iterator, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from parser.devices import on_device
from parser.heads.transition.classifier.classifier import Scorer
from parser.heads.transition.systems.beam import advance, keep_best, movers, start_beam
from parser.heads.transition.systems.states import NOTHING, States, unfinished
from parser.heads.transition.systems.steps import Exploration, follow_model, follow_oracle
from parser.heads.transition.systems.windows import read_positions, read_window
from parser.heads.transition.views import View


class Step(NamedTuple):
    view: View  # the states before the move; a faster rollout may join many moves in one view
    report: np.ndarray  # for each state: the oracle's verdicts, or else the action taken
    attention: dict[str, Tensor]

    @classmethod
    def join(cls, steps: Sequence["Step"]) -> "Step":
        if len(steps) == 1:
            return steps[0]
        return cls(View.join([step.view for step in steps]), np.concatenate([s.report for s in steps]), {})


def roll_out(score: Scorer, states: States, exploration: Exploration | None = None) -> Iterator[Step]:
    """Actions are chosen without dropout, also in training."""
    was_training = score.classifier.training
    score.classifier.eval()
    try:
        yield from _steps(score, states, exploration)
    finally:
        score.classifier.train(was_training)


@torch.no_grad()
def beam_search(score: Scorer, states: States, width: int) -> list[int]:
    """Leaves the best trees in `states`, and returns the first sentence's actions."""
    beam, spare, moves = start_beam(states, width), start_beam(states, width), []
    while len(active := movers(beam)):
        advance(beam, active, score(view_of(score, beam.states, active))[0].cpu().numpy(), spare)
        beam, spare = spare, beam
        moves.append((beam.parents[:: states.batch_size].copy(), beam.actions[:: states.batch_size].copy()))
    keep_best(beam, states)
    rank, taken = 0, []
    for parents, actions in reversed(moves):
        taken.append(int(actions[rank]))
        rank = parents[rank] // states.batch_size
    return [action for action in reversed(taken) if action != NOTHING]


def view_of(score: Scorer, states: States, active: np.ndarray) -> View:
    """A beam's ranks are laid out as steps, since a step holds a sentence at most once."""
    device, encoder = score.classifier.device, score.classifier.state
    ranks, sentences = np.divmod(active, states.batch_size)
    return View(
        on_device(sentences, device),
        on_device(read_window(states, active, encoder.window), device),
        on_device(read_positions(states, active), device) if encoder.reads_positions else None,
        states.batch_size,
        np.bincount(ranks).tolist(),
    )


@torch.no_grad()
def _steps(score: Scorer, states: States, exploration: Exploration | None) -> Iterator[Step]:
    for step in count():
        active = unfinished(states)
        if not len(active):
            return
        view = view_of(score, states, active)
        scores, attention = score(view)
        if exploration is None:
            yield Step(view, follow_model(states, active, scores.cpu().numpy()), attention)
        else:
            yield Step(view, follow_oracle(states, exploration, step, active, scores.cpu().numpy()), {})
