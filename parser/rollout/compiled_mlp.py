"""The output MLPs in Numba."""

import math
from typing import Any, NamedTuple

import numpy as np
import torch
from numba import njit
from torch import nn

from parser.network.layers import NORM_EPSILON
from parser.network.output import MLP
from parser.transitions.arc_hybrid import label_count, split_action

# Lets sums be reordered and divisions go unchecked, so that loops are vectorised
FAST: dict[str, Any] = {"cache": True, "fastmath": {"contract", "reassoc"}, "error_model": "numpy"}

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
    weights: np.ndarray  # each layer's [inputs + 1, outputs], with the bias last, end to end


def flatten(mlp: MLP) -> FlatMLP:
    slopes = [
        layer.weight.item() if isinstance(layer, nn.PReLU) else getattr(layer, "negative_slope", 0.0)
        for layer in mlp.activations
    ]
    weights = torch.cat([part.t().flatten() for part in mlp.linears.parameters()]).numpy()
    kernel = KERNELS[mlp.activation]
    return FlatMLP(mlp.norm, kernel, np.array(slopes, np.float32), np.array(mlp.widths), weights)


@njit(cache=True)
def action_scores(hidden: np.ndarray, transition: FlatMLP, label: FlatMLP) -> np.ndarray:
    """[states, actions], from the first hidden layer of both MLPs."""
    transitions = _run(transition, hidden, 0)
    scores = _run(label, hidden, transition.widths[0])
    for action in range(scores.shape[1]):
        column = split_action(action, label_count(scores.shape[1]))[0]
        for row in range(len(scores)):
            scores[row, action] += transitions[row, column]
    return scores


@njit(cache=True, fastmath={"contract"})
def _run(mlp: FlatMLP, hidden: np.ndarray, first: int) -> np.ndarray:
    x = np.empty((len(hidden), mlp.widths[0]), np.float32)
    for row in range(len(x)):
        part = hidden[row, first:]
        for unit in range(x.shape[1]):
            x[row, unit] = part[unit]
    start = 0
    for layer in range(len(mlp.slopes)):
        inputs, outputs = mlp.widths[layer], mlp.widths[layer + 1]
        weights = mlp.weights[start : start + (inputs + 1) * outputs].reshape(inputs + 1, outputs)
        start += weights.size
        y = np.empty((len(x), outputs), np.float32)
        for row in range(len(x)):
            if mlp.norm:
                _normalise(x[row])
            for j in range(outputs):
                y[row, j] = weights[inputs, j]
            for i in range(inputs):
                value = np.float32(_activate(mlp.activation, mlp.slopes[layer], x[row, i]))
                if value != 0:
                    for j in range(outputs):
                        y[row, j] += value * weights[i, j]
        x = y
    return x


@njit(cache=True, fastmath={"reassoc"})
def _normalise(x: np.ndarray) -> None:
    mean = x.sum() / np.float32(len(x))
    squares = np.float32(0)
    for i in range(len(x)):
        x[i] -= mean
        squares += x[i] * x[i]
    x *= np.float32(1 / math.sqrt(squares / len(x) + NORM_EPSILON))


@njit(cache=True)
def _activate(activation: int, slope: float, x: float) -> float:
    if activation == RECTIFIER:
        return x if x > 0 else slope * x
    if activation == TANH:
        return tanh(x)
    if activation == HARD_TANH:
        return min(max(x, -1), 1)
    if activation == SIGMOID:
        return 1 / (1 + math.exp(-x))
    if activation == ELU:
        return x if x > 0 else math.expm1(x)
    return x * (1 + math.erf(x / math.sqrt(2))) / 2


@njit(**FAST)
def tanh(x: float) -> float:
    """Within 1e-5, from the first nine terms of Lambert's continued fraction. The C library's is scalar."""
    f = np.float32
    y = min(max(f(x), f(-6.3)), f(6.3))
    s = y * y
    above = f(34459425) + s * (f(4729725) + s * (f(135135) + s * (f(990) + s)))
    below = f(34459425) + s * (f(16216200) + s * (f(945945) + s * (f(13860) + s * f(45))))
    return y * above / below  # type: ignore[return-value]
