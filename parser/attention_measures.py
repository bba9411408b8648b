"""How sharp each attention layer is, and how much of it only imitates a window."""

from collections.abc import Sequence

import torch

from parser.data.sentences import Sentence
from parser.model import Model
from parser.network.views import View
from parser.rollout import plain
from parser.transitions.steps import ABSENT, STRUCTURE_NAMES

SENTENCES, MAX_WORDS = 32, 40


def attention_measures(model: Model, dev: Sequence[Sentence]) -> dict[str, float]:
    """Each layer's mean entropy in nats, and mean weight on its first item, as the model parses a sample.

    Only states that offer the layer a choice count, if there are any. Sigmoid weights are scaled to sum to 1.
    """
    if not model.network.state.attends:
        return {}
    sample = dev[:: max(1, len(dev) // SENTENCES)][:SENTENCES]
    steps = list(plain.roll_out(*model.start([sentence.forms[:MAX_WORDS] for sentence in sample])))
    places, measures = View.join([step.view for step in steps]).places, {}
    assert places is not None
    for layer in steps[0].attention:
        held = places[:, STRUCTURE_NAMES.index(layer)]
        items = (held != ABSENT).sum(1)
        choosing = items > 1 if items.max() > 1 else items > 0
        if choosing.any():
            weights = torch.cat([step.attention[layer] for step in steps])[choosing]
            weights = torch.nn.functional.normalize(weights, p=1, dim=1)
            measures[f"{layer}_entropy"] = float(torch.special.entr(weights).sum(1).mean())
            measures[f"{layer}_top_weight"] = float(weights[held[choosing] == 1].mean())
    return measures
