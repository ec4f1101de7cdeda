"""How every kernel is compiled."""

from collections.abc import Callable
from typing import Any

import numba

_njit: Any = numba.njit


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile on first use, without the interpreter lock, and cache where a folder allows it.

    The cache watches only the function's own file, so kernels that call each other share a file.
    """
    try:
        return _njit(cache=True, nogil=True, error_model="numpy")(function)
    except RuntimeError:  # no folder can be written to
        return _njit(nogil=True, error_model="numpy")(function)


def helper(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that only kernels call. It may not allocate arrays."""
    return _njit(error_model="numpy", no_cpython_wrapper=True, _nrt=False)(function)


def summing_helper(function: Callable[..., Any]) -> Callable[..., Any]:
    """A helper that may add its terms in any order, which lets a sum use the vector units."""
    options = {"no_cpython_wrapper": True, "_nrt": False, "fastmath": {"reassoc", "contract"}}
    return _njit(error_model="numpy", **options)(function)
