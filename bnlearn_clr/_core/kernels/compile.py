"""How every kernel is compiled. Numba is slow to import, so that waits until a kernel is called."""

from collections.abc import Callable
from functools import update_wrapper
from typing import Any

_INTERPRETED_STEPS = 50_000  # at about a microsecond each, a tenth of what loading numba takes
_HELPER = {"no_cpython_wrapper": True, "_nrt": False}


class Kernel:
    """A function that is compiled on first use, from Python or from another kernel."""

    def __init__(self, function: Callable[..., Any], **options: Any) -> None:
        update_wrapper(self, function)
        self.py_func, self._options = function, {"error_model": "numpy", **options}
        self._steps_left = _INTERPRETED_STEPS
        self._compiled: Any = None

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        return self.compiled(*arguments, **named)

    def __reduce__(self) -> str:
        return self.py_func.__qualname__

    def for_steps(self, n_steps: int) -> Callable[..., Any]:
        """The function as it is written, until the work so far is enough to repay compiling it.

        It must call no other kernel, and give the same answer either way.
        """
        self._steps_left -= n_steps
        return self.py_func if self._steps_left >= 0 else self.compiled

    @property
    def compiled(self) -> Any:
        # Before Python 3.12 a cached_property takes a lock, which could deadlock with numba's own.
        if self._compiled is None:
            import numba

            njit: Any = numba.njit
            try:
                self._compiled = njit(**self._options)(self.py_func)
            except RuntimeError:  # no folder can be written to
                self._compiled = njit(**self._options | {"cache": False})(self.py_func)
        return self._compiled

    @property
    def _numba_type_(self) -> Any:
        """What numba asks of a name that a kernel uses."""
        return self.compiled._numba_type_


def kernel(function: Callable[..., Any]) -> Kernel:
    """Compile without the interpreter lock, and cache where a folder allows it.

    The cache watches only the function's own file, so kernels that call each other share a file.
    """
    return Kernel(function, cache=True, nogil=True)


def helper(function: Callable[..., Any]) -> Kernel:
    """Compile a function that only kernels call. It may not allocate arrays."""
    return Kernel(function, **_HELPER)


def inlined(function: Callable[..., Any]) -> Kernel:
    """A helper that is written into its callers, since a real call copies each array's header."""
    return Kernel(function, forceinline=True, **_HELPER)


def summing_helper(function: Callable[..., Any]) -> Kernel:
    """A helper that may add its terms in any order, which lets a sum use the vector units."""
    return Kernel(function, fastmath={"reassoc", "contract"}, **_HELPER)
