"""The class: its labels, their order and each row's code."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bnlearn_clr._core.messages import advice, listing, warn
from bnlearn_clr._data import cells, labels, times
from bnlearn_clr._data.columns import refuse_too_many
from bnlearn_clr._data.knowledge.ranks import ranks_of, with_ranked_blanks
from bnlearn_clr._data.spelling import by_numbers
from bnlearn_clr._data.variable import Variable


@dataclass(frozen=True)
class Target:
    """`codes` index the variable's states, and are -1 where a row has no class."""

    variable: Variable
    codes: np.ndarray
    missing_values: Sequence[Any]

    def encode(self, y: pd.Series) -> np.ndarray:
        """The codes of other rows, which show the same labels."""
        index, values = cells.distinct(y, self.variable.name, self.missing_values)
        return _codes(index, values, self.variable.states)


def learn_target(
    y: pd.Series,
    name: str,
    order: Sequence[Any] | None,
    missing_values: Sequence[Any],
    *,
    signed: bool,
) -> Target:
    """Work out the classes and their order. `signed` says that the order will matter."""
    if times.holds_durations(y):
        raise ValueError(f"Unknown label type: the class {name!r} holds durations. Cut it first.")
    order, missing_values = with_ranked_blanks(y, name, order, missing_values)
    index, values = cells.distinct(y, name, missing_values)
    given = _given_labels(y, order or ())
    shown = [values[i] for i in np.flatnonzero(np.bincount(index + 1)[1:])]
    if not len(y):
        shown = [cells.plain(label, name) for label in order or values]
    if not shown:
        raise ValueError(f"No row has a class: {name!r} is empty, and no class_order is given.")
    if order is None:
        _refuse_unfit_labels(name, shown)
    refuse_too_many(name, len(shown))
    if order is not None:
        states, ordered = _declared_states(shown, order), True
    elif isinstance(y.dtype, pd.CategoricalDtype) and y.dtype.ordered:
        states, ordered = values, True
        _report_categorical(name, values, shown, signed and not given)
    elif given and all(isinstance(given.get(label), pd.Interval) for label in shown):
        states, ordered = sorted(shown, key=given.__getitem__), True
    else:
        states, ordered = sorted(shown), cells.is_number(shown[0])
        if signed and not ordered:
            _require_two(name, states)
            ordered = True
    if y.dtype.kind == "f" and all(map(cells.is_number, states)):
        states = [float(state) for state in states]
    refuse_too_many(name, len(states))
    originals = tuple(map(given.get, states))
    kept = originals if len(set(map(type, originals))) == 1 and originals[0] is not None else None
    variable = Variable(name, tuple(states), ordered=ordered, labels=kept)
    return Target(variable, _codes(index, values, states), missing_values)


def _codes(index: np.ndarray, values: list, states: Sequence[Any]) -> np.ndarray:
    return np.array([*cells.positions(values, states), -1], np.int16)[index]


def _given_labels(y: pd.Series, order: Sequence[Any]) -> dict[Any, Any]:
    """The labels that are not their own states, by state. A class in no row may be in `order`."""
    if y.dtype.kind in "iufb":
        return {}
    found = y.dtype.categories if isinstance(y.dtype, pd.CategoricalDtype) else y.dropna().unique()
    if not any(isinstance(label, labels.KINDS) for label in found):
        return {}
    return {
        cells.plain(label, "y"): label
        for label in (*order, *found)
        if isinstance(label, labels.KINDS)
    }


def _refuse_unfit_labels(name: str, shown: list) -> None:
    if any(isinstance(label, float) for label in shown):
        raise ValueError(
            f"Unknown label type: continuous. The class {name!r} holds {listing(shown, 3)}. "
            + advice("Cut it into classes, or list its values in {class_order}.")
        )
    if not all(map(cells.is_number, shown)) and not all(isinstance(v, str) for v in shown):
        raise ValueError(
            f"Unknown label type: the class {name!r} must be all text or all numbers, but it "
            f"holds {listing(shown)}."
        )


def _declared_states(shown: list, given: Sequence[Any]) -> list:
    if len({cells.is_number(label) for label in given}) > 1:
        raise ValueError(f"class_order must be all text or all numbers, not {listing(given)}.")
    order = [cells.plain(label, "class_order") for label in given]
    found = cells.positions(shown, order)
    if -1 not in found:
        # `predict` must answer in the terms of y, where the order spells them another way.
        spelling = dict(zip(found, shown, strict=True))
        states = [spelling.get(code, label) for code, label in enumerate(order)]
        if cells.is_number(shown[0]):
            states = [cells.plain(cells.meaning(state), "class_order") for state in states]
        if all(map(cells.is_number, states)) or not cells.is_number(shown[0]):
            return states if cells.is_number(shown[0]) else [str(state) for state in states]
    elif all(type(label) is int and 0 <= label < len(order) for label in shown):
        # scikit-learn's meta-estimators replace labels by their alphabetical rank.
        if len(shown) < len(order):
            warn(
                f"y holds the numbers {listing(sorted(shown))}, which are read as positions in "
                f"{listing(sorted(order))}. If an ensemble or cross_val_predict numbered the "
                "classes, and one of class_order is in no row at all, that reading is wrong."
            )
        return ranks_of(given)
    stray = [label for label, code in zip(shown, found, strict=True) if code < 0] or shown
    raise ValueError(f"y holds {listing(stray)}, but class_order is {listing(order)}.")


def _report_categorical(name: str, categories: list, shown: list, signed: bool) -> None:
    _refuse_unfit_labels(name, [c for c in categories if not isinstance(c, float)] or [0])
    if absent := [label for label in categories if label not in shown]:
        warn(
            f"No row has the class {listing(absent)}, which the categorical {name!r} declares. "
            "The model keeps it, so scikit-learn's scorers need `labels=`."
        )
    if signed and categories != sorted(categories):
        warn(
            f"'+' raises the class {categories[-1]!r}, by the order of the categorical {name!r}. "
            "cross_val_predict and ensembles lose that order: pass "
            f"class_order=[{listing(categories)}] as well."
        )


def _require_two(name: str, states: list) -> None:
    if len(states) > 2:
        raise ValueError(
            f"Signs need an order for the class {name!r}. "
            + advice(
                "Declare it from lowest to highest: {class_order}.", class_order=by_numbers(states)
            )
        )
    if len(states) == 2:
        warn(
            f"'+' raises the class {states[1]!r}, because it sorts after {states[0]!r}. "
            + advice("To confirm that, pass {class_order}.", class_order=states)
        )
