"""Arguments that give something for each class."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from bnlearn_clr._core.messages import listing
from bnlearn_clr._data import cells
from bnlearn_clr._data.knowledge import checks
from bnlearn_clr._data.knowledge.ranks import as_named


def by_class(given: Any, classes: Sequence[Any], where: str, default: Any = None) -> list[Any]:
    """Put a dict by label, or a list that already follows `classes`, in that order."""
    if not isinstance(given, Mapping | pd.Series):
        if len(values := checks.several(given)) != len(classes):
            raise ValueError(f"{where} needs an entry for each of the classes {listing(classes)}.")
        return values
    labels = [cells.plain(label, where) for label in dict(given)]
    places = cells.positions(labels, classes)
    if -1 in places or (default is None and len(set(places)) < len(classes)):
        raise ValueError(
            f"{where} names {listing(labels)}, but the classes are {listing(classes)}."
        )
    found = dict(zip(places, dict(given).values(), strict=True))
    return [found.get(place, default) for place in range(len(classes))]


def read_class_prior(class_prior: Any, states: Sequence[Any]) -> np.ndarray:
    """Return the probabilities in the order of `states`. A list follows the sorted classes."""
    classes = sorted(states)
    given = by_class(class_prior, as_named(class_prior, classes), "class_prior")
    probabilities = np.array([checks.number(p, "Each share of class_prior") for p in given])
    if abs(probabilities.sum() - 1) > 1e-6:
        raise ValueError(f"The shares of class_prior must sum to 1, not {probabilities.sum():g}.")
    return (probabilities / probabilities.sum())[[*map(classes.index, states)]]
