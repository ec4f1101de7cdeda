"""The terms as tidy frames: effects with their intervals, and points."""

import itertools
import math
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from bnlearn_clr._explain.terms import Term, Terms
from bnlearn_clr._terms.scores import Tables


def effects_frame(terms: Terms, errors: Tables | None, level: float) -> pd.DataFrame:
    """A row per cell and logit, with the logit varying fastest."""
    scores, n_logits = terms.scores, terms.intercept.table.size
    frame = _cells(terms)
    frame = frame.take(frame.index.repeat(n_logits)).reset_index(drop=True)
    frame.insert(2, "effect", _flat(term.table for term in terms.all))
    spread = np.nan if errors is None else _flat(errors[term.nodes] for term in terms.all)
    frame.insert(3, "lower", frame["effect"] - ndtri((1 + level) / 2) * spread)
    frame.insert(4, "upper", frame["effect"] + ndtri((1 + level) / 2) * spread)
    if len(classes := scores.network.nodes[scores.target].variable.classes) > 2:
        frame["class"] = list(classes[-n_logits:]) * (len(frame) // n_logits)
    return frame


def scorecard_frame(
    terms: Terms, label: int, points: float, odds: float, doubling: float
) -> pd.DataFrame:
    """A row scores points + doubling * log2(its odds of `label` / odds)."""
    own = _flat(term.table for term in terms.all) * (1 if label else -1) * doubling / math.log(2)
    own[0] += points - doubling * math.log2(odds)
    frame = _cells(terms)
    frame.insert(2, "points", own + 0.0)
    return frame


def _cells(terms: Terms) -> pd.DataFrame:
    frame = pd.DataFrame(
        {
            "term": [term.name for term in terms.all for _ in range(term.rows.size)],
            "state": pd.Series([own for term in terms.all for own in _states(term)], dtype=object),
            "rows": _flat(term.rows for term in terms.all),
        }
    )
    frame.attrs["columns"] = {t.name: tuple(own.name for own in t.variables) for t in terms.all}
    return frame


def _states(term: Term) -> Iterable[Any]:
    states = [variable.states for variable in term.variables]
    return itertools.product(*states) if len(states) > 1 else states[0] if states else [""]


def _flat(tables: Iterable[np.ndarray]) -> np.ndarray:
    return np.concatenate([table.ravel() for table in tables])
