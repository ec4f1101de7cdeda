"""Eight numbers at a time, for loops that numba would leave scalar.

The operations are LLVM vector code, which LLVM fits to the machine's vector units.
Arrays are contiguous, offsets count their numbers, and nothing checks their bounds.
"""

from collections.abc import Iterable
from functools import partial, reduce
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import models, register_model

from bnlearn_clr._core.kernels.vector_code import emitting, fused, intrinsic, store_at, vector_at

WIDTH = 8
_INT = ir.IntType(32)
_FLOATS, _INTS = ir.VectorType(ir.FloatType(), WIDTH), ir.VectorType(_INT, WIDTH)


class _Lanes(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(name=f"bnlearn_clr.Lanes({dtype})")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        number = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(number, WIDTH))


def _all(value: float, kind: Any = _FLOATS) -> Any:
    return kind([value] * WIDTH)


@intrinsic
def filled(typing: Any, number: Any) -> tuple:
    def emit(builder: Any, value: Any) -> Any:
        first = builder.insert_element(ir.VectorType(value.type, WIDTH)(None), value, _INT(0))
        return builder.shuffle_vector(first, first, _all(0, _INTS))

    return emitting(_Lanes(number), (number,), emit)


@intrinsic
def load(typing: Any, array: Any, offset: Any) -> tuple:
    return emitting(_Lanes(array.dtype), (array, offset), partial(vector_at, width=WIDTH))


@intrinsic
def store(typing: Any, array: Any, offset: Any, lanes: Any) -> tuple:
    """They are rounded towards zero, if the array holds 16-bit whole numbers."""

    def emit(builder: Any, pointer: Any, offset: Any, vector: Any) -> None:
        if array.dtype == types.int16:
            kind = ir.VectorType(pointer.type.pointee, WIDTH)
            vector = builder.trunc(builder.fptosi(vector, _INTS), kind)
        store_at(builder, pointer, offset, vector)

    return emitting(types.none, (array, offset, lanes), emit)


@intrinsic
def fetch_ahead(typing: Any, array: Any, offset: Any) -> tuple:
    """Ask for the cache line 4 KiB further on, as the processor's own guesses stop at each page.

    It may lie outside the array.
    """

    def emit(builder: Any, pointer: Any, offset: Any) -> None:
        address = builder.bitcast(builder.gep(pointer, [offset]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [address.type, _INT, _INT, _INT])
        prefetch = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(prefetch, [builder.gep(address, [_INT(4096)]), _INT(0), _INT(2), _INT(1)])

    return emitting(types.none, (array, offset), emit)


@intrinsic
def multiply_add(typing: Any, a: Any, b: Any, c: Any) -> tuple:
    return emitting(a, (a, b, c), fused)


@intrinsic
def add(typing: Any, a: Any, b: Any) -> tuple:
    return emitting(a, (a, b), lambda builder, a, b: builder.fadd(a, b))


@intrinsic
def multiply(typing: Any, a: Any, b: Any) -> tuple:
    return emitting(a, (a, b), lambda builder, a, b: builder.fmul(a, b))


@intrinsic
def maximum(typing: Any, a: Any, b: Any) -> tuple:
    return emitting(
        a, (a, b), lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b)
    )


@intrinsic
def total(typing: Any, lanes: Any) -> tuple:
    def emit(builder: Any, vector: Any) -> Any:
        for half in (4, 2, 1):
            swap = _INTS([place ^ half for place in range(WIDTH)])
            vector = builder.fadd(vector, builder.shuffle_vector(vector, vector, swap))
        return builder.extract_element(vector, _INT(0))

    return emitting(lanes.dtype, (lanes,), emit)


@intrinsic
def add_item(typing: Any, table: Any, at: Any, values: Any, index: Any) -> tuple:
    """`table[at] += values[index]`, for floats, or for rows of four whole numbers."""
    width = 4 if values.ndim == 2 else 1

    def emit(builder: Any, table: Any, at: Any, values: Any, index: Any) -> None:
        at, index = (builder.mul(own, own.type(width)) for own in (at, index))
        terms = vector_at(builder, table, at, width), vector_at(builder, values, index, width)
        store_at(builder, table, at, builder.add(*terms) if width > 1 else builder.fadd(*terms))

    return emitting(types.none, (table, at, values, index), emit)


