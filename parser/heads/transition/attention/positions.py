"""Position variants: each turns tokens [B, N, width] into items that know their position."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from parser.config.options import Options
from parser.heads.transition.attention.items import Items
from parser.kernels.hidden import NORM_EPSILON
from parser.layers.basic import Dropout, waves


class PositionOptions(Options, frozen=True):
    position_dim: int
    max_position: int
    position_dropout: float


class Positions(nn.Module):
    """No positions, and the base of the other variants."""

    def __init__(self, options: PositionOptions, token_width: int) -> None:
        super().__init__()
        self.width = token_width

    def forward(self, tokens: Tensor) -> Items:
        return Items(tokens)


class Sinusoidal(Positions):
    def forward(self, tokens: Tensor) -> Items:
        return Items(tokens, waves(tokens))


class SinusoidalNorm(Positions):
    def forward(self, tokens: Tensor) -> Items:
        return _normalised(tokens, waves(tokens))


class SinusoidalDropoutNorm(Positions):
    """Masks are drawn once a batch for each token and each position, not for each pair of them."""

    def __init__(self, options: PositionOptions, token_width: int) -> None:
        super().__init__(options, token_width)
        self.dropout = Dropout(options.position_dropout)

    def forward(self, tokens: Tensor) -> Items:
        return _normalised(self.dropout(tokens), self.dropout(waves(tokens)))


class LearnedAdd(Positions):
    def __init__(self, options: PositionOptions, token_width: int) -> None:
        super().__init__(options, token_width)
        self.table = nn.Parameter(torch.randn(options.max_position + 1, token_width) * 0.5)

    def forward(self, tokens: Tensor) -> Items:
        return Items(tokens, self.table[: tokens.shape[1]])


class LearnedConcat(Positions):
    def __init__(self, options: PositionOptions, token_width: int) -> None:
        super().__init__(options, token_width + options.position_dim)
        self.table = nn.Parameter(torch.randn(options.max_position + 1, options.position_dim))

    def forward(self, tokens: Tensor) -> Items:
        table = self.table[: tokens.shape[1]]
        return Items(F.pad(tokens, (0, table.shape[1])), F.pad(table, (tokens.shape[2], 0)))


POSITIONS: dict[str, type[Positions]] = {
    "none": Positions,
    "sinusoidal": Sinusoidal,
    "sinusoidal-norm": SinusoidalNorm,
    "sinusoidal-dropout-norm": SinusoidalDropoutNorm,
    "learned-concat": LearnedConcat,
    "learned-add": LearnedAdd,
}


def _normalised(tokens: Tensor, positions: Tensor) -> Items:
    """Layer norm, without gain or bias, of every sum of a token and a position."""
    tokens = tokens - tokens.mean(-1, keepdim=True)
    positions = positions - positions.mean(-1, keepdim=True)
    squares = tokens.square().sum(-1, keepdim=True) + positions.square().sum(-1) + 2 * tokens @ positions.T
    return Items(tokens, positions, (squares.clamp(min=0) / tokens.shape[-1] + NORM_EPSILON).rsqrt())
