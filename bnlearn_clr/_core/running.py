"""What a long fit runs on: threads, a time budget, a progress bar and random numbers."""

import sys
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import cache
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np

Item = TypeVar("Item")
Result = TypeVar("Result")

# Work is counted in visits to a row. A kernel cannot be interrupted, so each call is kept short.
_LEAST_WORK = 100_000
_PART_WORK = 1_000_000
_MOST_WORK = 200_000_000
_BAR_DELAY = 2.0  # seconds; a short fit shows nothing


class OutOfTime(Exception):
    """The budget is spent. Whoever holds the best result so far catches this."""


class Runner:
    def __init__(self, n_threads: int, seconds: float | None, rng: np.random.Generator) -> None:
        self.n_threads, self.seconds, self.rng = n_threads, seconds, rng
        self.ran_out = False
        self._deadline = None if seconds is None else time.monotonic() + seconds
        self.pool: ThreadPoolExecutor | None = None
        self.bar: Any = None
        self._sharing = False

    def expired(self) -> bool:
        self.ran_out = self._deadline is not None and time.monotonic() > self._deadline
        return self.ran_out

    def check(self) -> None:
        if self.expired():
            raise OutOfTime

    def tick(self, stage: str | None = None) -> None:
        if self.bar is not None:
            if stage is not None:
                self.bar.set_description_str(stage, refresh=False)
            self.bar.update()

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """A call from inside another stays on its thread, since waiting for the pool could hang."""
        items = list(items)
        if self.pool is None or self._sharing or len(items) < 2:
            return [function(item) for item in items]
        pending, results = deque(enumerate(items)), {}

        def drain(take: Callable[[], tuple[int, Item]]) -> None:
            while True:
                try:
                    place, item = take()
                except IndexError:
                    return
                results[place] = function(item)

        # The caller works too, from the other end, so each thread tends to keep its own rows.
        # With the pool's own `map`, a search of 100,000 rows on two threads took 11% longer.
        self._sharing = True
        futures = [self.pool.submit(drain, pending.pop) for _ in range(self.n_threads - 1)]
        try:
            drain(pending.popleft)
            for future in futures:
                future.result()
        finally:
            pending.clear()
            self._sharing = False
        return [results[place] for place in range(len(items))]

    def share(
        self, function: Callable[[slice], Result], n_items: int, work_each: int
    ) -> list[Result]:
        """Call the function on slices of the items. No result may depend on how they are cut."""
        work = n_items * work_each
        if self.n_threads == 1 and n_items and work < _MOST_WORK:
            return [function(slice(0, n_items))]
        n_parts = 1 + work // _MOST_WORK
        if self.n_threads > 1 and work >= _LEAST_WORK * self.n_threads:
            # Several parts for each thread, so that a slow one does not hold the others up.
            n_parts = max(
                n_parts, self.n_threads * min(1 + work // _PART_WORK // self.n_threads, 12)
            )
        n_parts = min(n_parts, n_items)
        cuts = [n_items * part // n_parts for part in range(n_parts + 1)] if n_items else []
        return self.map(function, [slice(*ends) for ends in pairwise(cuts)])


_current: ContextVar[Runner | None] = ContextVar("runner", default=None)


def current_runner() -> Runner | None:
    """That of the fit which this thread began. Its pool's own threads have none."""
    return _current.get()


@contextmanager
def running(
    n_threads: int = 1,
    seconds: float | None = None,
    progress: bool = False,
    rng: np.random.Generator | None = None,
) -> Iterator[Runner]:
    """The pool lives only inside one fit, so a forked process never inherits dead threads."""
    runner = Runner(n_threads, seconds, rng or np.random.default_rng(0))
    with ExitStack() as stack:
        stack.enter_context(single_threaded_blas())
        stack.callback(_current.reset, _current.set(runner))
        if n_threads > 1:
            runner.pool = ThreadPoolExecutor(n_threads - 1)
            stack.callback(runner.pool.shutdown, wait=False, cancel_futures=True)
        if progress and sys.stderr is not None and sys.stderr.isatty():
            from tqdm import tqdm

            runner.bar = stack.enter_context(tqdm(unit=" steps", delay=_BAR_DELAY, leave=False))
        yield runner


_blas_users: list[object] = []
_blas_limits = ExitStack()


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """BLAS threads slow small products down, and would make rounding depend on the machine's load.

    The setting is global, so the last of several concurrent fits restores it.
    """
    _blas_users.append(None)
    try:
        if len(_blas_users) == 1:
            _blas_limits.enter_context(_blas().limit(limits=1, user_api="blas"))
        yield
    finally:
        _blas_users.pop()
        if not _blas_users:
            _blas_limits.close()


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
