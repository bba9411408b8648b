"""The recurrent part of one BiLSTM layer, forwards and backwards. The gates are in torch's order: i, f, g, o.

The input's share of the gates comes as a table, so a word that occurs twice need be projected only once.
"""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from parser.kernels.activations import tanh
from parser.kernels.compiling import fast_kernel, kernel
from parser.kernels.precision import is_lowered
from parser.kernels.products import as_right, multiply, pair_columns, product


class Layout(NamedTuple):
    rows: np.ndarray  # [B, N], each token's row in the table
    sizes: np.ndarray  # [B]
    paired: bool


class Trace(NamedTuple):
    """One direction's steps in the order taken, each [steps, B, ...]. Parsing keeps only the latest."""

    gates: np.ndarray
    cells: np.ndarray  # before the step
    squashed: np.ndarray  # tanh of the cell after it
    hidden: np.ndarray  # before the step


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
        ctx.layout, ctx.shape, ctx.traces = layout, table.shape, []
        for direction, weight in enumerate((forwards, backwards)):
            steps = longest if keep else 1
            trace = Trace(*(np.empty((steps, count, n * width), np.float32) for n in (4, 1, 1, 1)))
            _forward(table.numpy(), as_right(weight.numpy().T, layout.paired), layout, direction, trace, out)
            ctx.traces.append(trace)
        return torch.from_numpy(out)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        layout, table, weights = ctx.layout, np.zeros(ctx.shape, np.float32), []
        d_out = gradient.contiguous().numpy()
        for direction, weight in enumerate(ctx.saved_tensors):
            trace, width = ctx.traces.pop(0), weight.shape[1]
            _backward(d_out, as_right(weight.numpy(), layout.paired), layout, direction, trace, table)
            d_gates, hidden = trace.gates[1:].reshape(-1, 4 * width), trace.hidden[1:].reshape(-1, width)
            weights.append(torch.from_numpy(product(d_gates.T, hidden, layout.paired)))
        return torch.from_numpy(table), *weights, None, None


@fast_kernel
def _forward(
    table: np.ndarray, weights: np.ndarray, layout: Layout, direction: int, trace: Trace, out: np.ndarray
) -> None:
    (count, longest), width = layout.rows.shape, trace.cells.shape[2]
    hidden, cells = np.zeros((count, width), np.float32), np.zeros((count, width), np.float32)
    slopes = np.full(4 * width, 0.5, np.float32)  # sigmoid(x) = (1 + tanh(x / 2)) / 2
    slopes[2 * width : 3 * width] = 1
    h, gate_start, out_start = (
        np.uint64(width),
        np.uint64(direction * 4 * width),
        np.uint64(direction * width),
    )
    for step in range(longest):
        t, kept = longest - 1 - step if direction else step, min(step, len(trace.gates) - 1)
        gates, squashed = trace.gates[kept], trace.squashed[kept]
        if kept == step:
            _copy(cells, trace.cells[kept])
            _copy(hidden, trace.hidden[kept])
        first = 0  # shorter sentences come first, and parsing skips their padding
        while len(trace.gates) < longest and first < count - 1 and layout.sizes[first] <= t:
            for j in range(h):
                out[first, t, out_start + j] = 0
            first += 1
        if step:
            left = pair_columns(hidden[first:]) if layout.paired else hidden[first:]
            multiply(left, weights, gates[first:], True, layout.paired)
        else:
            gates.fill(0)
        for b in range(first, count):
            row = layout.rows[b, t]
            for j in range(np.uint64(4 * width)):
                slope = slopes[j]
                gates[b, j] = np.float32(1) + slope * (
                    tanh(slope * (gates[b, j] + table[row, gate_start + j])) - np.float32(1)
                )
            live = np.float32(t < layout.sizes[b])
            for j in range(h):
                cells[b, j] = live * (gates[b, h + j] * cells[b, j] + gates[b, j] * gates[b, h + h + j])
        flat_cells, flat_squashed = cells[first:].reshape(-1), squashed[first:].reshape(-1)
        for j in range(len(flat_cells)):
            flat_squashed[j] = tanh(flat_cells[j])
        for b in range(first, count):
            for j in range(h):
                out[b, t, out_start + j] = hidden[b, j] = gates[b, h + h + h + j] * squashed[b, j]


@fast_kernel
def _backward(
    d_out: np.ndarray, weights: np.ndarray, layout: Layout, direction: int, trace: Trace, d_table: np.ndarray
) -> None:
    """Turns `trace.gates` into their gradients, and adds those to `d_table`."""
    (count, longest), width = layout.rows.shape, trace.cells.shape[2]
    d_hidden, d_cells = np.zeros((count, width), np.float32), np.zeros((count, width), np.float32)
    h, gate_start, out_start = (
        np.uint64(width),
        np.uint64(direction * 4 * width),
        np.uint64(direction * width),
    )
    one, factors = np.float32(1), np.empty(4 * width, np.float32)
    is_sigmoid = np.ones(4 * width, np.float32)
    is_sigmoid[2 * width : 3 * width] = 0
    for step in range(longest - 1, -1, -1):
        t = longest - 1 - step if direction else step
        gates, cells, squashed = trace.gates[step], trace.cells[step], trace.squashed[step]
        for b in range(count):
            live, row = np.float32(t < layout.sizes[b]), layout.rows[b, t]
            for j in range(h):
                d_h, s = d_hidden[b, j] + d_out[b, t, out_start + j], squashed[b, j]
                d_cells[b, j] = live * (d_cells[b, j] + d_h * gates[b, h + h + h + j] * (one - s * s))
                factors[h + h + h + j] = d_h * s
            for j in range(h):
                factors[j] = d_cells[b, j] * gates[b, h + h + j]
            for j in range(h):
                factors[h + h + j] = d_cells[b, j] * gates[b, j]
            for j in range(h):
                factors[h + j] = d_cells[b, j] * cells[b, j]
                d_cells[b, j] *= gates[b, h + j]
            for j in range(np.uint64(4 * width)):
                gate = gates[b, j]  # a sigmoid's slope is (1 - y) y, and a tanh's (1 - y) (1 + y)
                gates[b, j] = d_gate = factors[j] * (one - gate) * (gate + one - is_sigmoid[j])
                d_table[row, gate_start + j] += d_gate
        if step:
            multiply(pair_columns(gates) if layout.paired else gates, weights, d_hidden, True, layout.paired)


@kernel
def _copy(source: np.ndarray, target: np.ndarray) -> None:
    flat_source, flat_target = source.reshape(-1), target.reshape(-1)
    for i in range(len(flat_source)):
        flat_target[i] = flat_source[i]
