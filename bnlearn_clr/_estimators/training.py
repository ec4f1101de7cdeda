"""The door: from a classifier's arguments and a user's table to rows and knowledge."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from bnlearn_clr._base.messages import blaming
from bnlearn_clr._data.frames import as_frame, as_weights, refuse_no_rows
from bnlearn_clr._knowledge.knowledge import Knowledge
from bnlearn_clr._knowledge.names import Names
from bnlearn_clr._knowledge.target import as_labels
from bnlearn_clr._learners.rows import LabelledRows


def read_training(
    arguments: Mapping[str, Any], X: Any, y: Any, sample_weight: Any, *, may_be_empty: bool = False
) -> tuple[LabelledRows, Knowledge]:
    frame, own_names = as_frame(X)
    labels = as_labels(y)
    if len(labels) != len(frame):
        raise ValueError(
            f"Found inconsistent numbers of samples: X has {len(frame)} rows, y {len(labels)}."
        )
    with blaming("class_name"):
        target = _class_name(arguments.get("class_name"), labels, frame)
    knowledge = Knowledge.read(arguments, Names(tuple(frame.columns), target, own_names))
    weights = as_weights(sample_weight, len(frame))
    refuse_no_rows(frame, knowledge.declared if may_be_empty else None)
    return LabelledRows.of(frame, labels, weights, knowledge), knowledge


def _class_name(name: Any, labels: pd.Series, frame: pd.DataFrame) -> str:
    if name is None:
        name = labels.name if isinstance(labels.name, str) and labels.name else "class"
    if not isinstance(name, str):
        raise TypeError(f"class_name must be a string, not {name!r}.")
    if name in frame.columns:
        raise ValueError(
            f"The class and a column are both named {name!r}. If X holds the class, drop it; "
            "otherwise choose another class_name."
        )
    return name
