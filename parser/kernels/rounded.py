"""A linear map in 16-bit integers, of which a CPU multiplies twice as many at once as of floats.

Each row of the input and of the weights has its own scale. With 8 bits, an encoder's few large entries would
round all others away.
"""

from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from parser.devices import kernel_threads
from parser.kernels.compiling import shared_kernel
from parser.kernels.products import BLOCK_DEPTH, BLOCK_ROWS, ENTRY, address, as_right
from parser.kernels.sharing import together
from parser.kernels.tiles import COLUMNS, ROWS, multiply_integer_tile

LARGEST_INPUT, LARGEST_WEIGHT = 2047, 1023  # so that the 2 * BLOCK_DEPTH products of a sum fit in 32 bits


class RoundedLinear(nn.Module):
    """For a CPU, and without gradients."""

    def __init__(self, exact: nn.Linear) -> None:
        super().__init__()
        pairs, self.scales = _rounded(_array(exact.weight), LARGEST_WEIGHT)
        self.panels, self.inputs = as_right(pairs.T, False), exact.in_features
        self.bias = np.zeros_like(self.scales) if exact.bias is None else exact.bias.detach().numpy()

    def forward(self, x: Tensor) -> Tensor:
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
