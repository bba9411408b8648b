"""The rollout of a static oracle, which asks the network nothing."""

import numpy as np

from parser.network.network import Network
from parser.network.views import View
from parser.rollout.plain import Step
from parser.transitions.gold_path import walk
from parser.transitions.oracle import Gold
from parser.transitions.states import States, repeated


def follow_gold(network: Network, states: States, gold: Gold, rng: np.random.Generator) -> Step:
    """One step that holds every state, with error states if the network has their class."""
    encoder, draws = network.state, rng.random((states.batch_size, 2 * states.heads.shape[1], 2))
    *seen, verdicts = walk(
        states, repeated(states, 1), gold, encoder.window, encoder.reads_places, network.output.actions, draws
    )
    view = View.of_steps(seen, states.batch_size, encoder.reads_places, network.device)
    return Step(view, np.concatenate(verdicts), {})
