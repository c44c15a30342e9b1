"""Two instructions that numba does not find by itself. Places count through a contiguous array's cells."""

from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir  # type: ignore[import-untyped]
from numba import types
from numba.extending import intrinsic

from polytaste_models.arrays.jit import leaf
from polytaste_models.arrays.rows import Floats, Indices, Rows

LANES = 4
_LINE = 64
"""The bytes that a processor fetches at once."""

_WORD, _VECTOR = ir.IntType(32), ir.VectorType(ir.FloatType(), LANES)


def _address(context: Any, builder: Any, kinds: Any, values: Any, pointee: Any) -> Any:
    """Of the cell that an array and a place name."""
    cells = context.make_array(kinds[0])(context, builder, values[0]).data
    cell = builder.gep(cells, [context.cast(builder, values[1], kinds[1], types.intp)])
    return builder.bitcast(cell, pointee.as_pointer())


def _prefetch(_: Any, array: Any, place: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = _address(context, builder, signature.args, values, ir.IntType(8))
        kind = ir.FunctionType(ir.VoidType(), [address.type, _WORD, _WORD, _WORD])
        # To be read, into every level of the cache, as data.
        hints = _WORD(0), _WORD(3), _WORD(1)
        builder.call(
            builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind), [address, *hints]
        )

    return types.void(array, place), generate


def _add_lanes(_: Any, target: Any, to: Any, factor: Any, source: Any, start: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        sums = _address(context, builder, signature.args, values, _VECTOR)
        terms = _address(context, builder, signature.args[3:], values[3:], _VECTOR)
        factors = _VECTOR(None)
        for lane in range(LANES):
            factors = builder.insert_element(factors, values[2], _WORD(lane))
        product = builder.fmul(factors, builder.load(terms, align=4), flags=["contract"])
        builder.store(builder.fadd(builder.load(sums, align=4), product, flags=["contract"]), sums, align=4)

    return types.void(target, to, types.float32, source, start), generate


prefetch = cast(Callable[[Any, Any], None], intrinsic(_prefetch))
"""(array, place): start to fetch a cell, and go on. Any place is harmless."""
add_lanes = cast(Callable[[Floats, Any, Any, Floats, Any], None], intrinsic(_add_lanes))
"""(target, to, factor, source, start): add `factor` times `LANES` cells of `source` to those of `target`."""


@leaf
def prefetch_span(array: Any, start: int, stop: int) -> None:
    for place in range(start, stop, _LINE // array.itemsize):
        prefetch(array, place)
    prefetch(array, stop - 1)


@leaf
def prefetch_rows(rows: Rows, chosen: Indices) -> None:
    """Short rows that lie far apart are fetched side by side, and not in turn. Any row is harmless."""
    for row in chosen:
        start = rows.indptr[min(max(row, 0), len(rows.indptr) - 1)]
        prefetch(rows.indices, start)
        prefetch(rows.values, start)
