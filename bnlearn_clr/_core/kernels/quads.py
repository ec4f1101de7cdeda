"""Four double-precision numbers at a time, in loops too short for numba to vectorise.

Arrays are contiguous and indexed as if flat, and nothing checks their bounds.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from bnlearn_clr._core.kernels.vector_code import emitting, fused, intrinsic, store_at, vector_at

_QUAD = ir.VectorType(ir.DoubleType(), 4)


@intrinsic
def add(typing: Any, sums: Any, at: Any, values: Any, start: Any) -> tuple:
    """`sums[at:at + 4] += values[start:start + 4]`."""

    def emit(builder: Any, sums: Any, at: Any, values: Any, start: Any) -> None:
        both = vector_at(builder, sums, at, 4), vector_at(builder, values, start, 4)
        store_at(builder, sums, at, builder.fadd(*both))

    return emitting(types.void, (sums, at, values, start), emit)


@intrinsic
def combine(
    typing: Any,
    out: Any,
    at: Any,
    rows: Any,
    first: Any,
    step: Any,
    factors: Any,
    start: Any,
    stride: Any,
    count: Any,
) -> tuple:
    """`out[at:at + 4]` = the sum over j < count of `factors[start + j * stride]` times the four
    numbers at `rows[first + j * step]`."""

    def emit(builder: Any, *values: Any) -> None:
        out, at, rows, first, step, factors, start, stride, count = values
        total = cgutils.alloca_once_value(builder, _QUAD([0.0] * 4))
        with cgutils.for_range(builder, count) as loop:
            place = builder.add(start, builder.mul(loop.index, stride))
            factor, spread = builder.load(builder.gep(factors, [place])), _QUAD([0.0] * 4)
            for lane in range(4):
                spread = builder.insert_element(spread, factor, ir.IntType(32)(lane))
            row = vector_at(builder, rows, builder.add(first, builder.mul(loop.index, step)), 4)
            builder.store(fused(builder, spread, row, builder.load(total)), total)
        store_at(builder, out, at, builder.load(total))

    return emitting(types.void, (out, at, rows, first, step, factors, start, stride, count), emit)
