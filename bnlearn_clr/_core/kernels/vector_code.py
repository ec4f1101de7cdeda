"""What `lanes.py` and `quads.py` share in order to write LLVM vector code."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic as _intrinsic

_FUSE = ("contract",)

intrinsic: Any = _intrinsic  # callers pass no typing context, which its annotations do not know


def emitting(result: Any, kinds: tuple, emit: Callable[..., Any]) -> tuple:
    """Describe an intrinsic whose `emit` sees arrays as pointers and integers as 64 bits."""
    kinds = tuple(types.int64 if isinstance(kind, types.Integer) else kind for kind in kinds)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        values = [
            context.make_array(kind)(context, builder, value).data
            if isinstance(kind, types.Array)
            else value
            for kind, value in zip(kinds, values, strict=True)
        ]
        found = emit(builder, *values)
        return context.get_dummy_value() if found is None else found

    return result(*kinds), generate


def vector_at(builder: Any, pointer: Any, offset: Any, width: int) -> Any:
    kind = ir.VectorType(pointer.type.pointee, width)
    address = builder.bitcast(builder.gep(pointer, [offset]), kind.as_pointer())
    return builder.load(address, align=2, typ=kind)


def store_at(builder: Any, pointer: Any, offset: Any, vector: Any) -> None:
    address = builder.bitcast(builder.gep(pointer, [offset]), vector.type.as_pointer())
    builder.store(vector, address, align=2)


def fused(builder: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c, in one instruction where the machine has it."""
    return builder.fadd(builder.fmul(a, b, flags=_FUSE), c, flags=_FUSE)
