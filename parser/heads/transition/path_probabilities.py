"""How likely the actions were that led to a parse, word by word."""

import numpy as np
import torch

from parser.data.projectivity import projective_order
from parser.decoding.votes import PATH_PARTS
from parser.heads.transition.classifier.classifier import Scorer
from parser.heads.transition.losses import cross_entropy
from parser.heads.transition.rollout.plain import view_of
from parser.heads.transition.systems.dynamic_oracle import Gold
from parser.heads.transition.systems.states import BUFFER, FINISHED, STACK, States, unfinished
from parser.heads.transition.systems.steps import Exploration, follow_oracle


@torch.no_grad()
def path_probabilities(score: Scorer, states: States, parsed: States) -> np.ndarray:
    """As `Votes.path`. The oracle leads the fresh `states` to the `parsed` trees, whatever found those."""
    shape = parsed.heads.shape
    order = np.zeros(shape, np.int32)
    for row, root in enumerate(parsed.lengths.tolist()):
        order[row, : root + 1] = projective_order(parsed.heads[row, : root + 1])
    gold = Gold(parsed.heads, parsed.labels, order, np.ones(shape, np.bool_))
    exploration, path = Exploration(gold, np.full((shape[0], 1), -np.inf)), np.zeros((*shape, PATH_PARTS))
    while len(active := unfinished(states)):
        before = states.sizes[active]
        top, front = _first(states, active, STACK), _first(states, active, BUFFER)
        scores = score(view_of(score, states, active))[0].cpu()
        verdicts = follow_oracle(states, exploration, 0, active, scores.numpy())
        logs = -cross_entropy(scores, torch.from_numpy(verdicts), 0.0).numpy()
        is_arc, attached = (
            states.sizes[active, FINISHED] > before[:, FINISHED],
            _first(states, active, FINISHED),
        )
        path[active, attached, 0] += logs * is_arc
        path[active, top, 1] += logs * ((before[:, STACK] > 0) & ~(is_arc & (attached == top)))
        path[active, front, 2] += logs
    return path.astype(np.float32)


def _first(states: States, active: np.ndarray, structure: int) -> np.ndarray:
    """Any token, where the structure is empty."""
    return states.items[active, structure, np.maximum(states.sizes[active, structure] - 1, 0)]
