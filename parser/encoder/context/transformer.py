"""A Transformer encoder. Each block normalises its input, not its output, so a deep one trains."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from parser.config.options import Options
from parser.encoder.context.base import Context
from parser.layers.basic import Dropout, Projection, waves

WIDENING = 4  # of the feed-forward layer
STEEPEST, FLATTEST = 3.0, 0.2  # how fast a head's scores fall with each word of distance


class TransformerOptions(Options, frozen=True):
    transformer_layers: int
    transformer_heads: int
    transformer_dim: int
    transformer_dropout: float


class Transformer(Context):
    takes = TransformerOptions

    def __init__(self, options: TransformerOptions, input_width: int) -> None:
        super().__init__(options, options.transformer_dim)
        self.heads = options.transformer_heads
        self.input = Projection(input_width, self.width)
        self.blocks = nn.ModuleList(Block(options) for _ in range(options.transformer_layers))
        self.norm = nn.LayerNorm(self.width)

    def forward(self, x: Tensor, sizes: Tensor) -> Tensor:
        x = F.layer_norm(self.input(x), (self.width,))
        x = x + waves(x)
        present = torch.arange(x.shape[1], device=x.device) < sizes[:, None]  # [B, N]
        bias = torch.where(present[:, None, None], _nearness(self.heads, x), -torch.inf)  # [B, heads, N, N]
        for block in self.blocks:
            x = block(x, bias)
        return self.norm(x)


def _nearness(heads: int, x: Tensor) -> Tensor:
    """[heads, N, N]: a fixed bias towards the word before, or for every other head the word after.

    Each pair of heads reaches further than the last. From absolute positions alone, a small treebank
    does not teach a head to find a word's neighbours.
    """
    head, position = (
        torch.arange(heads, device=x.device)[:, None, None],
        torch.arange(x.shape[1], device=x.device),
    )
    slopes = STEEPEST * (FLATTEST / STEEPEST) ** (head // 2 / max(1, (heads - 1) // 2))
    offsets = (position - position[:, None]).to(x.dtype) - (head % 2 * 2 - 1)
    return offsets.abs_().mul_(-slopes)


class Block(nn.Module):
    """Heads that do not divide the width are rounded up to the next whole size."""

    def __init__(self, options: TransformerOptions) -> None:
        super().__init__()
        width, self.heads = options.transformer_dim, options.transformer_heads
        inner = self.heads * math.ceil(width / self.heads)
        size = (2 * options.transformer_layers) ** -0.5  # all blocks together start as large as the input
        self.inputs = nn.Sequential(nn.LayerNorm(width), Projection(width, 3 * inner))
        self.output = Projection(inner, width, size)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(width),
            Projection(width, WIDENING * width, bias=True),
            nn.ReLU(),
            Projection(WIDENING * width, width, size),
        )
        self.dropout = Dropout(options.transformer_dropout)

    def forward(self, x: Tensor, bias: Tensor) -> Tensor:
        query, key, value = self.inputs(x).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        context = F.scaled_dot_product_attention(query, key, value, bias)  # [B, heads, N, size]
        x = x + self.dropout(self.output(context.transpose(1, 2).flatten(2)))
        return x + self.dropout(self.feed_forward(x))
