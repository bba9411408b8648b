"""How sharp each attention layer is, and how much of it only imitates a window."""

from collections.abc import Sequence

import torch

from parser.data.sentences import Sentence
from parser.model import Model
from parser.network.views import View
from parser.rollout import plain
from parser.tracing import beginnings
from parser.transitions.windows import ABSENT, STRUCTURE_NAMES

SENTENCES, MAX_WORDS = 32, 40


def attention_measures(model: Model, dev: Sequence[Sentence]) -> dict[str, float]:
    """Each layer's mean entropy in nats, and mean weight on its first item, as the model parses a sample.

    Only states that offer the layer a choice count, if there are any. Sigmoid weights are scaled to sum to 1.
    """
    if not model.network.state.attends:
        return {}
    sample = dev[:: max(1, len(dev) // SENTENCES)][:SENTENCES]
    steps = list(plain.roll_out(*model.start(*beginnings(model, sample, MAX_WORDS))))
    view, measures = View.join([step.view for step in steps]), {}
    for layer in steps[0].attention:
        held = _places(view, layer, steps[0].attention[layer].shape[1])
        items = (held != ABSENT).sum(1)
        choosing = items > 1 if items.max() > 1 else items > 0
        if choosing.any():
            weights = torch.cat([step.attention[layer] for step in steps])[choosing]
            weights = torch.nn.functional.normalize(weights, p=1, dim=1)
            measures[f"{layer}_entropy"] = float(torch.special.entr(weights).sum(1).mean())
            measures[f"{layer}_top_weight"] = float(weights[held[choosing] == 1].mean())
    return measures


def _places(view: View, layer: str, size: int) -> torch.Tensor:
    """[S, N]. In a window, a token's place is its slot."""
    if view.places is not None:
        return view.places[:, STRUCTURE_NAMES.index(layer)]
    slots = (view.window < view.batch_size * size) * torch.arange(1, view.window.shape[1] + 1).to(view.window)
    return slots.new_zeros(len(view), size).scatter_add(1, view.window % size, slots)
