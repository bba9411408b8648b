"""The recurrent part of one BiLSTM layer, forwards and backwards.

B is the number of sentences, N the longest one's size, and H the width of one direction. A row of gates
is [4H], in torch's order: input, forget, candidate, output. For one step,

    gates  = activation(the word's share + hidden @ weights)
    cell   = forget * cell + input * candidate
    hidden = output * tanh(cell)

The words' shares come as a table, so a word that occurs twice need be projected only once. Indices are
unsigned, since a check for negative ones would keep a loop from being vectorised.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from parser.kernels.activations import tanh
from parser.kernels.backend import is_lowered
from parser.kernels.compiling import fast_leaf_kernel, kernel, leaf_kernel, shared_kernel
from parser.kernels.products import as_right, multiply, pair_columns, product
from parser.kernels.sharing import together

GATES, CANDIDATE = 4, 2
ONE = np.float32(1)


class Layout(NamedTuple):
    rows: np.ndarray  # [B, N], each token's row in the table
    sizes: np.ndarray  # [B]
    paired: bool  # whether products are in bfloat16


class Trace(NamedTuple):
    """One direction's steps in the order taken, for the backward pass. Parsing keeps only the latest."""

    gates: np.ndarray  # [steps, B, 4H], activated
    cells: np.ndarray  # [steps, B, H], before the step
    squashed: np.ndarray  # [steps, B, H], tanh of the cell after it
    hidden: np.ndarray  # [steps, B, H], before the step


def recur(table: Tensor, rows: np.ndarray, sizes: np.ndarray, forwards: Tensor, backwards: Tensor) -> Tensor:
    """[B, N, 2H], zero past each sentence's size, from `table` [rows, 8H] and recurrent weights [4H, H]."""
    layout = Layout(np.ascontiguousarray(rows), sizes, is_lowered())
    return _Recurrence.apply(table, forwards, backwards, layout, torch.is_grad_enabled())


class _Recurrence(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, table: Tensor, forwards: Tensor, backwards: Tensor, layout: Layout, keep: bool
    ) -> Tensor:
        (count, longest), width = layout.rows.shape, forwards.shape[1]
        out = np.empty((count, longest, 2 * width), np.float32)
        ctx.save_for_backward(forwards, backwards)

        def read(direction: int, weight: np.ndarray) -> Trace:
            steps = longest if keep else 1
            trace = Trace(*(np.empty((steps, count, n * width), np.float32) for n in (GATES, 1, 1, 1)))
            _forward(shares, as_right(weight.T, layout.paired), layout, direction, trace, out)
            return trace

        shares, ctx.layout, ctx.shape = table.numpy(), layout, table.shape
        ctx.traces = together([partial(read, 0, forwards.numpy()), partial(read, 1, backwards.numpy())])
        return torch.from_numpy(out)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        layout, d_table, d_weights = ctx.layout, np.zeros(ctx.shape, np.float32), []
        d_out, weights = gradient.contiguous().numpy(), [weight.numpy() for weight in ctx.saved_tensors]
        traces, ctx.traces, width = ctx.traces, None, weights[0].shape[1]

        def read_back(direction: int) -> None:
            _backward(
                d_out,
                as_right(weights[direction], layout.paired),
                layout,
                direction,
                traces[direction],
                d_table,
            )

        together([partial(read_back, 0), partial(read_back, 1)])
        for trace in traces:
            d_gates, hidden = trace.gates[1:].reshape(-1, GATES * width), trace.hidden[1:].reshape(-1, width)
            d_weights.append(torch.from_numpy(product(d_gates.T, hidden, layout.paired)))
        return torch.from_numpy(d_table), *d_weights, None, None


