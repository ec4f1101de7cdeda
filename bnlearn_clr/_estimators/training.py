"""The door: from a classifier's arguments and a user's table to rows and knowledge."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from bnlearn_clr._core.messages import InputError, advice, blaming
from bnlearn_clr._data.follow_up import refuse_no_follow_up
from bnlearn_clr._data.follow_up_slips import warn_of_other_order
from bnlearn_clr._data.frames import integer_labels, refuse_no_rows
from bnlearn_clr._data.horizon import Horizon
from bnlearn_clr._data.knowledge.knowledge import Knowledge
from bnlearn_clr._data.knowledge.names import Names
from bnlearn_clr._data.knowledge.wrappers import UNWRAPPED, Wrappers
from bnlearn_clr._data.table import FOLLOW_UP, as_table
from bnlearn_clr._estimators.class_name import class_name
from bnlearn_clr._estimators.learners.rows import LabelledRows


def read_training(
    arguments: Mapping[str, Any],
    X: Any,
    y: Any,
    sample_weight: Any,
    follow_up: Any = None,
    *,
    may_be_empty: bool = False,
    wrappers: Wrappers = UNWRAPPED,
) -> tuple[LabelledRows, Knowledge]:
    horizon = _horizon(arguments, follow_up)
    table, own_names = as_table(X, sample_weight, y, *[follow_up] * bool(horizon))
    warn_of_other_order(follow_up, y)
    labels = table.labels
    assert labels is not None
    columns = tuple(name for name in table.columns if name != FOLLOW_UP)
    names = Names(columns, None, own_names, integer_labels(X), wrappers)
    with blaming("class_name"):
        names = replace(names, target=class_name(arguments, labels.column, names))
    knowledge = Knowledge.read(arguments, names)
    if not table.n_rows:
        refuse_no_rows(table.gathered().frame, knowledge.declared if may_be_empty else None)
    return LabelledRows.of(table, labels, knowledge, horizon), knowledge


def _horizon(arguments: Mapping[str, Any], follow_up: Any) -> Horizon | None:
    if arguments.get("horizon") is None:
        if follow_up is None:
            return None
        if "horizon" not in arguments:
            raise InputError("Only BNCClassifier can take a follow-up.", "follow_up")
        way = advice("Give the time by which the risk is wanted as {horizon}.")
        raise InputError("A follow-up needs a horizon. " + way, "horizon", "follow_up")
    horizon = Horizon.read(arguments["horizon"], getattr(follow_up, "name", None))
    refuse_no_follow_up(follow_up, horizon)
    return horizon
