"""How every kernel is compiled. Numba is slow to import, so that waits until a kernel is called.

Python calls *kernels*, and kernels call *helpers*. Numba's cache watches only a kernel's own file,
so its helpers must be in that file.
"""

import logging
import traceback
from collections.abc import Callable
from functools import cache, update_wrapper
from typing import Any

Function = Callable[..., Any]

_new_helpers: dict[Function, dict[str, Any]] = {}
"""Those that numba has yet to hear of, with their options."""


class Kernel:
    """A function that is compiled on first use, and runs without the interpreter lock."""

    def __init__(self, function: Function) -> None:
        update_wrapper(self, function)
        self.py_func = function
        self._compiled: Any = None

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        if self._compiled is None:
            self._compiled = _dispatcher(self.py_func)
        try:
            return self._compiled(*arguments, **named)
        except Exception as error:  # a damaged pickle may raise anything
            if not _is_from_cache(error):
                raise
        try:
            afresh = _dispatcher(self.py_func)  # another thread may be running the old one
            afresh.recompile()  # this empties the cache's index
            self._compiled = afresh
            return afresh(*arguments, **named)
        except OSError:  # the disk is full, or the files are another user's
            self._compiled = _dispatcher(self.py_func, cached=False)
            return self._compiled(*arguments, **named)

    def __reduce__(self) -> str:
        return self.py_func.__qualname__


def kernel(function: Function) -> Kernel:
    return Kernel(function)


def helper(function: Function) -> Function:
    """Let kernels call this function. To Python it stays as it is."""
    _new_helpers[function] = {}
    return function


def inlined(function: Function) -> Function:
    """A helper that is written into its callers, since a real call copies each array's header."""
    _new_helpers[function] = {"forceinline": True}
    return function


def summing_helper(function: Function) -> Function:
    """A helper that may add its terms in any order, which lets a sum use the vector units.

    It is inlined, or else the process that compiles it would call another copy than the one that
    is cached, and round differently from every later process.
    """
    _new_helpers[function] = {"fastmath": {"reassoc", "contract"}, "forceinline": True}
    return function


def _is_from_cache(error: Exception) -> bool:
    """If so, the kernel has not begun, and may be called again."""
    frames = traceback.walk_tb(error.__traceback__)
    return any(frame.f_globals.get("__name__") == "numba.core.caching" for frame, _ in frames)


def _dispatcher(function: Function, cached: bool = True) -> Any:
    from numba import njit
    from numba.extending import register_jitable

    _listen_for_compiling()
    for new, options in list(_new_helpers.items()):
        register_jitable(error_model="numpy", **options)(new)
        _new_helpers.pop(new, None)  # only now, as another thread may be about to compile
    try:
        return njit(cache=cached, nogil=True, error_model="numpy")(function)
    except RuntimeError:  # no folder can be written to
        return njit(nogil=True, error_model="numpy")(function)


@cache
def _listen_for_compiling() -> None:
    """Numba sends this event only for what it did not find in its cache."""
    from numba.core import event

    class Listener(event.Listener):
        def on_start(self, started: Any) -> None:
            if started.data["dispatcher"].py_func.__module__.startswith(__package__):
                _say_compiling()

        def on_end(self, ended: Any) -> None:
            pass

    event.register("numba:compile", Listener())


@cache
def _say_compiling() -> None:
    """Once in a process. It goes to standard error, unless the program has set up logging."""
    logging.getLogger("bnlearn_clr").warning(
        "bnlearn-clr is compiling its loops for this machine, so this first run is slower."
    )