@shared_kernel
def _forward(
    table: np.ndarray, weights: np.ndarray, layout: Layout, direction: int, trace: Trace, out: np.ndarray
) -> None:
    """Fill `trace`, and this direction's half of `out` [B, N, 2H]."""
    (count, longest), width = layout.rows.shape, trace.cells.shape[2]
    hidden, cells = np.zeros((count, width), np.float32), np.zeros((count, width), np.float32)
    slopes, is_training = _for_each_gate(width, 0.5, 1.0), len(trace.gates) == longest
    for step in range(longest):
        word, kept = longest - 1 - step if direction else step, step if is_training else 0
        gates, squashed = trace.gates[kept], trace.squashed[kept]
        if is_training:
            _copy(cells.reshape(-1), trace.cells[step].reshape(-1))
            _copy(hidden.reshape(-1), trace.hidden[step].reshape(-1))
        first = 0 if is_training else _skip_padding(layout.sizes, word, direction, out)
        if step:
            left = pair_columns(hidden[first:]) if layout.paired else hidden[first:]
            multiply(left, weights, gates[first:], True, layout.paired)
        else:
            gates.fill(0)
        for b in range(first, count):
            _activate(gates, b, table, layout.rows[b, word], direction, slopes)
            _update_cell(cells, gates, b, word < layout.sizes[b])
        _squash(cells[first:].reshape(-1), squashed[first:].reshape(-1))
        for b in range(first, count):
            _emit(hidden, gates, squashed, b, out, word, direction)


@leaf_kernel
def _skip_padding(sizes: np.ndarray, word: int, direction: int, out: np.ndarray) -> int:
    """Shorter sentences come first. Give those that have ended zeros, and return the first that has not."""
    first, width = 0, out.shape[2] // 2
    while first < len(sizes) - 1 and sizes[first] <= word:
        for j in range(np.uint64(width)):
            out[first, word, np.uint64(direction * width) + j] = 0
        first += 1
    return first


@fast_leaf_kernel
def _activate(
    gates: np.ndarray, b: int, table: np.ndarray, row: int, direction: int, slopes: np.ndarray
) -> None:
    """Add the word's share. One loop serves all four gates, since sigmoid(x) = 1 + (tanh(x / 2) - 1) / 2."""
    start = np.uint64(direction * len(slopes))
    for j in range(np.uint64(len(slopes))):
        slope = slopes[j]
        gates[b, j] = ONE + slope * (tanh(slope * (gates[b, j] + table[row, start + j])) - ONE)


@fast_leaf_kernel
def _update_cell(cells: np.ndarray, gates: np.ndarray, b: int, is_word: bool) -> None:
    """Padding gets a cell of zeros, so the backward direction starts afresh at a sentence's last word."""
    forget, candidate, _ = _gate_starts(cells.shape[1])
    live = np.float32(is_word)
    for j in range(np.uint64(cells.shape[1])):
        cells[b, j] = live * (gates[b, forget + j] * cells[b, j] + gates[b, j] * gates[b, candidate + j])


@fast_leaf_kernel
def _squash(cells: np.ndarray, squashed: np.ndarray) -> None:
    for j in range(len(cells)):
        squashed[j] = tanh(cells[j])


@fast_leaf_kernel
def _emit(
    hidden: np.ndarray,
    gates: np.ndarray,
    squashed: np.ndarray,
    b: int,
    out: np.ndarray,
    word: int,
    direction: int,
) -> None:
    width = hidden.shape[1]
    output, start = _gate_starts(width)[2], np.uint64(direction * width)
    for j in range(np.uint64(width)):
        out[b, word, start + j] = hidden[b, j] = gates[b, output + j] * squashed[b, j]


