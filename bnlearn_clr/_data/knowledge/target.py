"""The class: its labels, their order and each row's code."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bnlearn_clr._core.messages import advice, listing, warn
from bnlearn_clr._data import cells, labels, times
from bnlearn_clr._data.columns import refuse_too_many
from bnlearn_clr._data.knowledge import classes
from bnlearn_clr._data.knowledge.ranks import as_ranks
from bnlearn_clr._data.spelling import by_numbers
from bnlearn_clr._data.variable import Variable


@dataclass(frozen=True)
class Target:
    """`codes` index the variable's states, and are -1 where a row has no class.

    Of two states, the last is the event. `by_label` is the code of each label that is a class.
    """

    variable: Variable
    codes: np.ndarray
    by_label: Mapping[Any, int]

    def encode(self, y: pd.Series) -> np.ndarray:
        """The codes of other rows, which show the same labels."""
        return _codes(*cells.distinct(y, self.variable.name), self.by_label)


def learn_target(
    y: pd.Series,
    name: str,
    order: Sequence[Any] | None,
    missing_values: Sequence[Any],
    *,
    signed: bool,
    weights: np.ndarray | None = None,
    rows: np.ndarray | None = None,
    behind: Sequence[Any] = (),
) -> Target:
    """Work out the classes and their order. `signed` says that the order will matter.

    Each entry of `y` stands for some `rows`, with these `weights` in all. `behind` are the labels
    whose ranks `y` holds, if a wrapper has replaced them.
    """
    if times.holds_durations(y):
        raise ValueError(f"Unknown label type: the class {name!r} holds durations. Cut it first.")
    rows = np.ones(len(y)) if rows is None else rows
    weights = rows if weights is None else weights
    # Weights may be counts, or may make up for a class's rarity, so the rows have an equal say.
    shares = weights / (weights.sum() or 1) + rows / (rows.sum() or 1)
    if y.dtype.kind == "O":
        missing_values = (*missing_values, *_totals(y, rows, order or ()))
    ranks = sorted(y.unique().tolist()) if y.name is None and y.dtype.kind == "i" else []
    if not behind and order is None and len(ranks) > 2 and ranks == list(range(len(ranks))):
        _refuse_lost_blanks(name, ranks, missing_values)
    are_ranks = ranks and set(ranks) <= set(range(len(behind)))
    # A class_order that names none of the labels already speaks of their ranks.
    if are_ranks and (order is None or max(cells.positions(order, behind)) >= 0):
        given = pd.Series(behind).iloc[y.to_numpy()]
        return _ranked(_learn(given, name, order, missing_values, signed, shares), behind, y)
    return _learn(y, name, order, missing_values, signed, shares)


def _learn(
    y: pd.Series,
    name: str,
    order: Sequence[Any] | None,
    missing_values: Sequence[Any],
    signed: bool,
    shares: np.ndarray,
) -> Target:
    index, values = cells.distinct(y, name, missing_values)
    given = _given_labels(y, order or ())
    is_ordinal = order is None and isinstance(y.dtype, pd.CategoricalDtype) and y.dtype.ordered
    declared = values if is_ordinal else [cells.plain(label, name) for label in order or ()]
    counts = _counts(index, values, shares, declared)
    if not len(y):
        counts = dict.fromkeys(declared or values, 0.0)
    if not (shown := list(counts)):
        raise ValueError(f"No row has a class: {name!r} is empty, and no class_order is given.")
    if order is None:
        _refuse_unfit_labels(name, shown)
    refuse_too_many(name, len(shown))
    if order is not None:
        states, ordered = _declared_states(counts, order), True
    elif is_ordinal:
        _refuse_unfit_labels(name, [v for v in values if not isinstance(v, float)] or [0])
        states, ordered = values, True
    elif given and all(isinstance(given.get(label), pd.Interval) for label in shown):
        states, ordered = sorted(shown, key=given.__getitem__), True
    else:
        states, ordered = classes.order_of(_merged(name, counts))
        if signed and not ordered and len(states) > 1:
            _refuse_signs(name, states)
        ordered = ordered or signed
    if y.dtype.kind == "f" and all(map(cells.is_number, states)):
        states = [float(state) for state in states]
    refuse_too_many(name, len(states))
    originals = tuple(map(given.get, states))
    kept = originals if len(set(map(type, originals))) == 1 and originals[0] is not None else None
    variable = Variable(name, tuple(states), ordered=ordered, labels=kept)
    by_label = dict(zip(shown, cells.positions(shown, states), strict=True))
    return Target(variable, _codes(index, values, by_label), by_label)


def _totals(y: pd.Series, rows: np.ndarray, order: Sequence[Any]) -> list[str]:
    """A label such as "Total" that one row shows beside two others marks a row of sums."""
    index, values = cells.distinct(y, "y")
    counts = cells.tally(index, len(values), rows)
    pairs = zip(values, counts, strict=True) if len(values) > 2 else ()
    return [
        label for label, n in pairs if n == 1 and classes.is_total(label) and label not in order
    ]


def _ranked(target: Target, behind: Sequence[Any], y: pd.Series) -> Target:
    """The same class, with the labels' ranks as its states. A class in no row has no rank."""
    labelled, given = target.variable, [cells.plain(label, "y") for label in behind]
    ranks = cells.positions(labelled.states, given)
    states = tuple(rank for rank in ranks if rank >= 0)
    by_rank = {given.index(label): states.index(ranks[c]) for label, c in target.by_label.items()}
    variable = Variable(labelled.name, states, ordered=labelled.ordered)
    return Target(variable, _codes(y.to_numpy(), list(range(len(given))), by_rank), by_rank)


