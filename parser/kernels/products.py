"""Matrix products that compiled loops can call, with no set-up for each new shape.

Each side is laid out once, by `as_left` or `as_right`, and can then be multiplied many times.
With `paired`, the sides are rounded to bfloat16, two numbers to an entry. Sums are always float32.
"""

import numpy as np

from parser.kernels.compiling import kernel
from parser.kernels.tiles import COLUMNS, FAST_BFLOAT16, LANES, ROWS, multiply_tile, transpose_tile

BLOCK_ROWS, BLOCK_DEPTH = 32 * ROWS, 512  # of the left side, which then stays in the second-level cache


def as_left(x: np.ndarray, paired: bool) -> np.ndarray:
    """[rows, depth] in the layout of a left side. `x` may be a transposed array."""
    source, transposed = _stored(x)
    if not transposed:
        return pair_columns(source) if paired else source
    source = _pair_rows(source) if paired else source
    result = np.empty((1, *source.shape[::-1]), np.float32)
    _transpose(source, result)
    return result[0]


def as_right(x: np.ndarray, paired: bool) -> np.ndarray:
    """[depth, columns] as panels [columns / COLUMNS, depth, COLUMNS]. `x` may be a transposed array."""
    source, transposed = _stored(x)
    if paired:
        source = pair_columns(source) if transposed else _pair_rows(source)
    panels = _aligned(-(-x.shape[1] // COLUMNS), source.shape[transposed])
    (_transpose if transposed else _cut)(source, panels)
    return panels


def product(left: np.ndarray, right: np.ndarray, paired: bool, bias: np.ndarray | None = None) -> np.ndarray:
    shape = len(left), right.shape[1]
    out = np.empty(shape, np.float32)
    if bias is not None:
        out[:] = bias
    multiply(as_left(left, paired), as_right(right, paired), out, bias is None, paired)
    return out


def _stored(x: np.ndarray) -> tuple[np.ndarray, bool]:
    if x.dtype != np.float32:
        raise TypeError(f"The kernels multiply float32, not {x.dtype}.")
    transposed = x.flags.f_contiguous and not x.flags.c_contiguous
    return np.ascontiguousarray(x.T if transposed else x), transposed


@kernel
def multiply(left: np.ndarray, right: np.ndarray, out: np.ndarray, overwrite: bool, paired: bool) -> None:
    """Add the product to `out`, or `overwrite` it. A row's result does not depend on the other rows."""
    (rows, depth), columns = left.shape, out.shape[1]
    if not (_is_packed(left) and _is_packed(right) and _is_packed(out)):  # the tiles read raw addresses
        raise TypeError("The matrices must be C-contiguous float32.")
    if len(out) != rows or right.shape[1:] != (depth, COLUMNS) or len(right) * COLUMNS < columns:
        raise ValueError("The matrices do not fit.")
    if paired and not FAST_BFLOAT16:
        raise ValueError("This CPU does not multiply pairs of bfloat16.")
    edge = np.empty((ROWS, COLUMNS), np.float32)
    for start in range(0, max(depth, 1), BLOCK_DEPTH):
        fresh, steps = overwrite and start == 0, min(BLOCK_DEPTH, depth - start)
        for block in range(0, rows, BLOCK_ROWS):
            for column in range(0, columns, COLUMNS):
                panel = np.int64(right.ctypes.data) + 4 * (column * depth + start * COLUMNS)
                width = min(COLUMNS, columns - column)
                for row in range(block, min(rows, block + BLOCK_ROWS), ROWS):
                    height, whole = min(ROWS, rows - row), width == COLUMNS
                    corner = np.int64(out.ctypes.data) + 4 * (row * columns + column)
                    multiply_tile(
                        np.int64(left.ctypes.data) + 4 * (row * depth + start),
                        4 * depth,
                        panel,
                        steps,
                        corner if whole else np.int64(edge.ctypes.data),
                        4 * (columns if whole else COLUMNS),
                        height,
                        2 * paired + (fresh or not whole),
                    )
                    for i in range(0 if whole else height):
                        for j in range(np.uint64(width)):
                            place = np.uint64(row + i), np.uint64(column) + j
                            out[place] = edge[i, j] if fresh else out[place] + edge[i, j]


@kernel
def _is_packed(x: np.ndarray) -> bool:
    return x.flags.c_contiguous and x.itemsize == 4 and x.dtype.kind == "f"


@kernel
def _aligned(count: int, depth: int) -> np.ndarray:
    """Panels that start on a cache line."""
    size = count * depth * COLUMNS
    memory = np.empty(size + 16, np.float32)
    start = -np.int64(memory.ctypes.data) % 64 // 4
    return memory[start : start + size].reshape(count, depth, COLUMNS)


@kernel
def _cut(x: np.ndarray, panels: np.ndarray) -> None:
    whole = x.shape[1] // COLUMNS
    for row in range(len(x)):
        for panel in range(whole):
            for j in range(COLUMNS):
                panels[panel, row, j] = x[row, np.uint64(panel * COLUMNS + j)]
        for j in range(COLUMNS if whole < len(panels) else 0):
            column = np.uint64(whole * COLUMNS + j)
            panels[whole, row, j] = x[row, column] if column < x.shape[1] else 0


@kernel
def _transpose(x: np.ndarray, panels: np.ndarray) -> None:
    """Each panel gets the next rows of `x` as its columns. A last tile overlaps the one before."""
    _, depth, width = panels.shape
    for panel in range(len(panels)):
        first = panel * width
        rows = min(width, len(x) - first)
        for j in range(depth if rows < width else 0):
            for i in range(width):
                panels[panel, j, i] = 0
        if min(rows, depth) < LANES:
            for i in range(rows):
                for j in range(depth):
                    panels[panel, j, i] = x[first + i, j]
            continue
        for column in range(0, depth, LANES):
            for row in range(0, rows, LANES):
                i, j = min(row, rows - LANES), min(column, depth - LANES)
                source = np.int64(x.ctypes.data) + 4 * ((first + i) * depth + j)
                target = np.int64(panels.ctypes.data) + 4 * ((panel * depth + j) * width + i)
                transpose_tile(source, 4 * depth, target, 4 * width)


@kernel
def pair_columns(x: np.ndarray) -> np.ndarray:
    bits, columns = x.view(np.uint32), x.shape[1]
    halves = np.empty((len(x), columns + columns % 2), np.uint16)
    for row in range(len(x)):
        halves[row, -1] = 0
        for j in range(columns):
            halves[row, j] = _rounded(bits[row, j])
    return halves.view(np.float32)


@kernel
def _pair_rows(x: np.ndarray) -> np.ndarray:
    bits = x.view(np.uint32)
    pairs = np.empty(((len(x) + 1) // 2, x.shape[1]), np.uint32)
    for row in range(len(x) // 2):
        for j in range(x.shape[1]):
            pairs[row, j] = _rounded(bits[2 * row, j]) | _rounded(bits[2 * row + 1, j]) << np.uint32(16)
    for j in range(x.shape[1] * (len(x) % 2)):
        pairs[-1, j] = _rounded(bits[-1, j])
    return pairs.view(np.float32)


@kernel
def _rounded(bits: int) -> int:
    return np.uint32(bits + np.uint32(0x8000)) >> np.uint32(16)  # type: ignore[return-value]
