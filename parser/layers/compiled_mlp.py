"""An MLP in Numba, without gradients or dropout."""

import math
from typing import NamedTuple

import numpy as np
from torch import nn

from parser.devices import on_host
from parser.kernels.activations import tanh
from parser.kernels.compiling import fast_kernel, kernel
from parser.kernels.hidden import normalise
from parser.kernels.products import as_right, multiply
from parser.kernels.tiles import COLUMNS
from parser.layers.mlp import MLP

RECTIFIER, TANH, HARD_TANH, SIGMOID, ELU, GELU = range(6)
KERNELS = {
    "relu": RECTIFIER,
    "leaky-relu": RECTIFIER,
    "prelu": RECTIFIER,
    "tanh": TANH,
    "hard-tanh": HARD_TANH,
    "sigmoid": SIGMOID,
    "elu": ELU,
    "gelu": GELU,
}


class FlatMLP(NamedTuple):
    norm: bool
    activation: int
    slopes: np.ndarray  # [layers], of a rectifier below zero
    widths: np.ndarray  # [layers + 1]
    weights: np.ndarray  # each layer's panels, end to end
    biases: np.ndarray


def flatten(mlp: MLP) -> FlatMLP:
    slopes = [
        layer.weight.item() if isinstance(layer, nn.PReLU) else getattr(layer, "negative_slope", 0.0)
        for layer in mlp.activations
    ]
    arrays = on_host(list(mlp.linears.parameters()))
    weights = np.concatenate([as_right(weight.T, False).ravel() for weight in arrays[::2]])
    activation, biases = KERNELS[mlp.activation], np.concatenate(arrays[1::2])
    return FlatMLP(mlp.norm, activation, np.array(slopes, np.float32), np.array(mlp.widths), weights, biases)


@kernel
def run_mlp(mlp: FlatMLP, hidden: np.ndarray, first: int) -> np.ndarray:
    x = np.empty((len(hidden), mlp.widths[0]), np.float32)
    for row in range(len(x)):
        for unit in range(x.shape[1]):
            x[row, unit] = hidden[row, np.uint64(first + unit)]
    weights, biases = mlp.weights, mlp.biases
    for layer in range(len(mlp.slopes)):
        inputs, outputs = mlp.widths[layer], mlp.widths[layer + 1]
        size = -(-outputs // COLUMNS) * inputs * COLUMNS
        if mlp.norm:
            normalise(x)
        _activate(mlp.activation, mlp.slopes[layer], x.reshape(x.size))
        y = np.empty((len(x), outputs), np.float32)
        for row in range(len(y)):
            for unit in range(outputs):
                y[row, unit] = biases[unit]
        multiply(x, weights[:size].reshape(-1, inputs, COLUMNS), y, False, False)
        x, weights, biases = y, weights[size:], biases[outputs:]
    return x


@fast_kernel
def _activate(activation: int, slope: float, x: np.ndarray) -> None:
    """In place. Each has a loop of its own, so that it can be vectorised."""
    if activation == RECTIFIER:
        for i in range(len(x)):
            x[i] = x[i] if x[i] > 0 else slope * x[i]
    elif activation == TANH:
        for i in range(len(x)):
            x[i] = tanh(x[i])
    elif activation == HARD_TANH:
        for i in range(len(x)):
            x[i] = min(max(x[i], -1), 1)
    elif activation == SIGMOID:
        for i in range(len(x)):
            x[i] = (1 + tanh(x[i] / 2)) / 2
    elif activation == ELU:
        for i in range(len(x)):
            x[i] = x[i] if x[i] > 0 else math.expm1(x[i])
    else:
        for i in range(len(x)):
            x[i] *= (1 + math.erf(x[i] / math.sqrt(2))) / 2
