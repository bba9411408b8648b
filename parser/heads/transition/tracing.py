"""A parse step by step, with the attention weights behind each action, as plain JSON values."""

from typing import Any

import torch

from parser.heads.transition.classifier.classifier import Scorer
from parser.heads.transition.rollout import plain
from parser.heads.transition.systems.legality import apply, arc_dependent
from parser.heads.transition.systems.states import NOTHING, States, repeated, split_action, unfinished
from parser.heads.transition.systems.steps import follow_model
from parser.heads.transition.systems.windows import STRUCTURE_NAMES

TRANSITION_NAMES = ["SHIFT", "SWAP", "LEFT-ARC", "RIGHT-ARC"]


@torch.no_grad()
def traced_steps(score: Scorer, states: States, beam: int, deprels: list[str]) -> list[dict[str, Any]]:
    """For a batch of one sentence. Of a beam, it shows the winner."""
    steps: list[dict[str, Any]] = []
    windowed, root = score.classifier.state.has_window, states.lengths[0]
    winner = plain.beam_search(score, repeated(states, 1), beam) if beam > 1 else None
    while len(active := unfinished(states)):
        view = plain.view_of(score, states, active)
        scores, attention = score(view)
        [greedy] = follow_model(repeated(states, 1), active, scores.cpu().numpy())
        transition, label = split_action(winner[len(steps)] if winner else greedy, len(deprels))
        steps.append(
            {
                **_structures(states),
                "window": [token for token in view.window[0].tolist() if windowed and token <= root],
                "transition": TRANSITION_NAMES[transition],
                "deprel": None if label == NOTHING else deprels[label],
                "dependent": None if label == NOTHING else arc_dependent(states, 0, transition),
                "weights": {
                    layer: [round(weight, 5) for weight in weights[0].tolist()]
                    for layer, weights in attention.items()
                },
            }
        )
        apply(states, 0, transition, label)
    return steps


def _structures(states: States) -> dict[str, list[int]]:
    """The tokens of each, from its top, its front or its latest."""
    return {
        STRUCTURE_NAMES[structure]: states.items[0, structure, :size][::-1].tolist()
        for structure, size in enumerate(states.sizes[0])
    }
