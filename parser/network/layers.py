"""Dropout, activations and projections."""

from collections.abc import Callable

import numpy as np
import torch
from numba import njit
from torch import Tensor, nn

NORM_EPSILON = 1e-5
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
    """As `nn.Dropout`. On a CPU the mask comes from NumPy, whose raw bits are far cheaper than torch's."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate

    def forward(self, x: Tensor) -> Tensor:
        if not self.training or not self.rate:
            return x
        if not x.is_cpu:
            return nn.functional.dropout(x, self.rate)
        bits = np.random.SFC64(int(torch.randint(2**62, ()))).random_raw(x.numel() // 4 + 1)
        return x * torch.from_numpy(_mask(bits.view(np.uint16)[: x.numel()], self.rate)).view(x.shape)


@njit(cache=True)
def _mask(draws: np.ndarray, rate: float) -> np.ndarray:
    mask, least, scale = np.empty(len(draws), np.float32), np.uint16(rate * 2**16), np.float32(1 / (1 - rate))
    for i in range(len(draws)):
        mask[i] = scale if draws[i] >= least else np.float32(0)
    return mask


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
        return nn.functional.linear(x, self.weight * self.scale, self.bias)
