"""The door: from a classifier's arguments and a user's table to rows and knowledge."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from bnlearn_clr._core.messages import blaming
from bnlearn_clr._data.frames import integer_labels, refuse_no_rows
from bnlearn_clr._data.knowledge.knowledge import Knowledge
from bnlearn_clr._data.knowledge.names import Names
from bnlearn_clr._data.knowledge.wrappers import UNWRAPPED, Wrappers
from bnlearn_clr._data.table import as_table
from bnlearn_clr._estimators.class_name import class_name
from bnlearn_clr._estimators.learners.rows import LabelledRows


def read_training(
    arguments: Mapping[str, Any],
    X: Any,
    y: Any,
    sample_weight: Any,
    *,
    may_be_empty: bool = False,
    wrappers: Wrappers = UNWRAPPED,
) -> tuple[LabelledRows, Knowledge]:
    table, own_names = as_table(X, sample_weight, y)
    labels = table.labels
    assert labels is not None
    names = Names(table.columns, None, own_names, integer_labels(X), wrappers)
    with blaming("class_name"):
        names = replace(names, target=class_name(arguments, labels.column, names))
    knowledge = Knowledge.read(arguments, names)
    if not table.n_rows:
        refuse_no_rows(table.gathered().frame, knowledge.declared if may_be_empty else None)
    return LabelledRows.of(table, labels, knowledge), knowledge
