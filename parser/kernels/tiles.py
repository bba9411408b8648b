"""The two innermost steps of a matrix product, as LLVM vector code for whatever CPU this is.

Numba's own vectoriser does not keep a tile of sums in registers. All arguments are integers: addresses,
and strides in bytes.
"""

from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.core.registry import cpu_target

intrinsic: Any = extending.intrinsic  # callers leave out the first argument

_FEATURES = cpu_target.target_context.codegen().magic_tuple()[2].split(",")  # of the CPU that Numba targets
_WIDE = "+avx512f" in _FEATURES
# Only AMD's CPUs, which SSE4a marks, are known to multiply pairs of bfloat16 as fast as single floats.
FAST_BFLOAT16 = {"+avx512bf16", "+sse4a"} <= set(_FEATURES)
HAS_AMX = "+amx-bf16" in _FEATURES  # matrix units, which torch uses and these tiles do not

ROWS, COLUMNS = 6, 64 if _WIDE else 16  # a tile of sums fills three quarters of the vector registers
OVERWRITE, PAIRED = 1, 2  # the bits of a tile's mode
LANES = 16 if _WIDE else 8

_FLOAT, _INT = ir.FloatType(), ir.IntType(32)
_VECTOR, _PAIRS = ir.VectorType(_FLOAT, LANES), ir.VectorType(_INT, LANES)


@intrinsic
def multiply_tile(
    typing: Any,
    left: Any,
    stride: Any,
    right: Any,
    depth: Any,
    out: Any,
    out_stride: Any,
    rows: Any,
    mode: Any,
) -> Any:
    """Add left [rows, depth] times right [depth, COLUMNS] to out. A `mode` with OVERWRITE replaces out.

    With PAIRED, each entry of left and right is two bfloat16 numbers that are neighbours in depth.
    """
    return _tiles([_floats, _bfloat16_pairs][: 1 + FAST_BFLOAT16])


@intrinsic
def multiply_integer_tile(
    typing: Any,
    left: Any,
    stride: Any,
    right: Any,
    depth: Any,
    out: Any,
    out_stride: Any,
    rows: Any,
    mode: Any,
) -> Any:
    """The same, where each entry of left and right is two 16-bit integers. Their sums must fit in 32 bits."""
    return _tiles([_integer_pairs])


def _tiles(kinds: list[Any]) -> Any:
    """One for each height and each kind of multiplying, of which the mode's second bit picks one."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        *operands, rows, mode = arguments
        overwrite = builder.trunc(mode, ir.IntType(1))
        variant = builder.add(builder.mul(builder.lshr(mode, mode.type(1)), mode.type(ROWS)), rows)
        end = builder.append_basic_block()
        switch = builder.switch(variant, end)
        for number, multiply_add in enumerate(kinds):
            for height in range(1, ROWS + 1):
                switch.add_case(number * ROWS + height, block := builder.append_basic_block())
                builder.position_at_end(block)
                _tile(builder, operands, height, multiply_add, overwrite)
                builder.branch(end)
        builder.position_at_end(end)

    return types.void(*[types.int64] * 8), generate


def _tile(builder: Any, operands: list[Any], height: int, multiply_add: Any, overwrite: Any) -> None:
    left, stride, right, depth, out, out_stride = operands
    parts = range(COLUMNS // LANES)
    sums = {
        (row, part): cgutils.alloca_once_value(builder, _VECTOR([0.0] * LANES))
        for row in range(height)
        for part in parts
    }
    with cgutils.for_range(builder, depth) as loop:
        start = _offset(builder, right, loop.index, 4 * COLUMNS)
        columns = [builder.load(_pointer(builder, start, 4 * LANES, part), align=4) for part in parts]
        for row in range(height):
            entry = builder.load(
                _pointer(builder, _offset(builder, left, loop.index, 4), stride, row, _FLOAT)
            )
            first = builder.insert_element(_VECTOR(None), entry, _INT(0))
            spread = builder.shuffle_vector(first, first, _PAIRS([0] * LANES))
            for part in parts:
                total = multiply_add(builder, builder.load(sums[row, part]), columns[part], spread)
                builder.store(total, sums[row, part])
    with builder.if_else(overwrite) as branches:
        for adds, branch in enumerate(branches):
            with branch:
                for (row, part), total in sums.items():
                    target = _pointer(builder, _offset(builder, out, out_stride, row), 4 * LANES, part)
                    value = builder.load(total)
                    if multiply_add is _integer_pairs:
                        value = builder.sitofp(builder.bitcast(value, _PAIRS), _VECTOR)
                    if adds:
                        value = builder.fadd(value, builder.load(target, align=4))
                    builder.store(value, target, align=4)


def _floats(builder: Any, total: Any, a: Any, b: Any) -> Any:
    return _call(builder, f"llvm.fmuladd.v{LANES}f32", [a, b, total])


def _bfloat16_pairs(builder: Any, total: Any, a: Any, b: Any) -> Any:
    pairs = [builder.bitcast(side, _PAIRS) for side in (a, b)]
    return _call(builder, "llvm.x86.avx512bf16.dpbf16ps.512", [total, *pairs])


def _integer_pairs(builder: Any, total: Any, a: Any, b: Any) -> Any:
    """`total` holds the bits of integers. On x86, the products and their sum are one instruction."""
    narrow, wide = (ir.VectorType(ir.IntType(bits), 2 * LANES) for bits in (16, 32))
    products = builder.mul(*(builder.sext(builder.bitcast(side, narrow), wide) for side in (a, b)))
    halves = (builder.shuffle_vector(products, products, _PAIRS([*range(i, 2 * LANES, 2)])) for i in (0, 1))
    return builder.bitcast(builder.add(builder.bitcast(total, _PAIRS), builder.add(*halves)), _VECTOR)


def _call(builder: Any, name: str, arguments: list[Any]) -> Any:
    kind = ir.FunctionType(_VECTOR, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


@intrinsic
def transpose_tile(typing: Any, source: Any, stride: Any, target: Any, target_stride: Any) -> Any:
    """A square of LANES rows, by interleaving its halves again and again."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        source, stride, target, target_stride = arguments
        half = LANES // 2
        orders = [_PAIRS([start + i // 2 + i % 2 * LANES for i in range(LANES)]) for start in (0, half)]
        rows = [builder.load(_pointer(builder, source, stride, row), align=4) for row in range(LANES)]
        for _ in range(half.bit_length()):
            rows = [builder.shuffle_vector(rows[i], rows[i + half], o) for i in range(half) for o in orders]
        for row, values in enumerate(rows):
            builder.store(values, _pointer(builder, target, target_stride, row), align=4)

    return types.void(*[types.int64] * 4), generate


def _offset(builder: Any, address: Any, stride: Any, count: int) -> Any:
    stride = address.type(stride) if isinstance(stride, int) else stride
    return builder.add(address, builder.mul(stride, address.type(count)))


def _pointer(builder: Any, address: Any, stride: Any, count: int, kind: Any = _VECTOR) -> Any:
    return builder.inttoptr(_offset(builder, address, stride, count), kind.as_pointer())
