"""Four double-precision numbers at a time, in loops too short for numba to vectorise.

Arrays are contiguous and indexed as if flat, and nothing checks their bounds.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from bnlearn_clr._kernels.lanes import _emitting, _fma, _vector_at, intrinsic

_QUAD = ir.VectorType(ir.DoubleType(), 4)


def _store(builder: Any, quad: Any, pointer: Any, offset: Any) -> None:
    builder.store(quad, builder.bitcast(builder.gep(pointer, [offset]), _QUAD.as_pointer()), 8)


@intrinsic
def add(typing: Any, sums: Any, at: Any, values: Any, start: Any) -> tuple:
    """`sums[at:at + 4] += values[start:start + 4]`."""

    def emit(builder: Any, sums: Any, at: Any, values: Any, start: Any) -> None:
        both = _vector_at(builder, sums, at, _QUAD), _vector_at(builder, values, start, _QUAD)
        _store(builder, builder.fadd(*both), sums, at)

    return _emitting(types.void, (sums, at, values, start), emit)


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
            row = _vector_at(
                builder, rows, builder.add(first, builder.mul(loop.index, step)), _QUAD
            )
            builder.store(_fma(builder, spread, row, builder.load(total)), total)
        _store(builder, builder.load(total), out, at)

    return _emitting(types.void, (out, at, rows, first, step, factors, start, stride, count), emit)