def _codes(index: np.ndarray, values: list, by_label: Mapping[Any, int]) -> np.ndarray:
    codes = [*by_label.values(), -1]
    found = [codes[place] for place in cells.positions(values, list(by_label))]
    return np.array([*found, -1], np.int16)[index]


def _counts(
    index: np.ndarray, values: list, shares: np.ndarray, declared: list
) -> dict[Any, float]:
    """The share of each class that some row shows. A declared class is never taken for a blank."""
    # Rounded, since the order of a sum must not break a tie.
    totals = cells.tally(index, len(values), shares).round(11)
    counts = {values[i]: float(totals[i]) for i in np.flatnonzero(cells.tally(index, len(values)))}
    places = cells.positions(list(counts), declared)
    kept = {label for label, place in zip(counts, places, strict=True) if place >= 0}
    kept.update(classes.without_blanks(counts))
    return {label: share for label, share in counts.items() if label in kept}


def _merged(name: str, counts: Mapping[Any, float]) -> dict[Any, float]:
    groups = classes.spellings(counts)
    for first, *others in sorted(group for group in groups if len(group) > 1):
        warn(
            f"In the class {name!r}, {listing(others)} is read as {first!r}. "
            + advice("To keep them apart, list both in {class_order}.")
        )
    return {group[0]: sum(counts[label] for label in group) for group in groups}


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


def _declared_states(counts: Mapping[Any, float], given: Sequence[Any]) -> list:
    if len({cells.is_number(label) for label in given}) > 1:
        raise ValueError(f"class_order must be all text or all numbers, not {listing(given)}.")
    order = [cells.plain(label, "class_order") for label in given]
    shown = sorted(counts, key=lambda label: (label in order, counts[label], str(label)))
    found = cells.positions(shown, order)
    if -1 not in found:
        # `predict` must answer in the terms of y, where the order spells them another way.
        spelling = dict(zip(found, shown, strict=True))
        states = [spelling.get(code, label) for code, label in enumerate(order)]
        if cells.is_number(shown[-1]):
            states = [cells.plain(cells.meaning(state), "class_order") for state in states]
        if all(map(cells.is_number, states)) or not cells.is_number(shown[-1]):
            return states if cells.is_number(shown[-1]) else [str(state) for state in states]
    elif all(type(label) is int and 0 <= label < len(order) for label in shown):
        return as_ranks(given, shown)
    stray = [label for label, code in zip(shown, found, strict=True) if code < 0] or shown
    raise ValueError(f"y holds {listing(stray[::-1])}, but class_order is {listing(order)}.")


def _refuse_signs(name: str, states: list) -> None:
    if len(states) > 2:
        way = advice(
            "Declare it from lowest to highest: {class_order}.", class_order=by_numbers(states)
        )
    else:
        way = f"If '+' is to raise the chance of {states[1]!r}, " + advice(
            "pass {class_order}, and otherwise the reverse.", class_order=states
        )
    raise ValueError(f"Signs need an order for the class {name!r}. " + way)


def _refuse_lost_blanks(name: str, ranks: list, missing_values: Sequence[Any]) -> None:
    if missing_values and max(cells.positions(missing_values, ranks)) < 0:
        raise ValueError(
            f"y holds 0 to {max(ranks)}, and none of the missing_values of {name!r}, so an "
            "ensemble or cross_val_predict may have numbered such a code as a class. "
            + advice("Drop the rows with no class first, or pass {class_order}.")
        )
