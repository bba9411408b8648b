"""Sums of a table's rows. Torch would copy each row twice, and make a whole table for each gradient."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from parser.kernels.backend import is_compiled
from parser.kernels.compiling import kernel


def row_sums(table: Tensor, rows: Tensor) -> Tensor:
    """[..., width], from `table` [height, width] and the `rows` [..., count] to add up."""
    if not is_compiled(table):
        return F.embedding(rows, table).sum(-2)
    sums = _RowSums.apply(table, rows.reshape(-1, rows.shape[-1]).contiguous().numpy())
    return sums if rows.ndim == 2 else sums.view(*rows.shape[:-1], table.shape[1])


class _RowSums(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, table: Tensor, rows: np.ndarray) -> Tensor:
        ctx.table, ctx.rows = table, rows
        return torch.from_numpy(_sums(table.contiguous().numpy(), rows))

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, None]:
        """Adds straight to a gradient that the table already has."""
        kept = ctx.table.grad if ctx.table.is_leaf else None
        total = gradient.new_zeros(ctx.table.shape) if kept is None else kept
        add_rows(gradient.contiguous().numpy(), ctx.rows, total.numpy())
        return total if kept is None else None, None


@kernel
def _sums(table: np.ndarray, rows: np.ndarray) -> np.ndarray:
    sums = np.zeros((len(rows), table.shape[1]), np.float32)
    for i in range(len(rows)):
        for k in range(rows.shape[1]):
            row = rows[i, k]
            if not 0 <= row < len(table):
                raise IndexError("The table has no such row.")
            for j in range(table.shape[1]):
                sums[i, j] += table[row, j]
    return sums


@kernel
def add_rows(values: np.ndarray, rows: np.ndarray, table: np.ndarray) -> None:
    """Add each of `values` to its `rows` [values, count] of the table."""
    for i in range(len(rows)):
        for k in range(rows.shape[1]):
            row = rows[i, k]
            for j in range(table.shape[1]):
                table[row, j] += values[i, j]


@kernel
def distinct_rows(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each distinct row first occurs, and which of those each row is. As `np.unique`, by hashing."""
    slots = np.full(4 * len(x) + 1, -1, np.int64)
    firsts, kinds, count = np.empty(len(x), np.int64), np.empty(len(x), np.int64), 0
    for i in range(len(x)):
        key = np.uint64(0)
        for j in range(x.shape[1]):
            key = key * np.uint64(1_000_003) + np.uint64(x[i, j])
        slot = np.int64(key % np.uint64(len(slots)))
        while slots[slot] >= 0 and not _equal(x, i, firsts[slots[slot]]):
            slot = (slot + 1) % len(slots)
        if slots[slot] < 0:
            slots[slot], firsts[count] = count, i
            count += 1
        kinds[i] = slots[slot]
    return firsts[:count], kinds


@kernel
def _equal(x: np.ndarray, a: int, b: int) -> bool:
    same = True
    for j in range(x.shape[1]):
        same &= x[a, j] == x[b, j]
    return same
