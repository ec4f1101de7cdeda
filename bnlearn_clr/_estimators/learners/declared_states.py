"""Encoding rows under the states that an expert, a pgmpy model or a hidden node brings."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bnlearn_clr._core.messages import InputError, advice, blaming, listing
from bnlearn_clr._data import cells
from bnlearn_clr._data.binning import quartiles
from bnlearn_clr._data.columns import Declarations, refuse_too_many, with_blank_state
from bnlearn_clr._data.data import Dataset
from bnlearn_clr._data.frames import refuse_no_rows
from bnlearn_clr._data.knowledge import checks
from bnlearn_clr._data.knowledge.expert import Expert
from bnlearn_clr._data.rows import Rows
from bnlearn_clr._data.variable import UNKNOWN, Variable
from bnlearn_clr._estimators.learners.drawing import Drawing

_LONGEST_RUN = 20
_MOST_NEW_STATES = 20  # a column of numbers with more is a measurement

Columns = Mapping[str, pd.Series]


def encode_rows(
    rows: Rows, declared: Declarations, known: Mapping[str, Variable], hidden: Collection[str]
) -> Dataset:
    """A `known` variable is taken as it is. The blanks of a `hidden` node are never a state."""
    if not rows.n_rows:
        refuse_no_rows(rows.table.gathered().frame.drop(columns=list(known)), declared)
    given, columns = rows.columns, []
    shown = [name for name in given if name not in hidden]
    for names, rules in ((shown, declared), (hidden, replace(declared, missing="marginalize"))):
        columns += [_adopted(known[name], given[name], rules) for name in names if name in known]
        columns += rows.learn([name for name in names if name not in known], rules, quartiles)
    return rows.encode(columns)


def _adopted(
    variable: Variable, column: pd.Series, declared: Declarations
) -> tuple[Variable, np.ndarray]:
    name = variable.name
    special = declared.special_values.get(name, ())
    if special and not variable.n_outside:
        variable = replace(variable, states=(*variable.states, *special), special_values=special)
    elif special not in ((), variable.special_values):
        message = f"The expert's {name!r} has other special values. Declare its levels or bins too."
        raise InputError(message, "special_values", column=name)
    blanks = dict.fromkeys((*variable.missing_values, *declared.missing_values.get(name, ())))
    variable = replace(variable, missing_values=tuple(blanks))
    refuse_too_many(name, variable.n_levels)
    if name in declared.signed and not variable.ordered:
        raise InputError(
            f"{name!r} has a sign, but the expert does not give the order of its states. "
            + advice(
                "Declare them from lowest to highest: {levels}.",
                levels={name: list(variable.states)},
            ),
            "levels",
            column=name,
        )
    if not (variable.edges is not None and cells.has_number_type(column)):
        values = _shown(column, replace(declared, missing_values={name: variable.missing_values}))
        if stray := [v for v, k in zip(values, variable.find(values), strict=True) if k == UNKNOWN]:
            raise InputError(
                f"Column {name!r} holds {listing(stray)}, but the expert's states are "
                f"{listing(variable.states)}. "
                + advice("Add the value to {levels} or to {missing_values}."),
                "levels",
                column=name,
            )
    codes = variable.encode(column)
    if declared.missing == "state" and codes.min(initial=0) < 0:
        return with_blank_state(variable, codes)
    return variable, codes


def expert_states(
    drawing: Drawing, columns: Columns, declared: Declarations
) -> tuple[dict[str, Variable], dict[str, tuple[Any, ...]]]:
    """The variables to take as they are, and levels, for nodes that the user has not described."""
    known, levels, described = {}, {}, {*declared.levels, *declared.bins}
    for name in (name for name in columns if name not in described):
        variable = drawing.variables.get(name)
        with blaming("expert"):
            variable = variable or _mentioned(drawing.expert, columns[name], declared)
        if variable is None:
            continue
        has_order = variable.ordered or all(map(cells.is_number, variable.states))
        if has_order and not variable.is_recoded:
            levels[name] = _numbers_sorted(variable.states)
        else:
            known[name] = variable
    return known, levels


def _mentioned(expert: Expert, column: pd.Series, declared: Declarations) -> Variable | None:
    """A node's states from its own table, or else its children's; None if the column knows best."""
    name = str(column.name)
    tables = [table for table in expert.tables.values() if name in table.parents]
    tables = [expert.tables[name]] if name in expert.tables else tables
    labels = list(dict.fromkeys(label for table in tables for label in table.labels(name)))
    if not labels:
        return None
    states = checks.ordered_values(labels, f"The expert's {name!r}")
    values = _shown(column, declared)
    if values and cells.has_number_type(column) and np.isnan(cells.doubles(states)).all():
        return None  # they name bins
    if column.dtype == "category":
        categories = cells.distinct(column, name)[1]
        if not _others(states, categories) and (
            column.dtype.ordered or _others(categories, states)
        ):
            return None
    # A partial table need not mention every state of a parent, and then cannot give their order.
    others = [] if name in expert.tables else _others(values, states)
    if len(others) > _MOST_NEW_STATES and cells.has_number_type(column):
        return None
    return Variable(name, (*states, *others), ordered=not others)


def model_levels(
    states: Mapping[str, Sequence[Any]], columns: Columns, declared: Declarations
) -> dict[str, tuple[Any, ...]]:
    """The states in a pgmpy model's tables, and then any others that their columns hold.

    Where a column holds none of them, they are only pgmpy's placeholders, or the names of bins.
    """
    levels = {}
    for name in (name for name in columns if name in states and name not in declared.bins):
        given = checks.ordered_values(states[name], f"The states of {name!r}")
        values = _shown(columns[name], declared)
        new = _others(values, given)
        if not new or len(new) < min(len(values), _MOST_NEW_STATES):
            levels[name] = _numbers_sorted((*given, *new))
    return levels


def short_runs(columns: Columns, declared: Declarations) -> dict[str, tuple[Any, ...]]:
    """The values of each column that holds only a short run of whole numbers."""
    levels = {}
    for name in (name for name in columns if name not in {*declared.bins, *declared.categorical}):
        values = _shown(columns[name], declared) if columns[name].dtype != "category" else []
        if {*map(type, values)} == {int} and max(values) - min(values) <= _LONGEST_RUN:
            levels[name] = tuple(sorted(values))
    return levels


def _shown(column: pd.Series, declared: Declarations) -> list[Any]:
    """The distinct values that some row holds, apart from blanks and special values."""
    name = str(column.name)
    aside = (*declared.missing_values.get(name, ()), *declared.special_values.get(name, ()))
    index, values = cells.distinct(column, name, aside)
    return [values[place] for place in np.unique(index[index >= 0])]


def _others(values: Sequence[Any], states: Sequence[Any]) -> list[Any]:
    """The values that are none of the states, sorted as text."""
    pairs = zip(values, cells.positions(values, states), strict=True)
    return sorted((cells.as_state(value) for value, place in pairs if place < 0), key=str)


def _numbers_sorted(states: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(sorted(states)) if all(map(cells.is_number, states)) else states
