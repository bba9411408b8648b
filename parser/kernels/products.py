"""Matrix products that compiled loops can call, with no set-up for each new shape.

    out [rows, columns] = left [rows, depth] times right [depth, columns]

The product is made in tiles of ROWS by COLUMNS sums, which fit the vector registers (see `tiles.py`). So
that a tile reads memory in order, the right side is first cut into panels of COLUMNS columns, and stored as
[panels, depth, COLUMNS]. Each side is laid out once, by `as_left` or `as_right`, and can then be multiplied
many times.

With `paired`, both sides are rounded to bfloat16, and two numbers that are neighbours in depth share one
float32 entry. That halves the depth. Sums are always float32.
"""

from functools import partial

import numpy as np

from parser.devices import kernel_threads
from parser.kernels.compiling import kernel, leaf_kernel, shared_kernel
from parser.kernels.sharing import together
from parser.kernels.tiles import (
    COLUMNS,
    FAST_BFLOAT16,
    LANES,
    OVERWRITE,
    PAIRED,
    ROWS,
    multiply_tile,
    transpose_tile,
)

LEAST_SHARED = 10**7  # multiplications; fewer do not repay waking a thread
ENTRY = 4  # bytes
CACHE_LINE = 64  # bytes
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
    panels = _empty_panels(-(-x.shape[1] // COLUMNS), source.shape[transposed])
    (_transpose if transposed else _cut)(source, panels)
    return panels


def product(left: np.ndarray, right: np.ndarray, paired: bool, bias: np.ndarray | None = None) -> np.ndarray:
    shape = len(left), right.shape[1]
    out = np.empty(shape, np.float32)
    if bias is not None:
        out[:] = bias
    if kernel_threads() == 1 or out.size * len(right) < LEAST_SHARED:
        multiply(as_left(left, paired), as_right(right, paired), out, bias is None, paired)
        return out
    left, right = together([partial(as_left, left, paired), partial(as_right, right, paired)])
    rows = ROWS * -(-len(left) // (ROWS * kernel_threads()))
    parts = [slice(start, start + rows) for start in range(0, len(left), rows)]
    together([partial(multiply, left[part], right, out[part], bias is None, paired) for part in parts])
    return out


def _stored(x: np.ndarray) -> tuple[np.ndarray, bool]:
    """`x` as it lies in memory, and whether that is its transpose."""
    if x.dtype != np.float32:
        raise TypeError(f"The kernels multiply float32, not {x.dtype}.")
    transposed = x.flags.f_contiguous and not x.flags.c_contiguous
    return np.ascontiguousarray(x.T if transposed else x), transposed


@shared_kernel
def multiply(left: np.ndarray, right: np.ndarray, out: np.ndarray, overwrite: bool, paired: bool) -> None:
    """Add the product to `out`, or `overwrite` it. A row's result does not depend on the other rows."""
    _require_fit(left, right, out, paired)
    rows, depth = left.shape
    edge = np.empty((ROWS, COLUMNS), np.float32)
    for start in range(0, max(depth, 1), BLOCK_DEPTH):
        mode = PAIRED * paired + OVERWRITE * (overwrite and start == 0)
        for block in range(0, rows, BLOCK_ROWS):
            for column in range(0, out.shape[1], COLUMNS):
                for row in range(block, min(rows, block + BLOCK_ROWS), ROWS):
                    _multiply_at(left, right, out, row, column, start, mode, edge)


@kernel
def _require_fit(left: np.ndarray, right: np.ndarray, out: np.ndarray, paired: bool) -> None:
    """The tiles read and write raw addresses, so nothing else would notice a wrong array."""
    if not (_is_packed(left) and _is_packed(right) and _is_packed(out)):
        raise TypeError("The matrices must be C-contiguous float32.")
    if (
        len(out) != len(left)
        or right.shape[1:] != (left.shape[1], COLUMNS)
        or len(right) * COLUMNS < out.shape[1]
    ):
        raise ValueError("The matrices do not fit.")
    if paired and not FAST_BFLOAT16:
        raise ValueError("This CPU does not multiply pairs of bfloat16.")


@leaf_kernel
def _multiply_at(
    left: np.ndarray,
    right: np.ndarray,
    out: np.ndarray,
    row: int,
    column: int,
    start: int,
    mode: int,
    edge: np.ndarray,
) -> None:
    """The tile of `out` at this row and column, over one block of the depth from `start`.

    A tile always writes COLUMNS sums a row. So one that overhangs the right edge goes through `edge`.
    """
    (rows, depth), columns = left.shape, out.shape[1]
    height, width, steps = (
        min(ROWS, rows - row),
        min(COLUMNS, columns - column),
        min(BLOCK_DEPTH, depth - start),
    )
    overhangs = width < COLUMNS
    multiply_tile(
        address(left, row * depth + start),
        ENTRY * depth,
        address(right, column * depth + start * COLUMNS),
        steps,
        address(edge, 0) if overhangs else address(out, row * columns + column),
        ENTRY * (COLUMNS if overhangs else columns),
        height,
        mode | OVERWRITE * overhangs,
    )
    for i in range(height if overhangs else 0):
        for j in range(np.uint64(width)):
            cell = np.uint64(row + i), np.uint64(column) + j
            out[cell] = edge[i, j] if mode & OVERWRITE else out[cell] + edge[i, j]


@leaf_kernel
def address(x: np.ndarray, entry: int) -> int:
    return int(np.int64(x.ctypes.data)) + ENTRY * entry


@kernel
def _is_packed(x: np.ndarray) -> bool:
    return x.flags.c_contiguous and x.itemsize == ENTRY and x.dtype.kind == "f"


@kernel
def _empty_panels(count: int, depth: int) -> np.ndarray:
    """[count, depth, COLUMNS], starting on a cache line."""
    size = count * depth * COLUMNS
    memory = np.empty(size + CACHE_LINE // ENTRY, np.float32)
    start = -address(memory, 0) % CACHE_LINE // ENTRY
    return memory[start : start + size].reshape(count, depth, COLUMNS)


@shared_kernel
def _cut(x: np.ndarray, panels: np.ndarray) -> None:
    """Each of `panels` gets the next columns of `x` [depth, columns]. The last is filled up with zeros."""
    whole = x.shape[1] // COLUMNS
    for row in range(len(x)):
        for panel in range(whole):
            for j in range(COLUMNS):
                panels[panel, row, j] = x[row, np.uint64(panel * COLUMNS + j)]
        for j in range(COLUMNS if whole < len(panels) else 0):
            column = np.uint64(whole * COLUMNS + j)
            panels[whole, row, j] = x[row, column] if column < x.shape[1] else 0


@shared_kernel
def _transpose(x: np.ndarray, panels: np.ndarray) -> None:
    """Each of `panels` [count, depth, width] gets the next rows of `x` [rows, depth] as its columns."""
    _, depth, width = panels.shape
    for panel in range(len(panels)):
        source, target = x[panel * width : (panel + 1) * width], panels[panel]
        if len(source) < width:
            target.fill(0)
        if min(len(source), depth) >= LANES:
            _transpose_in_squares(source, target)
            continue
        for i in range(len(source)):
            for j in range(depth):
                target[j, i] = source[i, j]


@leaf_kernel
def _transpose_in_squares(source: np.ndarray, target: np.ndarray) -> None:
    """Of LANES by LANES. A last square that would overhang is moved back, and overlaps the one before."""
    (rows, depth), width = source.shape, target.shape[1]
    for column in range(0, depth, LANES):
        for row in range(0, rows, LANES):
            i, j = min(row, rows - LANES), min(column, depth - LANES)
            transpose_tile(
                address(source, i * depth + j), ENTRY * depth, address(target, j * width + i), ENTRY * width
            )


@shared_kernel
def pair_columns(x: np.ndarray) -> np.ndarray:
    """[rows, columns] to [rows, columns / 2]: each entry holds two neighbours in a row, as bfloat16."""
    bits, columns = x.view(np.uint32), x.shape[1]
    halves = np.empty((len(x), columns + columns % 2), np.uint16)
    for row in range(len(x)):
        for j in range(columns):
            halves[row, j] = _as_bfloat16(bits[row, j])
        if columns % 2:
            halves[row, columns] = 0
    return halves.view(np.float32)


@shared_kernel
def _pair_rows(x: np.ndarray) -> np.ndarray:
    """[rows, columns] to [rows / 2, columns]: each entry holds two neighbours in a column, as bfloat16."""
    bits = x.view(np.uint32)
    pairs = np.empty(((len(x) + 1) // 2, x.shape[1]), np.uint32)
    for row in range(len(x) // 2):
        for j in range(x.shape[1]):
            pairs[row, j] = _as_bfloat16(bits[2 * row, j]) | _as_bfloat16(bits[2 * row + 1, j]) << np.uint32(
                16
            )
    for j in range(x.shape[1] * (len(x) % 2)):
        pairs[-1, j] = _as_bfloat16(bits[-1, j])
    return pairs.view(np.float32)


@kernel
def _as_bfloat16(bits: int) -> int:
    """The upper half of a float32's bits, rounded."""
    return np.uint32(bits + np.uint32(0x8000)) >> np.uint32(16)  # type: ignore[return-value]
