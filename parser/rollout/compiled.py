"""The window model's rollout on a CPU, wholly in Numba: a step's torch calls cost more than its sums."""

import math
from typing import NamedTuple

import numpy as np
import torch
from numba import njit
from torch import nn

from parser.network.layers import NORM_EPSILON
from parser.network.network import Scorer
from parser.network.output import MLP
from parser.network.state_encoders import WindowTable
from parser.network.views import View
from parser.rollout.plain import Step
from parser.transitions.arc_hybrid import States, label_count, split_action, unfinished
from parser.transitions.steps import Teacher, follow_model, follow_oracle, read_window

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


def supports(score: Scorer) -> bool:
    output = score.network.output
    return (
        isinstance(score.encode, WindowTable)
        and score.network.device.type == "cpu"
        and all(mlp.activation in KERNELS for mlp in (output.transition, output.label))
    )


@torch.no_grad()
def roll_out(score: Scorer, states: States, teacher: Teacher | None = None) -> list[Step]:
    """With a teacher, one step that holds every state. Without, none."""
    assert isinstance(score.encode, WindowTable)
    output, (stack, buffer) = score.network.output, score.network.state.window
    table = score.encode.table.detach().numpy().reshape(-1, stack + buffer, sum(output.first_widths))
    model = table, stack, _flatten(output.transition), _flatten(output.label)
    if teacher is None:
        _parse(states, *model)
        return []
    actives, windows, verdicts = _teach(states, teacher, *model)
    sentences, window = torch.from_numpy(np.concatenate(actives)), torch.from_numpy(np.concatenate(windows))
    view = View(sentences, window, None, len(states.lengths), [len(active) for active in actives])
    return [Step(view, np.concatenate(verdicts), {})]


def _flatten(mlp: MLP) -> FlatMLP:
    slopes = [
        layer.weight.item() if isinstance(layer, nn.PReLU) else getattr(layer, "negative_slope", 0.0)
        for layer in mlp.activations
    ]
    weights = torch.cat([part.t().flatten() for part in mlp.linears.parameters()]).numpy()
    kernel = KERNELS[mlp.activation]
    return FlatMLP(mlp.norm, kernel, np.array(slopes, np.float32), np.array(mlp.widths), weights)


@njit(cache=True)
def _parse(states: States, table: np.ndarray, stack: int, transition: FlatMLP, label: FlatMLP) -> None:
    active = unfinished(states)
    while len(active):
        window = read_window(states, active, stack, table.shape[1] - stack)
        follow_model(states, active, _scores(table, window, transition, label))
        active = unfinished(states)


@njit(cache=True)
def _teach(
    states: States, teacher: Teacher, table: np.ndarray, stack: int, transition: FlatMLP, label: FlatMLP
) -> tuple[list[np.ndarray], list[np.ndarray], list[np.ndarray]]:
    actives, windows, verdicts = [], [], []  # type: ignore[var-annotated]
    active = unfinished(states)
    while len(active):
        window = read_window(states, active, stack, table.shape[1] - stack)
        scores = _scores(table, window, transition, label)
        verdicts.append(follow_oracle(states, teacher, len(actives), active, scores))
        actives.append(active)
        windows.append(window)
        active = unfinished(states)
    return actives, windows, verdicts


@njit(cache=True)
def _scores(table: np.ndarray, window: np.ndarray, transition: FlatMLP, label: FlatMLP) -> np.ndarray:
    """[states, actions], from `table` [tokens, slots, hidden]."""
    split = transition.widths[0]
    transitions = _run(transition, _first_layer(table, window, 0, split))
    scores = _run(label, _first_layer(table, window, split, table.shape[2]))
    for action in range(scores.shape[1]):
        column = split_action(action, label_count(scores.shape[1]))[0]
        for row in range(len(scores)):
            scores[row, action] += transitions[row, column]
    return scores


@njit(cache=True)
def _first_layer(table: np.ndarray, window: np.ndarray, start: int, end: int) -> np.ndarray:
    hidden = np.zeros((len(window), end - start), np.float32)
    for row in range(len(window)):
        for slot in range(window.shape[1]):
            part = table[window[row, slot], slot, start:end]
            for unit in range(len(part)):
                hidden[row, unit] += part[unit]
    return hidden


@njit(cache=True, fastmath={"contract"})
def _run(mlp: FlatMLP, x: np.ndarray) -> np.ndarray:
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
        return 1 - 2 / (1 + math.exp(x + x))  # faster than the C library's tanh
    if activation == HARD_TANH:
        return min(max(x, -1), 1)
    if activation == SIGMOID:
        return 1 / (1 + math.exp(-x))
    if activation == ELU:
        return x if x > 0 else math.expm1(x)
    return x * (1 + math.erf(x / math.sqrt(2))) / 2
