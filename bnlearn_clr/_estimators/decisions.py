"""Arguments that are given by class, and the way from probabilities to a decision."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from bnlearn_clr._base.messages import listing
from bnlearn_clr._data import cells
from bnlearn_clr._knowledge import checks

DECISIONS = ("most-probable", "median")


def by_class(given: Any, classes: Sequence[Any], where: str, default: Any = None) -> list[Any]:
    """Put a dict by label, or a list that already follows `classes`, in that order."""
    if not isinstance(given, Mapping | pd.Series):
        if len(values := checks.several(given)) != len(classes):
            raise ValueError(f"{where} needs an entry for each of the classes {listing(classes)}.")
        return values
    labels = [cells.plain(label, where) for label in dict(given)]
    places = cells.positions(labels, classes)
    if set(places) == {-1} and list(classes) == list(range(len(labels))):
        places = [sorted(labels).index(label) for label in labels]  # y was recoded alphabetically
    if -1 in places or (default is None and len(set(places)) < len(classes)):
        raise ValueError(
            f"{where} names {listing(labels)}, but the classes are {listing(classes)}."
        )
    found = dict(zip(places, dict(given).values(), strict=True))
    return [found.get(place, default) for place in range(len(classes))]


def class_shares(class_prior: Any, classes: Sequence[Any]) -> np.ndarray:
    given = by_class(class_prior, classes, "class_prior")
    shares = np.array([checks.number(share, "Each share of class_prior") for share in given])
    if abs(shares.sum() - 1) > 1e-6:
        raise ValueError(f"The shares of class_prior must sum to 1, not {shares.sum():g}.")
    return shares / shares.sum()


def cost_matrix(costs: Any, classes: Sequence[Any]) -> np.ndarray:
    """Return costs as (true, predicted). In a dict, a right answer costs 0 unless given."""
    if isinstance(costs, pd.DataFrame):
        costs = costs.to_dict(orient="index")
    rows = [
        by_class(row, classes, f"costs[{label!r}]", np.nan)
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
    shares: np.ndarray, classes: Sequence[Any], order: Sequence[int], decision: Any, costs: Any
) -> np.ndarray:
    """Return positions in `classes`. `order` lists those positions from lowest to highest."""
    if checks.choice(decision, "decision", DECISIONS) == "median":
        if costs is not None:
            raise ValueError("Give either costs or decision='median', not both.")
        return np.asarray(order)[(np.cumsum(shares[:, order], axis=1) < 0.5).sum(axis=1)]
    if costs is None:
        return shares.argmax(axis=1)
    return (shares @ cost_matrix(costs, classes)).argmin(axis=1)
