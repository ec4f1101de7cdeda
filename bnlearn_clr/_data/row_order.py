"""Lazy tables whose rows may come in another order each time that they are computed.

Rows are paired by position, so a table and its columns must come from one computation.
"""

import re
from collections.abc import Iterator
from itertools import zip_longest
from typing import Any

import numpy as np

from bnlearn_clr._core.messages import InputError, warn
from bnlearn_clr._core.shards import await_workers
from bnlearn_clr._data.frames import computed, is_dask, is_lazy_polars
from bnlearn_clr._data.partitions import is_constant, is_frame, pieces

# Dask has no public mark for these. Groups, and even a seeded draw, depend on how the optimizer
# joins partitions.
_STEP = re.compile(r"\w*Shuffle|HashJoinP2P|BroadcastJoin|GroupByChunk|Sample|Split")
_TASK = re.compile(r"(shuffle-(partition|transfer)|hash-join-transfer|split-\w*shuffle)-\w+")
_POLARS_STEP = re.compile(r"^\s*(\w+ JOIN|AGGREGATE|UNIQUE)(?!\[maintain_order: true)", re.M)
_AFTER = "After a merge, shuffle, sort, set_index, drop_duplicates, groupby or sample"


def in_one_order(X: Any, **columns: Any) -> list[Any]:
    """`X` and the named columns, whose rows stay paired however often they are computed."""
    given, steps = [X, *columns.values()], _reorderings(X)
    for name, column in columns.items():
        if not is_constant(column) and (own := _reorderings(column)) != steps:
            raise InputError(
                f"The rows of X and {name} cannot be paired. {_AFTER}, a lazy table's rows may "
                "come in another order each time. " + _remedy(X if steps - own else column),
                name,
            )
    if not steps:
        return given
    if not is_dask(X):
        return [computed(X), *given[1:]]
    held = iter(_persisted([value for value in given if is_dask(value)]))
    return [next(held) if is_dask(value) else value for value in given]


def warn_of_loose_order(X: Any) -> None:
    """For answers by row, which the caller can pair with `X` only by position."""
    if _reorderings(X):
        warn(
            f"These answers may not line up with the rows of X. {_AFTER}, a lazy table's rows "
            "may come in another order each time. " + _remedy(X)
        )


def _remedy(value: Any) -> str:
    step = "persist" if is_dask(value) else "collect"
    return f"Use table = table.{step}(), and take every column from that one table."


def _reorderings(value: Any) -> set[str]:
    """The names of the steps behind a value that leave the order of its rows open."""
    if is_lazy_polars(value):  # two queries never share a step
        return {str(id(value))} if _POLARS_STEP.search(value.explain(optimized=False)) else set()
    if not is_dask(value):
        return set()
    await_workers()  # to plan a sort, Dask reads the rows
    if not hasattr(value, "expr") or not is_frame(value):
        return _shuffling_tasks(value)
    found = set()
    for step in _steps(value.expr.lower_completely()):
        kind = type(step).__name__
        if _STEP.fullmatch(kind) or (kind == "BlockwiseMerge" and step.right.npartitions > 1):
            found.add(step._name)
        elif kind in ("FromGraph", "FromDelayed"):
            found |= _shuffling_tasks(step)
    return found


def _steps(last: Any) -> Iterator[Any]:
    """Those that a frame's rows went through, but not those behind a count or a look-up table."""
    pending, seen = [last], set()
    while pending:
        if (step := pending.pop())._name not in seen:
            seen.add(step._name)
            yield step
            if type(step).__name__ != "FromDelayed":
                pending += [own for own in step.dependencies() if not _is_broadcast(own, step)]


def _is_broadcast(earlier: Any, step: Any) -> bool:
    is_blockwise = any(kind.__name__ == "Blockwise" for kind in type(step).__mro__)
    return not earlier.ndim or (is_blockwise and earlier.npartitions == 1 < step.npartitions)


def _shuffling_tasks(value: Any) -> set[str]:
    """An array, or a frame of delayed parts, shows its past only in the names of its tasks."""
    names = {key[0] if isinstance(key, tuple) else key for key in value.__dask_graph__()}
    return {name for name in map(str, names) if _TASK.fullmatch(name)}


def _unoptimized(frame: Any) -> list[Any]:
    """Its partitions. In older versions, `to_delayed` optimizes even when it is told not to."""
    from dask.delayed import Delayed

    plan = frame.expr.lower_completely()
    graph = dict(plan.__dask_graph__())
    return [Delayed(key, graph) for key in plan.__dask_keys__()]


def _persisted(collections: list[Any]) -> list[Any]:
    """Computed at once, and not optimized, which would give each a shuffle of its own.

    Matching partitions are held as one, so that a worker that dies takes them all or none.
    """
    import dask
    import dask.array as da
    import dask.dataframe as dd

    parts = [_unoptimized(value) if is_frame(value) else pieces(value) for value in collections]
    rows = [dask.delayed(tuple)(list(row)) for row in zip_longest(*parts)]
    rows, held = list(dask.persist(*rows, optimize_graph=False)), []
    for k, value in enumerate(collections):
        own = [row[k] for row in rows[: len(parts[k])]]
        if is_frame(value):
            with dask.config.set({"dataframe.convert-string": False}):
                held.append(dd.from_delayed(own, value._meta, verify_meta=False))
        else:
            shape = (np.nan, *value.shape[1:])
            held.append(da.concatenate([da.from_delayed(p, shape, value.dtype) for p in own]))
    return held
