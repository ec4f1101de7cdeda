"""Checks of single arguments. Each error names the argument."""

import math
from collections.abc import Collection, Iterable, Mapping, Set
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

import numpy as np

from bnlearn_clr._core.messages import unknown
from bnlearn_clr._data import cells, times

_AMOUNTS = (np.floating, Decimal, *times.DURATIONS)


def choice(value: Any, where: str, options: Collection[str]) -> str:
    if not isinstance(value, str) or value not in options:
        raise unknown(where, value, options)
    return value


def whole(value: Any, where: str, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or value < least:
        raise ValueError(f"{where} must be a whole number of at least {least}, not {value!r}.")
    return int(value)


def whole_or_none(value: Any, where: str, least: int) -> int | None:
    return None if value is None else whole(value, where, least)


def number(value: Any, where: str, *, zero: bool = False) -> float:
    is_real = isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)
    if not is_real or value < 0 or (value == 0 and not zero):
        kind = "a number of at least 0" if zero else "a positive number"
        raise ValueError(f"{where} must be {kind}, not {value!r}.")
    return float(value)


def proportion(value: Any, where: str) -> float:
    if not (isinstance(value, Real) and 0 < float(value) < 1):
        raise ValueError(f"{where} must be a number between 0 and 1, such as 0.9, not {value!r}.")
    return float(value)


def flag(value: Any, where: str) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{where} must be True or False, not {value!r}.")
    return bool(value)


def strength(prior: Any) -> float | None:
    if prior is None or (isinstance(prior, str) and prior == "auto"):
        return None if prior is None else 1.0
    return number(prior, "prior, unless it is 'auto' or None,")


def several(values: Any) -> list[Any]:
    """A list as it is, and a single value as a list of one."""
    if isinstance(values, Iterable) and not isinstance(values, str | bytes | Mapping):
        return list(values)
    return [] if values is None else [values]


def ordered_values(values: Any, where: str) -> tuple[Any, ...]:
    if not isinstance(values, Iterable) or isinstance(values, str | Mapping | Set):
        raise TypeError(f"{where} must be a list, from lowest to highest, not {values!r}.")
    values = list(values)
    if not values or any(value is None or value != value for value in values):
        raise ValueError(f"{where} must list at least one value, and no blank.")
    states = tuple(cells.as_state(cells.plain(value, where)) for value in values)
    if len(set(states)) < len(states):
        twice = next(state for state in states if states.count(state) > 1)
        raise ValueError(f"{where} lists {twice!r} twice.")
    return states


def cuts(values: Any, where: str) -> tuple[float, ...]:
    edges: list[Any] = list(values) if isinstance(values, Iterable) else [None]
    edges = [cells.plain(edge, where) if isinstance(edge, _AMOUNTS) else edge for edge in edges]
    sound = all(isinstance(edge, Real) and math.isfinite(edge) for edge in edges)
    if not sound or (np.diff(edges) <= 0).any():
        raise ValueError(f"{where} must be a list of finite cuts in rising order, not {values!r}.")
    return tuple(map(float, edges))


def generator(random_state: Any) -> np.random.Generator:
    """None is seed 0: the same data always give the same model."""
    if isinstance(random_state, np.random.RandomState):
        return np.random.default_rng(random_state.randint(2**31))
    if isinstance(random_state, np.random.Generator):
        return random_state
    return np.random.default_rng(whole_or_none(random_state, "random_state", 0) or 0)


def n_threads(n_jobs: Any) -> int:
    if n_jobs is None:
        return 1
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs must be None or a whole number other than 0, not {n_jobs!r}.")
    from joblib import cpu_count

    return int(n_jobs) if int(n_jobs) > 0 else max(1, cpu_count() + 1 + int(n_jobs))
