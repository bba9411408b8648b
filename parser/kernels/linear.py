"""Linear maps. Torch's own run at half speed on AMD's CPUs, and cannot skip rows."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from parser.kernels.backend import is_compiled, is_lowered
from parser.kernels.compiling import kernel
from parser.kernels.products import product
from parser.kernels.rows import add_rows

Part = tuple[np.ndarray | slice, slice]  # rows and columns


class Linear(nn.Linear):
    @classmethod
    def sharing(cls, other: nn.Linear) -> "Linear":
        """One with the very parameters of `other`."""
        linear = cls(other.in_features, other.out_features, other.bias is not None, device="meta")
        linear.weight, linear.bias = other.weight, other.bias
        return linear

    def forward(self, x: Tensor) -> Tensor:
        return linear(x, self.weight, self.bias)


def linear(
    x: Tensor, weight: Tensor, bias: Tensor | None = None, groups: int = 0, learned: Part | None = None
) -> Tensor:
    """As `F.linear`.

    With `groups`, the outputs are that many equal parts, and the backward pass of each part skips
    the rows whose gradient is zero. With `learned`, only that part of `x` needs a gradient.
    """
    if not is_compiled(x):
        return F.linear(x, weight, bias)
    if x.ndim == 2:
        return _Linear.apply(x, weight, bias, groups, learned)
    return linear(x.reshape(-1, x.shape[-1]), weight, bias, groups, learned).view(*x.shape[:-1], len(weight))


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None, groups: int, learned: Part | None
    ) -> Tensor:
        ctx.save_for_backward(x, weight)
        ctx.groups, ctx.learned, ctx.paired = groups, learned, is_lowered()
        return torch.from_numpy(
            product(x.numpy(), weight.numpy().T, ctx.paired, None if bias is None else bias.numpy())
        )

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        x, weight = (tensor.numpy() for tensor in ctx.saved_tensors)
        dy, paired = gradient.contiguous().numpy(), ctx.paired
        found: tuple[np.ndarray | None, ...]
        if ctx.groups:
            found = _backward_in_groups(dy, x, weight, ctx.groups, paired)
        else:
            found = (
                _input_gradient(dy, weight, ctx.learned, paired) if ctx.needs_input_grad[0] else None,
                product(dy.T, x, paired) if ctx.needs_input_grad[1] else None,
                _column_sums(dy),
            )
        wanted = zip(found, ctx.needs_input_grad, strict=False)
        return *(torch.from_numpy(array) if needed else None for array, needed in wanted), None, None


def _input_gradient(dy: np.ndarray, weight: np.ndarray, learned: Part | None, paired: bool) -> np.ndarray:
    if learned is None:
        return product(dy, weight, paired)
    dx, (rows, columns) = np.zeros((len(dy), weight.shape[1]), np.float32), learned
    dx[rows, columns] = product(dy[rows], weight[:, columns], paired)
    return dx


def _backward_in_groups(
    dy: np.ndarray, x: np.ndarray, weight: np.ndarray, groups: int, paired: bool
) -> tuple[np.ndarray, ...]:
    dx, weights, biases = np.zeros(x.shape, np.float32), [], []
    width = len(weight) // groups
    for start in range(0, len(weight), width):
        rows, part = _rows_in_use(dy, start, width)
        add_rows(product(part, weight[start : start + width], paired), rows[:, None], dx)
        weights.append(product(part.T, x[rows], paired))
        biases.append(_column_sums(part))
    return dx, np.concatenate(weights), np.concatenate(biases)


@kernel
def _rows_in_use(dy: np.ndarray, start: int, width: int) -> tuple[np.ndarray, np.ndarray]:
    rows, part, count = np.empty(len(dy), np.int64), np.empty((len(dy), width), np.float32), 0
    for row in range(len(dy)):
        used = False
        for j in range(width):
            part[count, j] = value = dy[row, np.uint64(start + j)]
            used |= value != 0
        rows[count] = row
        count += used
    return rows[:count], part[:count]


@kernel
def _column_sums(x: np.ndarray) -> np.ndarray:
    sums = np.zeros(x.shape[1], np.float32)
    for row in range(len(x)):
        for j in range(len(sums)):
            sums[j] += x[row, j]
    return sums
