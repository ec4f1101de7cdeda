"""Which of a new table's columns is which of a fitted classifier's."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import validate_data

from bnlearn_clr._core.messages import listing
from bnlearn_clr._data.frames import as_frame, integer_labels
from bnlearn_clr._data.knowledge.names import Names
from bnlearn_clr._data.spelling import near_names


def is_matched(names: Names, X: Any) -> bool:
    """Whether this is a frame with just the columns of the fit, which needs no other check."""
    is_named = type(X) is pd.DataFrame and names.own_names
    return is_named and tuple(X.columns.tolist()) == names.columns


def matched_frame(classifier: Any, names: Names, X: Any) -> pd.DataFrame:
    """Return `X` with its columns in the order of `names`, or refuse it as scikit-learn would."""
    frame, own_names = as_frame(X)
    if own_names and names.own_names and tuple(frame.columns) != names.columns:
        frame = frame.rename(columns=near_names(names.columns, frame.columns))
    if own_names != names.own_names or tuple(frame.columns) != names.columns:
        shown = frame if own_names else np.empty((1, frame.shape[1]))
        validate_data(classifier, shown, reset=False, skip_check_array=True)
    labels = integer_labels(X)
    if labels is None or names.labels is None or labels == names.labels:
        return frame
    return frame.iloc[:, _places(names.labels, labels)].set_axis(frame.columns, axis=1)


def _places(fitted: Sequence[int], given: Sequence[int]) -> list[int]:
    """Integer labels are matched if they are the same ones. Others may only count the columns."""
    if set(fitted) == set(given) and len(set(given)) == len(given):
        return [given.index(label) for label in fitted]
    moved = [new for new, old in zip(given, fitted, strict=True) if new != old and new in fitted]
    if moved and sorted(given) != list(given):
        raise ValueError(
            f"X has the columns {listing(given)}, but the model was fitted on {listing(fitted)}. "
            "Give it those labels, or pass X.to_numpy() to go by position."
        )
    return list(range(len(given)))
