"""Sixteen single-precision numbers at a time, for loops that numba would leave scalar.

The operations are LLVM vector code, which LLVM fits to the machine's vector units.
Arrays are flat and contiguous, and nothing checks their bounds.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic as _intrinsic
from numba.extending import models, register_model

WIDTH = 16
_INT = ir.IntType(32)
_FLOATS, _INTS = ir.VectorType(ir.FloatType(), WIDTH), ir.VectorType(_INT, WIDTH)
_FUSE = ("contract",)

intrinsic: Any = _intrinsic  # callers pass no typing context, which its annotations do not know


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="bnlearn_clr.Lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _FLOATS)


_LANES = _LanesType()


def _emitting(result: Any, kinds: tuple, emit: Callable[..., Any]) -> tuple:
    """Describe an intrinsic whose `emit` sees arrays as pointers and integers as 64 bits."""
    kinds = tuple(types.int64 if isinstance(kind, types.Integer) else kind for kind in kinds)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        values = [
            context.make_array(kind)(context, builder, value).data
            if isinstance(kind, types.Array)
            else value
            for kind, value in zip(kinds, values, strict=True)
        ]
        return emit(builder, *values)

    return result(*kinds), generate


def _vector_at(builder: Any, pointer: Any, offset: Any, kind: Any = _FLOATS) -> Any:
    address = builder.bitcast(builder.gep(pointer, [offset]), kind.as_pointer())
    return builder.load(address, align=4, typ=kind)


def _fma(builder: Any, a: Any, b: Any, c: Any) -> Any:
    return builder.fadd(builder.fmul(a, b, flags=_FUSE), c, flags=_FUSE)


def _all(value: float, kind: Any = _FLOATS) -> Any:
    return kind([value] * WIDTH)


@intrinsic
def zeros(typing: Any) -> tuple:
    return _emitting(_LANES, (), lambda builder: _all(0.0))


@intrinsic
def ones(typing: Any) -> tuple:
    return _emitting(_LANES, (), lambda builder: _all(1.0))


@intrinsic
def load(typing: Any, array: Any, offset: Any) -> tuple:
    return _emitting(_LANES, (array, offset), _vector_at)


@intrinsic
def multiply_add(typing: Any, a: Any, b: Any, c: Any) -> tuple:
    return _emitting(_LANES, (a, b, c), _fma)


@intrinsic
def multiply(typing: Any, a: Any, b: Any) -> tuple:
    return _emitting(_LANES, (a, b), lambda builder, a, b: builder.fmul(a, b))


@intrinsic
def total(typing: Any, lanes: Any) -> tuple:
    def emit(builder: Any, vector: Any) -> Any:
        for half in (8, 4, 2, 1):
            swap = _INTS([place ^ half for place in range(WIDTH)])
            vector = builder.fadd(vector, builder.shuffle_vector(vector, vector, swap))
        return builder.extract_element(vector, _INT(0))

    return _emitting(types.float32, (lanes,), emit)


def _gather(builder: Any, table: Any, start: Any, cells: Any, row: Any) -> Any:
    table, cells, vector = builder.gep(table, [start]), builder.gep(cells, [row]), _all(0.0)
    for place in map(_INT, range(WIDTH)):
        value = builder.load(builder.gep(table, [builder.load(builder.gep(cells, [place]))]))
        vector = builder.insert_element(vector, value, place)
    return vector


@intrinsic
def gather(typing: Any, table: Any, start: Any, cells: Any, row: Any) -> tuple:
    """`table[start + cells[row + lane]]`."""
    return _emitting(_LANES, (table, start, cells, row), _gather)


def _permute(builder: Any, table: Any, start: Any, cells: Any, row: Any) -> Any:
    floats, ints = ir.VectorType(ir.FloatType(), 8), ir.VectorType(_INT, 8)
    signature = ir.FunctionType(floats, [floats, ints])
    permute = cgutils.get_or_insert_function(builder.module, signature, "llvm.x86.avx2.permps")
    table, cells, halves = builder.gep(table, [start]), builder.gep(cells, [row]), []
    low, high = (_vector_at(builder, table, _INT(first), floats) for first in (0, 8))
    for first in (0, 8):
        index = _vector_at(builder, cells, _INT(first), ints)
        options = (builder.call(permute, [part, index]) for part in (high, low))
        halves.append(builder.select(builder.icmp_signed(">", index, ints([7] * 8)), *options))
    return builder.shuffle_vector(*halves, _INTS(list(range(WIDTH))))


@intrinsic
def pick(typing: Any, table: Any, start: Any, cells: Any, row: Any) -> tuple:
    """`gather` for cells below 16. With AVX2 it permutes registers, and loads no single number."""
    features = cpu_target.target_context.codegen().magic_tuple()[2].split(",")
    return _emitting(
        _LANES, (table, start, cells, row), _permute if "+avx2" in features else _gather
    )


@intrinsic
def dots(
    typing: Any, slabs: Any, first: Any, depth: Any, table: Any, start: Any, cells: Any, row: Any
) -> tuple:
    """Sixteen rows' dot products with `table[start + cells[row + lane]:]`, each `depth` vectors.

    `slabs[first:]` holds the rows as (depth, lane, 16).
    """

    def emit(
        builder: Any,
        slabs: Any,
        first: Any,
        depth: Any,
        table: Any,
        start: Any,
        cells: Any,
        row: Any,
    ) -> Any:
        slabs, table = builder.gep(slabs, [first]), builder.gep(table, [start])
        cells = builder.gep(cells, [row])
        sums = [cgutils.alloca_once_value(builder, _all(0.0)) for _ in range(WIDTH)]
        with cgutils.for_range(builder, depth) as loop:
            slab = builder.gep(slabs, [builder.mul(loop.index, depth.type(WIDTH * WIDTH))])
            part = builder.gep(table, [builder.mul(loop.index, depth.type(WIDTH))])
            for lane, own in enumerate(sums):
                factors = _vector_at(builder, part, builder.load(builder.gep(cells, [_INT(lane)])))
                shares = _vector_at(builder, slab, _INT(lane * WIDTH))
                builder.store(_fma(builder, shares, factors, builder.load(own)), own)
        return _sum_each(builder, [builder.load(own) for own in sums])

    return _emitting(_LANES, (slabs, first, depth, table, start, cells, row), emit)


def _sum_each(builder: Any, vectors: list) -> Any:
    """Lane i of the result is the sum of vector i. Each round folds two vectors into one."""
    for half in (8, 4, 2, 1):
        kept = _INTS([p + WIDTH if p & half else p for p in range(WIDTH)])
        moved = _INTS([(p ^ half) + WIDTH if p & half else p ^ half for p in range(WIDTH)])
        vectors = [
            builder.fadd(builder.shuffle_vector(a, b, kept), builder.shuffle_vector(a, b, moved))
            for a, b in zip(vectors[:half], vectors[half:], strict=True)
        ]
    return vectors[0]


@intrinsic
def log(typing: Any, lanes: Any) -> tuple:
    """The logarithm of positive, normal numbers, to within 2e-7 plus the result's rounding."""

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
            value = _fma(builder, value, f, coefficient)
        whole = builder.fmul(builder.sitofp(exponent, _FLOATS), _all(float(np.float32(np.log(2)))))
        return _fma(builder, value, f, whole)

    return _emitting(_LANES, (lanes,), emit)
