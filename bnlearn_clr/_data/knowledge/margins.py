"""Reading the `margin` argument: the least size of each step of a sign."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from bnlearn_clr._core.messages import FitWarning, listing, warn
from bnlearn_clr._data.data import Dataset
from bnlearn_clr._data.knowledge import checks
from bnlearn_clr._data.knowledge.names import NamedArc, Names, as_mapping
from bnlearn_clr._data.variable import Variable

MARGINS = ("probability", "difference", "ratio")


def read_margins(
    margin: Any, data: Dataset, names: Names, signs: Mapping[NamedArc, int]
) -> dict[str, dict[str, dict[str, np.ndarray]]]:
    """Return margins by child, kind and parent, each as (steps, curves)."""
    margins: dict[str, dict[str, dict[str, np.ndarray]]] = {}
    for kind, value in as_mapping(margin, "margin").items():
        checks.choice(kind, "margin", MARGINS)
        if not signs:
            raise ValueError("A margin applies to signs, and `monotone` gives none.")
        by_arc = (
            _by_arc(value, names, signs)
            if isinstance(value, Mapping)
            else dict.fromkeys(signs, value)
        )
        binary = []
        for (parent, child), given in by_arc.items():
            ends = (data.variables[data.numbers[name]] for name in (parent, child))
            steps = _steps(kind, given, *ends)
            margins.setdefault(child, {}).setdefault(kind, {})[parent] = steps
            if kind == "ratio" and len(steps) == 1 and steps.any():
                binary.append(parent)
        if binary:
            warn(
                f"The ratio margin does nothing for {listing(binary)}: it never binds the first "
                "step, and a binary parent has no other.",
                FitWarning,
            )
    return margins


def _by_arc(values: Mapping, names: Names, signs: Collection[NamedArc]) -> dict[NamedArc, Any]:
    by_arc: dict[NamedArc, Any] = {}
    for key in sorted(values, key=names.is_arc):  # an arc overrides its parent
        if names.is_arc(key):
            arcs = [arc for arc in [names.arc(key, "margin")] if arc in signs]
        else:
            arcs = [arc for arc in signs if arc[0] == names.node(key, "margin")]
        if not arcs:
            raise ValueError(f"{key!r} has a margin, but no sign in `monotone`.")
        by_arc |= dict.fromkeys(arcs, values[key])
    return by_arc


def _steps(kind: str, value: Any, parent: Variable, child: Variable) -> np.ndarray:
    where = f"The {kind} margin of {parent.name!r}"
    shape = (max(parent.n_levels - 1, 0), max(child.n_levels - 1, 0))
    try:
        steps = np.array(value, float)
    except (TypeError, ValueError):
        raise ValueError(f"{where} must be a number or a list of them, not {value!r}.") from None
    if steps.shape not in ((), shape[:1], shape):
        raise ValueError(
            f"{where} has shape {steps.shape}, but there are {shape[0]} step(s) and {shape[1]} "
            "curve(s). To fix the number of steps, declare the column's levels or bins."
        )
    top = 1.0 if kind == "ratio" else np.inf
    if not ((steps >= 0) & (steps < top)).all():
        raise ValueError(f"{where} must be at least 0 and below {top:g}, not {value!r}.")
    return np.zeros(shape) + (steps[:, None] if steps.ndim == 1 else steps)
