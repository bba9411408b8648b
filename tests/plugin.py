"""A user's own scoring function and state encoder. docs/guides/plugins.md shows the same."""

import torch
from torch import nn

import arcsweep


@arcsweep.register_scoring("cosine")
class Cosine(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.sharpness = nn.Parameter(torch.tensor(8.0))

    def forward(self, queries, keys):
        return self.sharpness * torch.cosine_similarity(queries, keys)


@arcsweep.register_state_encoder("edges")
class Edges(nn.Module):
    """Two words each of the stack and the buffer, and the mean of the finished words."""

    def __init__(self, token_width):
        super().__init__()
        self.width = 5 * token_width

    def forward(self, states):
        stack, buffer = states.stack(2)[0], states.buffer(2)[0]
        finished, present = states.finished()
        mean = finished.sum(1) / present.sum(1, keepdim=True).clamp(min=1)
        return torch.cat([stack.flatten(1), buffer.flatten(1), mean], dim=1)
