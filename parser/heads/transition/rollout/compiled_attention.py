"""`Tables` as arrays, and the first hidden layer from them, in Numba."""

import math
from typing import NamedTuple

import numpy as np
from torch import Tensor

from parser.heads.transition.attention.items import Items
from parser.heads.transition.attention.layer import BoundAttention
from parser.heads.transition.attention.scoring import Additive, Dot, Scoring
from parser.heads.transition.classifier.state_encoders import Tables
from parser.heads.transition.systems.windows import ABSENT
from parser.kernels.activations import tanh
from parser.kernels.compiling import fast_kernel, kernel

EQUAL, DOT, ADDITIVE = range(3)
# By the method that compares, since a subclass that changes it is something else
COMPARISONS: dict[object, int] = {Dot.forward: DOT, Additive.forward: ADDITIVE}
NO_SLOT = -1
MOST_LAYERS = 4


class FlatLayer(NamedTuple):
    structure: int
    comparison: int
    sigmoid: bool
    slot: int  # whose token is the query
    queries: np.ndarray  # [B * N + 1, K], if there is a slot
    bias: np.ndarray  # [K]
    vector: np.ndarray  # [K], if additive
    key_tokens: np.ndarray  # [B, N, K]
    key_positions: np.ndarray  # [P, K]
    value_tokens: np.ndarray  # [B, N, V]
    value_positions: np.ndarray  # [P, V]
    scales: np.ndarray  # [B, N, P], or empty


class FlatTables(NamedTuple):
    window: np.ndarray  # [B * N + 1, slots, hidden], with no slots if there is no window
    bias: np.ndarray  # [hidden]
    chained: int  # how many of the layers are the chain
    used: int
    layers: tuple[FlatLayer, ...]  # always MOST_LAYERS long, so that one compiled version serves all


def supports(tables: Tables) -> bool:
    layers = *tables.chain, *tables.layers
    return len(layers) <= MOST_LAYERS and all(_comparison(layer.scoring) is not None for layer in layers)


def _comparison(scoring: Scoring | None) -> int | None:
    return EQUAL if scoring is None else COMPARISONS.get(type(scoring).forward)


def flatten(tables: Tables, hidden: int) -> FlatTables:
    token_queries = [*[None] * len(tables.chain), *(tables.token_queries or [None] * len(tables.layers))]
    layers = [_flatten(*pair) for pair in zip((*tables.chain, *tables.layers), token_queries, strict=True)]
    unused = FlatLayer(0, EQUAL, False, NO_SLOT, *(_array(None, *[0] * n) for n in (2, 1, 1, 3, 2, 3, 2, 3)))
    return FlatTables(
        _array(tables.window, 0, 0, hidden),
        _array(tables.bias, hidden),
        len(tables.chain),
        len(layers),
        (*layers, *[unused] * (MOST_LAYERS - len(layers))),
    )


def _flatten(layer: BoundAttention, token_query: tuple[int, Tensor] | None) -> FlatLayer:
    def parts(items: Items) -> tuple[np.ndarray, np.ndarray]:
        return _array(items.tokens), _array(items.positions, 1, items.tokens.shape[2])

    slot, queries = token_query or (NO_SLOT, None)
    if (comparison := _comparison(layer.scoring)) is None:
        raise NotImplementedError(f"{type(layer.scoring).__name__} has no compiled comparison.")
    vector = layer.scoring.vector if isinstance(layer.scoring, Additive) else None
    return FlatLayer(
        layer.structure,
        comparison,
        layer.sigmoid,
        slot,
        _array(queries, 0, 0),
        _array(layer.bias),
        _array(vector, 0),
        *parts(layer.keys),
        *parts(layer.values),
        _array(layer.values.scales, 0, 0, 0),
    )


def _array(tensor: Tensor | None, *shape_if_none: int) -> np.ndarray:
    if tensor is None:
        return np.zeros(shape_if_none, np.float32)
    return tensor.detach().cpu().contiguous().numpy()


@kernel
def encode(tables: FlatTables, active: np.ndarray, window: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """[states, hidden]"""
    hidden = np.empty((len(active), len(tables.bias)), np.float32)
    for row in range(len(active)):
        for unit in range(len(tables.bias)):
            hidden[row, unit] = tables.bias[unit]
        for slot in range(tables.window.shape[1]):
            token = window[row, slot]
            for unit in range(len(tables.bias)):
                hidden[row, unit] += tables.window[token, slot, unit]
    message = np.zeros((len(active), 0), np.float32)
    for index in range(tables.used):
        layer = tables.layers[index]
        start = max(0, index - tables.chained) * len(layer.bias)
        queries = _queries(layer, window, message, start)
        if index < tables.chained:
            message = np.zeros((len(active), layer.value_tokens.shape[2]), np.float32)
        _attend(layer, active, positions, queries, message if index < tables.chained else hidden)
    return hidden


@kernel
def _queries(layer: FlatLayer, window: np.ndarray, message: np.ndarray, start: int) -> np.ndarray:
    queries = np.empty((len(window), len(layer.bias)), np.float32)
    for row in range(len(window)):
        source = message[row, start:] if layer.slot == NO_SLOT else layer.queries[window[row, layer.slot]]
        for j in range(len(layer.bias)):
            queries[row, j] = layer.bias[j] + (source[j] if len(source) else np.float32(0))
    return queries


@fast_kernel
def _attend(
    layer: FlatLayer, active: np.ndarray, positions: np.ndarray, queries: np.ndarray, sums: np.ndarray
) -> None:
    """Add each state's weighted values to its row of `sums`."""
    size, vector = positions.shape[2], layer.vector
    key_tokens, key_positions = layer.key_tokens, layer.key_positions
    value_tokens, value_positions = layer.value_tokens, layer.value_positions
    words, position_rows = np.empty(size, np.uint64), np.empty(size, np.uint64)
    weights, scales = np.empty(size, np.float32), np.ones(size, np.float32)
    for row, b in enumerate(active):
        count = 0
        for word in range(size):
            if positions[row, layer.structure, word] != ABSENT:
                words[count] = word
                position_rows[count] = min(positions[row, layer.structure, word], len(value_positions)) - 1
                if layer.scales.size:
                    scales[count] = layer.scales[b, word, position_rows[count]]
                count += 1
        for i in range(count):
            w, p, scale, score = words[i], position_rows[i], scales[i], np.float32(0)
            if layer.comparison == DOT:
                for j in range(queries.shape[1]):
                    score += queries[row, j] * (key_tokens[b, w, j] + key_positions[p, j]) * scale
            elif layer.comparison == ADDITIVE:
                for j in range(queries.shape[1]):
                    key = (key_tokens[b, w, j] + key_positions[p, j]) * scale
                    score += vector[j] * tanh(queries[row, j] + key)
            weights[i] = score
        if count:
            _weigh(weights[:count], layer.sigmoid)
        for i in range(count):
            w, p, weight = words[i], position_rows[i], weights[i] * scales[i]
            for j in range(sums.shape[1]):
                sums[row, j] += weight * (value_tokens[b, w, j] + value_positions[p, j])


@kernel
def _weigh(scores: np.ndarray, sigmoid: bool) -> None:
    """Turn scores into weights, in place."""
    top = scores.max()
    for i in range(len(scores)):
        if sigmoid:
            scores[i] = 1 / (1 + len(scores) * math.exp(-scores[i]))
        else:
            scores[i] = math.exp(max(scores[i] - top, np.float32(-40)))  # tinier numbers are slow to multiply
    if not sigmoid:
        scores /= scores.sum()
