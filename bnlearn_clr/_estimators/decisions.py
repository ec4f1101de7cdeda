"""From probabilities to a decision."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from bnlearn_clr._core.messages import InputError, blaming
from bnlearn_clr._data.knowledge import checks
from bnlearn_clr._data.knowledge.by_class import by_class
from bnlearn_clr._data.knowledge.ranks import as_named
from bnlearn_clr._data.variable import Variable

DECISIONS = ("most-probable", "median")


def cost_matrix(costs: Any, classes: Sequence[Any]) -> np.ndarray:
    """Return costs as (true, predicted). In a dict, a right answer costs 0 unless given."""
    if isinstance(costs, pd.DataFrame):
        costs = costs.to_dict(orient="index")
    classes = as_named(costs, classes)
    rows = [
        by_class(row, as_named(row, classes), f"costs[{label!r}]", np.nan)
        for label, row in zip(classes, by_class(costs, classes, "costs"), strict=True)
    ]
    try:
        matrix = np.array(rows, float)
    except (TypeError, ValueError):
        raise ValueError("costs must hold numbers.") from None
    np.fill_diagonal(matrix, np.nan_to_num(matrix.diagonal()))
    if (gaps := np.argwhere(~np.isfinite(matrix))).size:
        true, predicted = (classes[k] for k in gaps[0])
        raise ValueError(f"costs has no finite cost for predicting {predicted!r} for a {true!r}.")
    return matrix


def decide(
    probabilities: np.ndarray,
    classes: Sequence[Any],
    order: Sequence[int],
    decision: Any,
    costs: Any,
) -> np.ndarray:
    """Return positions in `classes`. `order` lists those positions from lowest to highest."""
    if checks.choice(decision, "decision", DECISIONS) == "median":
        if costs is not None:
            raise ValueError("Give either costs or decision='median', not both.")
        return np.asarray(order)[(np.cumsum(probabilities[:, order], axis=1) < 0.5).sum(axis=1)]
    if costs is None:
        return probabilities.argmax(axis=1)
    return (probabilities @ cost_matrix(costs, classes)).argmin(axis=1)


def check(target: Variable, decision: Any, costs: Any) -> None:
    """Refuse before a fit what `decide` would refuse after it."""
    with blaming("decision"):
        checks.choice(decision, "decision", DECISIONS)
    with blaming("costs"):
        decide(
            np.zeros((0, target.size)), sorted(target.classes), range(target.size), decision, costs
        )
    if decision == "median" and not target.ordered and target.size > 2:
        raise InputError(f"decision='median' needs a class_order for {target.name!r}.", "decision")
