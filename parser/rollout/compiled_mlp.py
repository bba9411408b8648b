"""The output MLPs in Numba."""

import math
from typing import Any, NamedTuple

import numpy as np
import torch
from numba import njit
from torch import nn

from parser.network.layers import NORM_EPSILON
from parser.network.output import MLP
from parser.transitions.states import label_count, split_action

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
    weights = torch.cat([part.t().flatten() for part in mlp.linears.parameters()]).cpu().numpy()
    kernel = KERNELS[mlp.activation]
    return FlatMLP(mlp.norm, kernel, np.array(slopes, np.float32), np.array(mlp.widths), weights)


@njit(cache=True)
def action_scores(hidden: np.ndarray, transition: FlatMLP, label: FlatMLP) -> np.ndarray:
    """[states, actions], from the first hidden layer of both MLPs."""
    transitions = run_mlp(transition, hidden, 0)
    scores = run_mlp(label, hidden, transition.widths[0])
    for action in range(scores.shape[1]):
        column = split_action(action, label_count(scores.shape[1]))[0]
        for row in range(len(scores)):
            scores[row, action] += transitions[row, column]
    return scores


@njit(cache=True)
def run_mlp(mlp: FlatMLP, hidden: np.ndarray, first: int) -> np.ndarray:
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
        if mlp.norm:
            for row in range(len(x)):
                _normalise(x[row])
        _activate(mlp.activation, mlp.slopes[layer], x.reshape(x.size))
        x = _linear(x, weights)
    return x


@njit(cache=True, fastmath={"contract"})
def _linear(x: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Skips inputs that are zero, and takes the others four at a time, to store each output less often."""
    inputs, outputs = x.shape[1], weights.shape[1]
    y = np.empty((len(x), outputs), np.float32)
    rows, values = np.zeros(inputs + 4, np.uint64), np.empty(inputs + 4, np.float32)
    for row in range(len(x)):
        count = 0
        for i in range(inputs):
            rows[count], values[count] = i, x[row, i]
            count += x[row, i] != 0
        for i in range(count, count + 4):
            values[i] = 0
        for j in range(outputs):
            y[row, j] = weights[inputs, j]
        for i in range(0, count, 4):
            r0, r1, r2, r3 = rows[i], rows[i + 1], rows[i + 2], rows[i + 3]
            v0, v1, v2, v3 = values[i], values[i + 1], values[i + 2], values[i + 3]
            for j in range(outputs):
                half = y[row, j] + v0 * weights[r0, j] + v1 * weights[r1, j]
                y[row, j] = half + v2 * weights[r2, j] + v3 * weights[r3, j]
    return y


@njit(cache=True, fastmath={"reassoc"})
def _normalise(x: np.ndarray) -> None:
    mean = x.sum() / np.float32(len(x))
    squares = np.float32(0)
    for i in range(len(x)):
        x[i] -= mean
        squares += x[i] * x[i]
    x *= np.float32(1 / math.sqrt(squares / len(x) + NORM_EPSILON))


@njit(**FAST)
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


@njit(**FAST)
def tanh(x: float) -> float:
    """Within 1e-5, from the first nine terms of Lambert's continued fraction. The C library's is scalar."""
    f = np.float32
    y = min(max(f(x), f(-6.3)), f(6.3))
    s = y * y
    above = f(34459425) + s * (f(4729725) + s * (f(135135) + s * (f(990) + s)))
    below = f(34459425) + s * (f(16216200) + s * (f(945945) + s * (f(13860) + s * f(45))))
    return y * above / below  # type: ignore[return-value]
