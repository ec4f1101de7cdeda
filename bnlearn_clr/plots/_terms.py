"""A classifier's effects, as arrays to draw."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from bnlearn_clr._data.variable import Variable
from bnlearn_clr.plots._style import literal

_LEVEL = 0.9
INTERVAL = f"{_LEVEL:.0%} interval"
_CALENDAR = (
    "monday tuesday wednesday thursday friday saturday sunday",
    "january february march april may june july august september october november december",
)


@dataclass(frozen=True)
class TermCurves:
    """`rows` has an axis for each column. `values` has two more before them: one for the effect and
    the lower and upper ends of its interval, and one for the `curves`, which are named classes.

    `meaning` says what the log-odds are of, with `{}` in place of the curve. `n_curves` also
    counts those that were left out.
    """

    name: str
    variables: tuple[Variable, ...]
    rows: np.ndarray
    values: np.ndarray
    curves: tuple[str, ...]
    meaning: str
    n_curves: int

    @property
    def unit(self) -> str:
        meaning = self.meaning.format(self.curves[0] if len(self.curves) == 1 else "each class")
        return f"effect on {meaning}"

    @property
    def has_intervals(self) -> bool:
        return not np.isnan(self.values).any()

    @property
    def sizes(self) -> np.ndarray:
        """How far each curve moves the rows."""
        return (np.abs(self.values[0]) * self.rows).reshape(len(self.curves), -1).sum(axis=1)

    def strongest_curves(self, n: int, sizes: np.ndarray | None = None) -> Self:
        sizes = self.sizes if sizes is None else sizes
        kept = np.sort(np.argsort(-sizes, kind="stable")[:n])
        return replace(
            self, values=self.values[:, kept], curves=tuple(self.curves[k] for k in kept)
        )

    def transposed(self, axes: list[int]) -> Self:
        values = self.values.transpose(0, 1, *(axis + 2 for axis in axes))
        variables = tuple(self.variables[axis] for axis in axes)
        return replace(self, variables=variables, rows=self.rows.transpose(axes), values=values)

    def rows_of(self, axis: int) -> np.ndarray:
        return np.moveaxis(self.rows, axis, 0).reshape(self.rows.shape[axis], -1).sum(axis=1)

    def order(self, axis: int) -> np.ndarray:
        """A column's levels in their own order, or the calendar's. Failing that, by their effect;
        or in an interaction, where that averages 0, by their rows."""
        variable = self.variables[axis]
        levels = variable.states[: variable.n_levels]
        if variable.ordered or variable.edges is not None or len(levels) <= 2:
            return np.arange(len(levels))
        merit = self.strongest_curves(1).values[0, 0] if self.rows.ndim == 1 else self.rows_of(axis)
        return np.argsort(_dates(levels) or -merit[: len(levels)], kind="stable")


def _dates(levels: tuple[Any, ...]) -> list[int]:
    """The place of each in the week or the year, if all are days or months, whole or shortened."""
    for names in map(str.split, _CALENDAR):
        places = {name[:n]: k for k, name in enumerate(names) for n in range(3, len(name) + 1)}
        if all(str(level).casefold() in places for level in levels):
            return [places[level.casefold()] for level in levels]
    return []


def effects_of(model: Any) -> Any:
    """The classifier's `Effects`, each of whose terms is an `Effect`."""
    if not hasattr(model, "network_"):
        raise TypeError(f"model must be a fitted classifier, not {model!r}.")
    return model._terms()


def ranked_terms(model: Any) -> list[Any]:
    """The columns and the interactions that move the class, strongest first."""
    return sorted(effects_of(model).active, key=lambda term: -term.total_size)


def columns_of(term: Any) -> list[str]:
    """A term's name cannot be split into these, since a column's name may hold " * "."""
    return [variable.name for variable in term.variables]


def is_ordinal(model: Any) -> bool:
    """Whether each log-odds is of a class and those above it, against those below."""
    return len(model.classes_) > 2 and model._terms().model.link.cumulative


def ranked_importances(model: Any) -> pd.Series:
    """By column, greatest first."""
    terms = effects_of(model)
    importances = pd.Series(terms.importances(), [term.name for term in terms.mains])
    return importances.sort_values(ascending=False, kind="stable")


def read_terms(model: Any, wanted: list[Any], label: Any = None) -> list[TermCurves]:
    """The numbers of `effects()`, for every class or for `label`."""
    tables, terms = model.effects(_LEVEL).groupby("term", sort=False), []
    for term in wanted:
        numbers = tables.get_group(term.name)[["effect", "lower", "upper"]].to_numpy(float)
        values = np.moveaxis(numbers.reshape(*term.table.shape, 3), (-1, -2), (0, 1))
        curves = _curves(model, values, label)
        terms.append(TermCurves(term.name, term.variables, term.rows, *curves, len(curves[1])))
    return terms


def _curves(model: Any, values: np.ndarray, label: Any) -> tuple[np.ndarray, tuple[str, ...], str]:
    states, code = model.network_.states(model.class_name_), model._class_code(label)
    names = [class_is(model, state) + when(model, "\n") for state in states]
    if len(states) > 2 and not is_ordinal(model):
        kept = slice(None) if code is None else slice(code, code + 1)
        return values[:, kept], tuple(names[kept]), "log-odds of {}\nagainst the average class"
    if code == 0:  # the first curve is of all the other classes
        return -values[[0, 2, 1], :1], (names[0],), "log-odds of {}"
    if len(states) <= 2:
        return values, (names[-1],), "log-odds of {}"
    names = [class_is(model, state, "≥") for state in states[1:]]
    if code is not None:
        return values[:, code - 1 : code], (names[code - 1],), "log-odds of {}"
    if np.allclose(values, values[:, :1], atol=1e-9, equal_nan=True):
        return values[:, :1], (f"a higher {literal(model.class_name_)}",), "log-odds of {}"
    return values, tuple(names), "log-odds"


def class_is(model: Any, state: Any, relation: str = "=") -> str:
    """A bare label such as 2 or "yes" would not say what it is."""
    return f"{literal(model.class_name_)} {relation} {literal(state)}"


def when(model: Any, gap: str = " ") -> str:
    """What follows the event's name in a label: the model's horizon, if it has one."""
    horizon = model._class_horizon()
    return gap + literal(horizon) if horizon else ""
