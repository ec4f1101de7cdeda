"""Columns that name their rows. A model could learn from one only how the rows were sorted."""

import re

import numpy as np

from bnlearn_clr._data import cells
from bnlearn_clr._data.summary import ColumnSummary

FEWEST_IDS = 20
_STEPS_PER_REPEAT = 10
_DENSE = 0.6  # the training rows of three folds hold two thirds of a counter's numbers
_PERSON = "patient|pat|pt|subject|subj|person|participant|customer|cust|client|user|member|student"
_RECORD = "row|record|case|account|acct|loan|order|invoice|serial"
_NUMBER = r"[\W_]?(id|no|nr|nbr|num|number|code|key)\.?"

PERSON_NAME = re.compile(rf"(?i)({_PERSON})({_NUMBER})?|[ps]?id|mrn")
ID_NAME = re.compile(
    rf"(?i:(^|[\W_])id([\W_]|$)|({_RECORD}){_NUMBER}$|^(index|row|no|nr|key|acct)\.?$|^unnamed)"
    r"|[a-z]I[Dd]$"
)
_SURELY_A_PERSON = re.compile(rf"(?i)({_PERSON}){_NUMBER}|mrn")
_FEWEST_WIDE_STEPS = 50  # fewer may be the doses of an experiment


def is_id(summary: ColumnSummary) -> bool:
    """Whether the column shows a different text in every row."""
    if cells.has_number_type(summary.column) or summary.highs is not None:
        return False
    if summary.rest and summary.rest.n_values < summary.rest.n_rows:
        return False
    index, values = cells.distinct(summary.column, str(summary.column.name))
    all_differ = FEWEST_IDS <= len(values) == summary.rows.sum(where=index >= 0)
    return all_differ and not any(map(cells.is_number, values))


def is_counter(
    name: str, numbers: np.ndarray, rows: np.ndarray | None = None, highs: np.ndarray | None = None
) -> bool:
    """Whether these are row or customer numbers, in any order. The arguments are a summary's.

    A measurement repeats a whole number at least half as often as it shows two that are a step
    apart. A counter has many such steps, and hardly a repeat. One with uneven steps is known by its
    name, and so are the numbers of people with several rows each.
    """
    known = np.isfinite(numbers)
    may_repeat = bool(_SURELY_A_PERSON.fullmatch(name))
    is_crowded = not known.any() or np.ptp(numbers[known]) < known.sum() / 2 - 1
    if is_crowded and highs is None and not may_repeat:
        return False
    if (numbers[known] != np.rint(numbers[known])).any():
        return False
    values, index = np.unique(numbers[known], return_inverse=True)
    if len(values) < FEWEST_IDS:
        return False
    if may_repeat:
        return True
    counts = np.bincount(index, None if rows is None else rows[known])
    room = np.ones(len(values))
    if highs is None:
        gaps = np.diff(values)
        step = gaps.min() if len(values) >= _FEWEST_WIDE_STEPS else 1
        n_steps = int((gaps == step).sum())
    else:  # a cell hides its values, but shows how full it is
        room[index] += highs[known] - numbers[known]
        n_steps = int(counts[counts >= _DENSE * room].sum())
        if n_steps < 0.9 * counts.sum():
            return False
    if ID_NAME.search(name) or PERSON_NAME.fullmatch(name):
        n_steps = max(n_steps, len(values) - 1)
    return n_steps >= FEWEST_IDS - 1 + _STEPS_PER_REPEAT * np.maximum(counts - room, 0).sum()
