"""The sum of each state's window slots. Torch's own gather and sum would copy every slot twice."""

from typing import Any

import numpy as np
import torch
from numba import njit
from torch import Tensor


def window_sum(table: Tensor, window: Tensor) -> Tensor:
    """[S, hidden], from `table` [tokens, slots, hidden] and the token in each slot, [S, slots]."""
    return _CompiledSum.apply(table, window) if table.is_cpu else plain_window_sum(table, window)


def plain_window_sum(table: Tensor, window: Tensor) -> Tensor:
    return table[window, torch.arange(window.shape[1], device=table.device)].sum(1)


class _CompiledSum(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, table: Tensor, window: Tensor) -> Tensor:
        ctx.window, ctx.shape = window.numpy(), table.shape
        sums = table.new_zeros(len(window), table.shape[2])
        add_slots(table.detach().numpy(), ctx.window, sums.numpy())
        return sums

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        table = gradient.new_zeros(ctx.shape)
        _spread(gradient.contiguous().numpy(), ctx.window, table.numpy())
        return table, None


@njit(cache=True)
def add_slots(table: np.ndarray, window: np.ndarray, sums: np.ndarray) -> None:
    for row in range(len(window)):
        for slot in range(table.shape[1]):
            token = window[row, slot]
            for unit in range(table.shape[2]):
                sums[row, unit] += table[token, slot, unit]


@njit(cache=True)
def _spread(gradient: np.ndarray, window: np.ndarray, table: np.ndarray) -> None:
    for row in range(len(window)):
        for slot in range(table.shape[1]):
            token = window[row, slot]
            for unit in range(table.shape[2]):
                table[token, slot, unit] += gradient[row, unit]
