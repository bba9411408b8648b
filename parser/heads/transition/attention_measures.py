"""How sharp each attention layer is, and how much of it only imitates a window."""

import torch

from parser.heads.transition.classifier.classifier import Scorer
from parser.heads.transition.rollout import plain
from parser.heads.transition.systems.states import States
from parser.heads.transition.systems.windows import ABSENT, STRUCTURE_NAMES
from parser.heads.transition.views import View


def attention_measures(score: Scorer, states: States) -> dict[str, float]:
    """Each layer's mean entropy in nats, and mean weight on its first item, as the model parses a sample.

    Only states that offer the layer a choice count, if there are any. Sigmoid weights are scaled to sum to 1.
    """
    steps = list(plain.roll_out(score, states))
    view, measures = View.join([step.view for step in steps]), {}
    for layer in steps[0].attention:
        held = _positions(view, layer, steps[0].attention[layer].shape[1])
        items = (held != ABSENT).sum(1)
        choosing = items > 1 if items.max() > 1 else items > 0
        if choosing.any():
            weights = torch.cat([step.attention[layer] for step in steps])[choosing]
            weights = torch.nn.functional.normalize(weights, p=1, dim=1)
            measures[f"{layer}_entropy"] = float(torch.special.entr(weights).sum(1).mean())
            measures[f"{layer}_top_weight"] = float(weights[held[choosing] == 1].mean())
    return measures


def _positions(view: View, layer: str, size: int) -> torch.Tensor:
    """[S, N]. In a window, a token's position is its slot."""
    if view.positions is not None:
        return view.positions[:, STRUCTURE_NAMES.index(layer)]
    slots = (view.window < view.batch_size * size) * torch.arange(1, view.window.shape[1] + 1).to(view.window)
    return slots.new_zeros(len(view), size).scatter_add(1, view.window % size, slots)
