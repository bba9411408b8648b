"""Linear maps in 16 bits, for weights that are not trained.

Matrix units, as in a GPU or in AMX, multiply bfloat16 fastest. Any other CPU multiplies twice as many 16-bit
integers at once as floats. Each row of the input and of the weights then has its own scale. With 8 bits, an
encoder's few large entries would round all others away.
"""

from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from parser.devices import kernel_threads
from parser.kernels.backend import is_compiled
from parser.kernels.compiling import shared_kernel
from parser.kernels.products import BLOCK_DEPTH, BLOCK_ROWS, ENTRY, address, as_right
from parser.kernels.sharing import together
from parser.kernels.tiles import COLUMNS, HAS_AMX, ROWS, multiply_integer_tile

LARGEST_INPUT, LARGEST_WEIGHT = 2047, 1023  # so that the 2 * BLOCK_DEPTH products of a sum fit in 32 bits


def in_16_bits(exact: nn.Linear) -> nn.Module:
    """The fastest for the device that it is on, from which it cannot move."""
    if exact.weight.is_cpu:
        return Bfloat16Linear(exact) if HAS_AMX else RoundedLinear(exact)
    return Bfloat16Linear(exact) if torch.cuda.is_bf16_supported(including_emulation=False) else exact


class Bfloat16Linear(nn.Module):
    def __init__(self, exact: nn.Linear) -> None:
        super().__init__()
        self.weight = exact.weight.detach().bfloat16()
        self.bias = None if exact.bias is None else exact.bias.detach().bfloat16()

    def forward(self, x: Tensor) -> Tensor:
        if not x.is_cpu or kernel_threads() == 1:
            return self._mapped(x)
        parts = x.flatten(0, -2).chunk(kernel_threads())
        return torch.cat(together([partial(self._mapped, part) for part in parts])).view(*x.shape[:-1], -1)

    def _mapped(self, x: Tensor) -> Tensor:
        return F.linear(x.detach().bfloat16(), self.weight, self.bias).float()


class RoundedLinear(nn.Module):
    """Where the kernels do not run, torch multiplies the exact weights."""

    def __init__(self, exact: nn.Linear) -> None:
        super().__init__()
        self.exact = exact
        pairs, self.scales = _rounded(_array(exact.weight), LARGEST_WEIGHT)
        self.panels, self.inputs = as_right(pairs.T, False), exact.in_features
        self.bias = np.zeros_like(self.scales) if exact.bias is None else exact.bias.detach().numpy()

    def forward(self, x: Tensor) -> Tensor:
        if not is_compiled(x):
            return self.exact(x)
        rows, columns = _array(x.reshape(-1, self.inputs)), len(self.scales)
        out = np.empty((len(rows), len(self.panels) * COLUMNS), np.float32)
        size = max(1, -(-len(rows) // kernel_threads()))
        parts = [slice(start, start + size) for start in range(0, max(1, len(rows)), size)]
        together([partial(_apply, rows[p], self.panels, self.scales, self.bias, out[p]) for p in parts])
        return torch.from_numpy(out[:, :columns]).reshape(*x.shape[:-1], columns)


def _array(x: Tensor) -> np.ndarray:
    return x.detach().float().contiguous().numpy()


@shared_kernel
def _rounded(x: np.ndarray, largest: int) -> tuple[np.ndarray, np.ndarray]:
    """Neighbours in a row share one float32 entry. Also each row's scale."""
    rows, width = x.shape
    integers, scales = np.empty((rows, width + width % 2), np.int16), np.empty(rows, np.float32)
    bits, peak = x.view(np.int32), np.empty(1, np.int32)
    for row in range(rows):
        most = np.int32(1)  # sizes are compared as integers, since that loop can be vectorised
        for j in range(width):
            most = max(most, np.int32(bits[row, j] & np.int32(0x7FFFFFFF)))
        peak[0] = most
        scales[row] = max(peak.view(np.float32)[0], 1e-20) / largest
        factor = np.float32(1) / scales[row]
        integers[row, -1] = 0
        for j in range(width):
            integers[row, j] = np.int32(np.rint(x[row, j] * factor))
    return integers.view(np.float32), scales


@shared_kernel
def _apply(x: np.ndarray, panels: np.ndarray, scales: np.ndarray, bias: np.ndarray, out: np.ndarray) -> None:
    depth, columns = panels.shape[1], out.shape[1]
    for block in range(0, len(x), BLOCK_ROWS):
        left, own = _rounded(x[block : block + BLOCK_ROWS], LARGEST_INPUT)
        sums = out[block : block + BLOCK_ROWS]
        for start in range(0, depth, BLOCK_DEPTH):
            for column in range(0, columns, COLUMNS):
                for row in range(0, len(left), ROWS):
                    multiply_integer_tile(
                        address(left, row * depth + start),
                        ENTRY * depth,
                        address(panels, column * depth + start * COLUMNS),
                        min(BLOCK_DEPTH, depth - start),
                        address(sums, row * columns + column),
                        ENTRY * columns,
                        min(ROWS, len(left) - row),
                        np.int64(start == 0),
                    )
        for row in range(len(left)):
            scale = own[row]
            for j in range(len(scales)):
                sums[row, j] = sums[row, j] * scale * scales[j] + bias[j]