@shared_kernel
def _backward(
    d_out: np.ndarray, weights: np.ndarray, layout: Layout, direction: int, trace: Trace, d_table: np.ndarray
) -> None:
    """Turn `trace.gates` into the gradients of the gates' inputs, and add those to `d_table` [rows, 8H]."""
    (count, longest), width = layout.rows.shape, trace.cells.shape[2]
    d_hidden, d_cells = np.zeros((count, width), np.float32), np.zeros((count, width), np.float32)
    d_gates, is_sigmoid = np.empty(GATES * width, np.float32), _for_each_gate(width, 1.0, 0.0)
    for step in range(longest - 1, -1, -1):
        word = longest - 1 - step if direction else step
        gates, cells, squashed = trace.gates[step], trace.cells[step], trace.squashed[step]
        for b in range(count):
            is_word = word < layout.sizes[b]
            _through_emit(d_hidden, d_out, word, direction, gates, squashed, b, is_word, d_cells, d_gates)
            _through_cell(d_cells, gates, cells, b, d_gates)
            _through_activation(d_gates, is_sigmoid, gates, b, d_table, layout.rows[b, word], direction)
        if step:
            multiply(pair_columns(gates) if layout.paired else gates, weights, d_hidden, True, layout.paired)


@fast_leaf_kernel
def _through_emit(
    d_hidden: np.ndarray,
    d_out: np.ndarray,
    word: int,
    direction: int,
    gates: np.ndarray,
    squashed: np.ndarray,
    b: int,
    is_word: bool,
    d_cells: np.ndarray,
    d_gates: np.ndarray,
) -> None:
    """From the hidden state's gradient to those of the cell and of the output gate, in `d_gates` [4H]."""
    width, live = d_hidden.shape[1], np.float32(is_word)
    output, start = _gate_starts(width)[2], np.uint64(direction * width)
    for j in range(np.uint64(width)):
        total, value = d_hidden[b, j] + d_out[b, word, start + j], squashed[b, j]
        d_cells[b, j] = live * (d_cells[b, j] + total * gates[b, output + j] * (ONE - value * value))
        d_gates[output + j] = total * value


@fast_leaf_kernel
def _through_cell(
    d_cells: np.ndarray, gates: np.ndarray, cells: np.ndarray, b: int, d_gates: np.ndarray
) -> None:
    """From the cell's gradient to those of the other three gates, and of the cell before."""
    width = np.uint64(cells.shape[1])
    forget, candidate, _ = _gate_starts(cells.shape[1])
    for j in range(width):
        d_gates[j] = d_cells[b, j] * gates[b, candidate + j]
    for j in range(width):
        d_gates[candidate + j] = d_cells[b, j] * gates[b, j]
    for j in range(width):
        d_gates[forget + j] = d_cells[b, j] * cells[b, j]
        d_cells[b, j] *= gates[b, forget + j]


@fast_leaf_kernel
def _through_activation(
    d_gates: np.ndarray,
    is_sigmoid: np.ndarray,
    gates: np.ndarray,
    b: int,
    d_table: np.ndarray,
    row: int,
    direction: int,
) -> None:
    """At a value y, a sigmoid's slope is (1 - y) y, and a tanh's is (1 - y) (1 + y)."""
    start = np.uint64(direction * len(d_gates))
    for j in range(np.uint64(len(d_gates))):
        value = gates[b, j]
        gates[b, j] = gradient = d_gates[j] * (ONE - value) * (value + ONE - is_sigmoid[j])
        d_table[row, start + j] += gradient


@leaf_kernel
def _gate_starts(width: int) -> tuple[np.uint64, np.uint64, np.uint64]:
    """Where the forget, candidate and output gates begin in a row. The input gate begins at 0."""
    return np.uint64(width), np.uint64(2 * width), np.uint64(3 * width)


@kernel
def _for_each_gate(width: int, for_sigmoids: float, for_candidate: float) -> np.ndarray:
    values = np.full(GATES * width, for_sigmoids, np.float32)
    values[CANDIDATE * width : (CANDIDATE + 1) * width] = for_candidate
    return values


@leaf_kernel
def _copy(source: np.ndarray, target: np.ndarray) -> None:
    """Numba's own slice assignment is several times slower."""
    for i in range(len(source)):
        target[i] = source[i]
