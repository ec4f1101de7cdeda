"""`cross_val_predict` and ensembles replace the labels of `y` by their ranks, 0, 1, 2, ...

They leave the arguments alone, which still speak of the labels. This translates them.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from bnlearn_clr._core.messages import listing, warn
from bnlearn_clr._data import cells


def ranks_of(labels: Sequence[Any]) -> list[int]:
    """Where scikit-learn, which sorts the labels, puts each of them."""
    keys = labels if len(set(map(type, labels))) == 1 else [cells.plain(v, "y") for v in labels]
    numbers = [cells.meaning(key) for key in sorted(keys)]
    if all(map(cells.is_number, numbers)) and numbers != sorted(numbers):
        warn(
            f"y holds ranks, and the labels {listing(sorted(keys))} are ranked as text. If the "
            "classes are numbers, write them as numbers in every argument."
        )
    return [sorted(keys).index(key) for key in keys]


def as_named(given: Any, classes: Sequence[Any]) -> list[Any]:
    """The sorted classes, under the labels that this argument knows them by."""
    if isinstance(given, Mapping | pd.Series) and list(classes) == list(range(len(given))):
        labels = list(dict(given))
        if -1 in cells.positions(labels, classes):
            with suppress(TypeError):  # labels of mixed kinds were never ranked
                return [labels[place] for place in np.argsort(ranks_of(labels))]
    return list(classes)


def with_ranked_blanks(
    y: pd.Series, name: str, order: Sequence[Any] | None, blanks: Sequence[Any]
) -> tuple[Sequence[Any] | None, Sequence[Any]]:
    """The class's order and its codes for a blank, in the terms of `y`. A code is ranked too."""
    if not blanks or y.name is not None or y.dtype.kind != "i":
        return order, blanks
    shown = np.unique(y).tolist()
    if shown != list(range(len(shown))):
        return order, blanks
    labels = [*(order or ()), *blanks]
    if order and -1 in cells.positions(shown, labels) and len(shown) == len(labels):
        with suppress(TypeError):
            ranks = ranks_of(labels)
            return ranks[: len(order)], ranks[len(order) :]
    if not order and len(shown) > 2 and max(cells.positions(blanks, shown)) < 0:
        warn(
            f"y holds 0 to {shown[-1]}, and none of the missing_values of {name!r}. If an ensemble "
            "or cross_val_predict numbered the classes, such a code is now learned as a class: "
            "drop its rows first, or pass class_order."
        )
    return order, blanks
