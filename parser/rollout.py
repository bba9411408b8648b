"""Running a batch of sentences to their ends, in lockstep and without gradients."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from parser.network.network import Network, Scorer
from parser.network.views import View
from parser.transitions.arc_hybrid import States, unfinished
from parser.transitions.steps import read_places, read_window

# Given the active sentences and their action scores, applies an action to each and reports on it
Policy = Callable[[np.ndarray, np.ndarray], np.ndarray]


class Step(NamedTuple):
    view: View  # the states before the move
    attention: dict[str, Tensor]
    report: np.ndarray  # the policy's, one row a state


@torch.no_grad()
def roll_out(network: Network, score: Scorer, states: States, policy: Policy) -> Iterator[Step]:
    """Score in torch at each step, on any device. `states` ends up holding the trees."""
    device, encoder = network.device, network.state
    while len(active := unfinished(states)):
        view = View(
            torch.from_numpy(active).to(device),
            torch.from_numpy(read_window(states, active, *encoder.window)).to(device),
            torch.from_numpy(read_places(states, active)).to(device) if encoder.attends else None,
            len(states.lengths),
            [len(active)],
        )
        scores, attention = score(view)
        yield Step(view, attention, policy(active, scores.cpu().numpy()))
