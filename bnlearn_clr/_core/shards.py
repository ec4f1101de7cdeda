"""Parts of something large, which stay where they are: in this process, or on Dask's workers.

A shard never changes, and a function of shards has no side effects. That is how Dask can compute
again what a lost worker held.
"""

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any, Generic, TypeVar

from bnlearn_clr._core.messages import FitWarning, warn
from bnlearn_clr._core.running import current_runner, single_threaded_blas

Part = TypeVar("Part", covariant=True)
Result = TypeVar("Result")

_SUMMED_AT_ONCE = 8


class Shards(ABC, Generic[Part]):
    """Each method calls `function(part, *arguments)` on every part.

    An argument that is itself `Shards`, mapped from these, gives each call its own part. Any other
    is sent to every worker, so it should be small.
    """

    def __init__(self, parts: Sequence[Any]) -> None:
        self.parts = list(parts)

    def __len__(self) -> int:
        return len(self.parts)

    def map(self, function: Callable[..., Result], *arguments: Any) -> "Shards[Result]":
        """Keep the results beside their parts."""
        return self._keep(self._calls(function, arguments))

    def lazily(self, function: Callable[..., Result], *arguments: Any) -> "Shards[Result]":
        """As `map`, but Dask keeps nothing, and calls it anew whenever the results are read."""
        kind: type[Shards[Any]] = type(self)
        return kind(self._calls(function, arguments))

    def gather(self, function: Callable[..., Result], *arguments: Any) -> list[Result]:
        return self._fetch(self._calls(function, arguments))

    def sum(self, function: Callable[..., Result], *arguments: Any) -> Result:
        """Add the results, which are numbers, arrays or tuples of them."""
        return self.reduce(_added, function, *arguments, fan_in=_SUMMED_AT_ONCE)

    def reduce(
        self,
        combine: Callable[[Result, Result], Result],
        function: Callable[..., Result],
        *arguments: Any,
        fan_in: int = 2,
    ) -> Result:
        """Combine the results in a fixed tree, so that rounding is the same wherever they lie.

        A wider tree has fewer tasks, but more results wait in memory.
        """
        results = self._calls(function, arguments)
        while len(results) > 1:
            groups = [results[i : i + fan_in] for i in range(0, len(results), fan_in)]
            results = self._apply(partial(_combined, combine), groups)
        return self._fetch(results)[0]

    def regroup(
        self, n_parts: int, join: Callable[..., Result], split: Callable[..., Any], *arguments: Any
    ) -> "Shards[Result]":
        """`split` cuts a part into `n_parts` pieces, and `join(*pieces)` makes each new part."""
        cut = self._calls(split, arguments)
        pieces = [[split_part[number] for split_part in cut] for number in range(n_parts)]
        return self._keep(self._apply(join, pieces))

    def _calls(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> list[Any]:
        sharded = {
            i: argument.parts
            for i, argument in enumerate(arguments)
            if isinstance(argument, Shards)
        }
        shared = tuple(None if i in sharded else argument for i, argument in enumerate(arguments))
        by_part = list(zip(self.parts, *sharded.values(), strict=True))
        return self._apply(_Bound(function, shared, tuple(sharded)), by_part)

    @abstractmethod
    def _apply(self, function: Callable[..., Any], calls: Sequence[Sequence[Any]]) -> list[Any]:
        """Call the function on each list of parts, now or later."""

    @abstractmethod
    def _keep(self, results: list[Any]) -> "Shards[Any]": ...

    @abstractmethod
    def _fetch(self, results: list[Any]) -> list[Any]: ...


class LocalShards(Shards[Part]):
    """The threads of the running fit share these out."""

    def _calls(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> list[Any]:
        if len(self.parts) != 1:
            return super()._calls(function, arguments)
        # A search on few rows comes here hundreds of times.
        given = [each.parts[0] if type(each) is LocalShards else each for each in arguments]
        return [function(self.parts[0], *given)]

    def _apply(self, function: Callable[..., Any], calls: Sequence[Sequence[Any]]) -> list[Any]:
        if len(calls) == 1 or (runner := current_runner()) is None:
            return [function(*parts) for parts in calls]
        return runner.map(lambda parts: function(*parts), calls)

    def _keep(self, results: list[Any]) -> "Shards[Any]":
        return LocalShards(results)

    def _fetch(self, results: list[Any]) -> list[Any]:
        return results


class DaskShards(Shards[Part]):
    """The parts are `dask.delayed` objects, and run on whichever scheduler is active."""

    def _apply(self, function: Callable[..., Any], calls: Sequence[Sequence[Any]]) -> list[Any]:
        from dask import delayed

        # As a task of its own, the function and its arguments go once to each worker.
        shared = delayed([function], pure=False, traverse=False)
        call = delayed(_on_worker, pure=False)
        return [call(shared, *parts) for parts in calls]

    def _keep(self, results: list[Any]) -> "Shards[Any]":
        import dask

        return DaskShards(dask.persist(*results, optimize_graph=False))

    def _fetch(self, results: list[Any]) -> list[Any]:
        import dask

        if runner := current_runner():
            runner.tick()
        await_workers()
        return list(dask.compute(*results, optimize_graph=False))


def n_workers() -> int:
    """Those of Dask's active client. Its threads, which share one memory, count as one."""
    return 1 if (client := _client()) is None else max(len(client.nthreads()), 1)


def await_workers() -> None:
    """Say so if the active cluster has none. Dask itself would wait in silence."""
    if (client := _client()) is not None and not client.nthreads():
        warn(
            f"The Dask scheduler at {client.scheduler.address} has no workers, so this call is "
            "waiting for one. Start one with `dask worker` and that address, or press Ctrl-C.",
            FitWarning,
        )
        client.submit(int, pure=False).result()  # an adaptive cluster starts one only for a task


def _client() -> Any:
    from dask.base import get_scheduler

    client = getattr(get_scheduler(), "__self__", None)
    return client if hasattr(client, "nthreads") else None


def sum_over_slices(function: Callable[[slice], Any], length: int, step: int) -> Any:
    """For large results: two threads share the slices, and each holds only a running sum."""
    slices = [slice(start, start + step) for start in range(0, length, step)]
    halves: Shards[list[slice]] = LocalShards(
        [half for half in (slices[::2], slices[1::2]) if half]
    )
    return halves.sum(lambda half: reduce(_added, map(function, half)))


@dataclass(frozen=True)
class _Bound:
    """A function with its arguments, but for those at the `places` that each call fills."""

    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    places: tuple[int, ...]

    def __call__(self, part: Any, *others: Any) -> Any:
        arguments = list(self.arguments)
        for place, argument in zip(self.places, others, strict=True):
            arguments[place] = argument
        return self.function(part, *arguments)


def _on_worker(shared: list[Callable[..., Any]], *parts: Any) -> Any:
    with single_threaded_blas():
        return shared[0](*parts)


def _combined(combine: Callable[[Any, Any], Any], *results: Any) -> Any:
    return reduce(combine, results)


def _added(first: Any, second: Any) -> Any:
    return tuple(map(operator.add, first, second)) if isinstance(first, tuple) else first + second
