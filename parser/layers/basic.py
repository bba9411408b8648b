"""Dropout, activations, projections and sinusoidal positions."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from parser.kernels.backend import is_compiled
from parser.kernels.hidden import dropout
from parser.kernels.linear import linear

WAVELENGTH = 10_000
STORED_SIZE = 0.15  # of a projection's weights

ACTIVATIONS: dict[str, Callable[[], nn.Module]] = {
    "sigmoid": nn.Sigmoid,
    "tanh": nn.Tanh,
    "hard-tanh": nn.Hardtanh,
    "relu": nn.ReLU,
    "leaky-relu": nn.LeakyReLU,
    "prelu": nn.PReLU,
    "elu": nn.ELU,
    "gelu": nn.GELU,
}


class Dropout(nn.Module):
    """As `nn.Dropout`. Torch's masks are slow to draw on a CPU."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate

    @property
    def active(self) -> bool:
        return self.training and self.rate > 0

    def forward(self, x: Tensor) -> Tensor:
        if not self.active:
            return x
        return dropout(x, self.rate) if is_compiled(x) else nn.functional.dropout(x, self.rate)


class SentenceDropout(Dropout):
    """Variational dropout: for [B, N, width], one mask for all tokens of a sentence."""

    def forward(self, x: Tensor) -> Tensor:
        return x * super().forward(x.new_ones(len(x), 1, x.shape[2])) if self.active else x


class Projection(nn.Module):
    """A linear map that starts out scaling its input's entries by `size`.

    Adam moves every weight by about the learning rate, so a wide matrix of small weights is overwritten
    in a few steps, and a softmax or tanh behind it saturates. So the weights are stored at one size,
    whatever the width, and scaled down in use.
    """

    def __init__(self, inputs: int, outputs: int, size: float = 1.0, bias: bool = False) -> None:
        super().__init__()
        self.scale = size / STORED_SIZE / inputs**0.5
        self.weight = nn.Parameter(torch.randn(outputs, inputs) * STORED_SIZE)
        self.bias = nn.Parameter(torch.zeros(outputs)) if bias else None

    def forward(self, x: Tensor) -> Tensor:
        return linear(x, self.weight * self.scale, self.bias)


def waves(tokens: Tensor) -> Tensor:
    """[N, width]: sines in the even columns and cosines in the odd ones."""
    _, size, width = tokens.shape
    columns = torch.arange(width, device=tokens.device)
    angles = torch.arange(size, device=tokens.device)[:, None] / WAVELENGTH ** (columns // 2 * 2 / width)
    return torch.where(columns % 2 == 0, angles.sin(), angles.cos()).to(tokens.dtype)
