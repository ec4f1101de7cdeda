"""The terms as tidy frames: effects with their intervals, and points."""

import itertools
import math
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from bnlearn_clr._explain.effects import Effect, Effects


def effects_frame(effects: Effects, level: float) -> pd.DataFrame:
    """A row per cell and logit, with the logit varying fastest."""
    model, n_logits, errors = effects.model, effects.model.link.n_logits, effects.standard_errors
    frame = _cells(effects)
    frame = frame.take(frame.index.repeat(n_logits)).reset_index(drop=True)
    frame.insert(2, "effect", _flat(term.table for term in effects.all))
    spread = np.nan if errors is None else _flat(errors[term.nodes] for term in effects.all)
    frame.insert(3, "lower", frame["effect"] - ndtri((1 + level) / 2) * spread)
    frame.insert(4, "upper", frame["effect"] + ndtri((1 + level) / 2) * spread)
    if len(classes := model.variables[model.target].classes) > 2:
        frame["class"] = list(classes[-n_logits:]) * (len(frame) // n_logits)
    return _with_columns(frame, effects.all)


def scorecard_frame(
    effects: Effects, label: int, points: float, odds: float, doubling: float
) -> pd.DataFrame:
    """A row scores points + doubling * log2(its odds of `label` / odds)."""
    worth = (
        _flat(term.table for term in effects.all) * (1 if label else -1) * doubling / math.log(2)
    )
    worth[0] += points - doubling * math.log2(odds)
    frame = _cells(effects)
    frame.insert(2, "points", worth + 0.0)
    left_out = {term.name for term in effects.mains if term.variables[0].is_left_out}
    frame = frame[~frame["term"].isin(left_out)].reset_index(drop=True)
    return _with_columns(frame, (term for term in effects.all if term.name not in left_out))


def _with_columns(frame: pd.DataFrame, terms: Iterable[Effect]) -> pd.DataFrame:
    """This comes last, as pandas copies the `attrs` at every step."""
    frame.attrs["columns"] = {term.name: tuple(v.name for v in term.variables) for term in terms}
    return frame


def _cells(effects: Effects) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "term": [term.name for term in effects.all for _ in range(term.rows.size)],
            "state": pd.Series(
                [state for term in effects.all for state in _states(term)], dtype=object
            ),
            "rows": _flat(term.rows for term in effects.all),
        }
    )


def _states(term: Effect) -> Iterable[Any]:
    states = [variable.states for variable in term.variables]
    return itertools.product(*states) if len(states) > 1 else states[0] if states else [""]


def _flat(tables: Iterable[np.ndarray]) -> np.ndarray:
    return np.concatenate([table.ravel() for table in tables])
