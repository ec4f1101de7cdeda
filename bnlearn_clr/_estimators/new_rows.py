"""Rows from elsewhere, as a fitted classifier reads them to be judged."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from bnlearn_clr._core.messages import InputError, blaming, listing, warn
from bnlearn_clr._data import cells
from bnlearn_clr._data.frames import as_frame, as_labels, refuse_other_length
from bnlearn_clr._data.knowledge import checks
from bnlearn_clr._data.knowledge.classes import without_blanks
from bnlearn_clr._data.knowledge.knowledge import read_missing_values
from bnlearn_clr._data.knowledge.names import Names
from bnlearn_clr._data.spelling import near_names
from bnlearn_clr._data.variable import Variable
from bnlearn_clr._data.weighting import WEIGHTINGS
from bnlearn_clr._estimators.matching import matched_frame
from bnlearn_clr._network.absent import lookalikes


def named_frame(classifier: Any, names: Names, X: Any) -> pd.DataFrame:
    """`X` under the model's names. If it has names, it may lack some columns, and have others."""
    frame, own_names = as_frame(X)
    if own_names:
        frame = frame.rename(columns=near_names(names.columns, frame.columns))
        if frame.columns.isin(names.columns).any():
            return frame
        if names.own_names:
            raise ValueError(
                f"The rows have none of the model's columns, {listing(names.columns)}."
            )
    return matched_frame(classifier, names, X).set_axis(names.columns, axis=1)


def warn_of_absent(absent: list[str], spare: list[str]) -> None:
    hint = "".join(f" Is {close!r} meant as {name!r}?" for name, close in lookalikes(absent, spare))
    warn(f"The rows lack the model's column(s) {listing(absent)}, which count as blank.{hint}")


def weighting_of(classifier: Any) -> str:
    """As it is set now, since new rows may have another kind of weight than the training rows."""
    with blaming("weighting"):
        return checks.choice(classifier.weighting, "weighting", WEIGHTINGS)


def class_codes(
    y: Any, target: Variable, missing_values: Mapping | None, n_rows: int
) -> np.ndarray:
    """Each row's place in the order of the classes, or -1 if it has no class."""
    labels = as_labels(y)
    refuse_other_length(n_rows, len(labels))
    blanks = read_missing_values((missing_values or {}).get(target.name), "y")
    index, values = cells.distinct(labels, target.name, blanks)
    codes = cells.positions(values, target.states)
    others = [values[k] for k in np.unique(index[index >= 0]) if codes[k] < 0]
    kept = without_blanks([*target.states, *others])
    if strange := [label for label in others if label in kept]:
        raise InputError(
            f"The outcome holds {listing(strange)}, but the model's classes are "
            f"{listing(target.states)}. Recode those rows, or leave their outcome blank.",
            "y",
        )
    return np.array([*codes, -1])[index]
