"""The values that a user gives for one column's effects."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd

from bnlearn_clr._core.graph import Nodes
from bnlearn_clr._core.messages import listing
from bnlearn_clr._core.wording import signed
from bnlearn_clr._cpd_factory.cpd import normalized
from bnlearn_clr._data import cells
from bnlearn_clr._explain.effects import Effect, Effects
from bnlearn_clr._network.revision import Revision
from bnlearn_clr._terms.model import Centre
from bnlearn_clr._terms.revising.applying import Revisable

_LARGEST = 50.0
_ROUNDING = 1e-6


@dataclass(frozen=True)
class GivenEffects:
    """The `table` that is to replace that of the `old` effect."""

    old: Effect
    table: np.ndarray

    @classmethod
    def read(cls, effects: Effects, values: Any) -> Self:
        """For the first of the `effects`' columns."""
        old, model = effects.mains[0], effects.model
        table, given = old.table.copy(), _by_code(values, old.variables[0].states, old.name)
        classes = model.variables[model.target].states[-model.link.n_logits :]
        for state, value in given.items():
            if isinstance(value, Mapping | pd.Series):
                for logit, own in _by_code(value, classes, "the classes' effects").items():
                    table[state, logit] = _log_odds(own)
            else:
                table[state] = _log_odds(value)
            if not model.link.cumulative and abs(table[state].sum()) > _ROUNDING:
                raise ValueError(
                    f"A state's effects must add up to 0 over the classes, and those of "
                    f"{old.variables[0].states[state]!r} would add up to {table[state].sum():.3g}. "
                    f"Give a dict by class, for {listing(classes)}."
                )
        return cls(old, table)

    def revision(self, old: Revisable) -> Revision:
        """A logistic node's reference level stays at 0, so its change goes to the intercept."""
        (v,), change = self.old.nodes, self.table - self.old.table
        intercept = np.zeros(change.shape[1])
        for nodes, table in old.model.tables().items():
            if v in nodes and not old.is_smooth:
                sizes = np.abs(table).sum(axis=-1)
                intercept = change[np.unravel_index(sizes.argmin(), sizes.shape)[nodes.index(v)]]
        return Revision(1.0, intercept, np.zeros((0, 1 + len(intercept))), v, change - intercept)

    @property
    def centres(self) -> dict[Nodes, Centre]:
        """What keeps the table as it was given, where centring would move it."""
        size = float(self.old.rows @ np.abs(self.table).mean(axis=1))
        return {self.old.nodes: Centre(-normalized(self.old.rows) @ self.table, size)}

    @property
    def detail(self) -> str:
        def worded(logits: np.ndarray) -> str:
            return " / ".join(map(signed, logits))

        states, before = self.old.variables[0].states, self.old.table
        changes = (
            f"{state} from {worded(old)} to {worded(new)}"
            for state, old, new in zip(states, before, self.table, strict=True)
            if np.abs(new - old).max() > _ROUNDING
        )
        return f"{self.old.name}: {'; '.join(changes) or 'no change'}."


def _by_code(values: Any, states: tuple, what: str) -> dict[int, Any]:
    if not isinstance(values, Mapping | pd.Series):
        raise TypeError(f"values must be a dict by state, as in effects(), not {values!r}.")
    if isinstance(values, pd.Series) and values.index.nlevels == 2:  # by state and class
        values = {state: values.xs(state) for state in values.index.unique(0)}
    pairs = [*values.items()]
    codes = cells.positions([key for key, _ in pairs], states)
    if not codes or -1 in codes:
        found = repr(pairs[codes.index(-1)][0]) if codes else "nothing"
        raise ValueError(f"values names {found}, but {what} has the states {listing(states, 40)}.")
    if len({*codes}) < len(codes):
        raise ValueError(f"values names {states[max(codes, key=codes.count)]!r} twice.")
    return {code: value for code, (_, value) in zip(codes, pairs, strict=True)}


def _log_odds(value: Any) -> float:
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if not (is_number and math.fabs(value) <= _LARGEST):
        raise ValueError(
            f"An effect is a log-odds from -{_LARGEST:g} to {_LARGEST:g}, not {value!r}."
        )
    return float(value)
