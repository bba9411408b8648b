"""Multi-head self-attention among the tokens of a state's window."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from parser.heads.transition.classifier.state_encoders import (
    EncodeStates,
    StateEncoder,
    StateOptions,
    slots_of,
)
from parser.heads.transition.systems.windows import slot_count
from parser.heads.transition.views import View
from parser.layers.basic import Projection

LAYER = "window"


class SelfAttentiveWindow(StateEncoder):
    """A feature is a narrowed token plus its slot's embedding. Empty slots are not attended to.

    What the heads find is concatenated to each feature, or added to it and normalised.
    """

    has_window = attends = True

    def __init__(self, options: StateOptions, token_width: int, hidden: int) -> None:
        super().__init__(options, token_width, hidden)
        self.window, self.heads = slots_of(options), options.self_attention_heads
        self.adds = options.self_attention == "add-norm"
        slots, width = slot_count(self.window), options.self_attention_dim
        inner = self.heads * -(-width // self.heads)  # so that any number of heads fits any width
        self.narrow = Projection(token_width, width)
        self.padding = nn.Parameter(torch.zeros(1, width))
        self.slots = nn.Parameter(torch.randn(slots, width) / 2)
        self.query_key_value = Projection(width, 3 * inner, size=0.7)
        self.merge = Projection(inner, width, size=0.5) if self.adds else nn.Identity()
        self.projection = Projection(slots * (width if self.adds else width + inner), hidden, bias=True)

    def bind(self, tokens: Tensor) -> EncodeStates:
        size = tokens.shape[1]
        rows = torch.cat([self.narrow(F.layer_norm(tokens, tokens.shape[-1:])).flatten(0, 1), self.padding])
        mapped_rows, mapped_slots = self.query_key_value(rows), self.query_key_value(self.slots)

        def encode(view: View) -> tuple[Tensor, dict[str, Tensor]]:
            present = view.window < len(rows) - 1  # [S, slots]; b0 always is
            features = F.embedding(view.window, rows) + self.slots
            mapped = (F.embedding(view.window, mapped_rows) + mapped_slots).unflatten(2, (3, self.heads, -1))
            queries, keys, values = mapped.permute(2, 0, 3, 1, 4)  # each [S, heads, slots, head width]
            scores = queries @ keys.mT * keys.shape[-1] ** -0.5
            weights = scores.masked_fill(~present[:, None, None], -torch.inf).softmax(-1)
            found = self.merge((weights @ values).transpose(1, 2).flatten(2))
            if self.adds:
                features = F.layer_norm(features + found, features.shape[-1:])
            else:
                features = torch.cat([features, found], dim=-1)
            hidden = self.projection(features.flatten(1))
            if torch.is_grad_enabled():
                return hidden, {}
            # What each token receives, averaged over the heads and over the queries
            received = (weights.mean(1) * present[..., None]).sum(1) / present.sum(1, keepdim=True)
            return hidden, {
                LAYER: received.new_zeros(len(view), size).scatter_add(1, view.window % size, received)
            }

        return encode