def _dots(span: int) -> Any:
    @intrinsic
    def dots(typing: Any, rows: Any, width: Any, table: Any, cells: Any, first: Any) -> tuple:
        """The dot products of `rows[i]` and `table[cells[i]:]`, for eight i from `first` on.

        Both hold 16-bit whole numbers, `width` to a row, which is a multiple of `span`.
        """

        def emit(builder: Any, rows: Any, width: Any, table: Any, cells: Any, first: Any) -> Any:
            rows = builder.gep(rows, [builder.mul(first, width)])
            cells, number = builder.gep(cells, [first]), width.type
            zeros = ir.VectorType(_INT, span // 2)(None)
            sums = [cgutils.alloca_once_value(builder, zeros) for _ in range(WIDTH)]
            with cgutils.for_range_slice(builder, number(0), width, number(span)) as (k, _):
                left, right = builder.gep(rows, [k]), builder.gep(table, [k])
                for lane, own in enumerate(sums):
                    cell = builder.load(builder.gep(cells, [_INT(lane)]))
                    shares = vector_at(builder, left, builder.mul(width, number(lane)), span)
                    pairs = _pair_sums(builder, shares, vector_at(builder, right, cell, span))
                    builder.store(builder.add(pairs, builder.load(own)), own)
            return builder.sitofp(_sum_each(builder, [builder.load(own) for own in sums]), _FLOATS)

        return emitting(_Lanes(types.float32), (rows, width, table, cells, first), emit)

    return dots


dots_by_16, dots_by_32 = _dots(16), _dots(32)


def _picked(builder: Any, a: Any, b: Any, places: Iterable[int]) -> Any:
    """These lanes of two vectors laid end to end."""
    places = list(places)
    return builder.shuffle_vector(a, b, ir.VectorType(_INT, len(places))(places))


def _pair_sums(builder: Any, a: Any, b: Any) -> Any:
    """The products, added two by two. On x86 this is a single instruction."""
    count = a.type.count
    both = builder.mul(*(builder.sext(own, ir.VectorType(_INT, count)) for own in (a, b)))
    return builder.add(*(_picked(builder, both, both, range(first, count, 2)) for first in (0, 1)))


def _sum_each(builder: Any, vectors: list) -> Any:
    """Lane i of the result is the sum of vector i. Each round folds two vectors into one."""
    count = vectors[0].type.count
    for half in (4, 2, 1):
        kept = [p + count if p & half else p for p in range(count)]
        moved = [(p ^ half) + count if p & half else p ^ half for p in range(count)]
        vectors = [
            builder.add(_picked(builder, a, b, kept), _picked(builder, a, b, moved))
            for a, b in zip(vectors[:half], vectors[half:], strict=True)
        ]
    (sums,) = vectors
    parts = (_picked(builder, sums, sums, range(i, i + WIDTH)) for i in range(0, count, WIDTH))
    return reduce(builder.add, parts)


@intrinsic
def log(typing: Any, lanes: Any) -> tuple:
    """The logarithm of positive, normal, single-precision numbers, within 2e-7 plus rounding."""

    def emit(builder: Any, vector: Any) -> Any:
        # Split x into 2^e (1 + f), with 1 + f between the square roots of 1/2 and 2.
        bits = builder.bitcast(vector, _INTS)
        exponent = builder.ashr(builder.sub(bits, _all(0x3F3504F3, _INTS)), _all(23, _INTS))
        mantissa = builder.sub(bits, builder.shl(exponent, _all(23, _INTS)))
        f = builder.fsub(builder.bitcast(mantissa, _FLOATS), _all(1.0))
        series = np.polynomial.Chebyshev.interpolate(
            lambda x: np.log1p(x) / x, 7, domain=[0.5**0.5 - 1, 2**0.5 - 1]
        ).convert(kind=np.polynomial.Polynomial)
        *lower, value = (_all(float(np.float32(c))) for c in series.coef)
        for coefficient in reversed(lower):
            value = fused(builder, value, f, coefficient)
        whole = builder.fmul(builder.sitofp(exponent, _FLOATS), _all(float(np.float32(np.log(2)))))
        return fused(builder, value, f, whole)

    return emitting(lanes, (lanes,), emit)
