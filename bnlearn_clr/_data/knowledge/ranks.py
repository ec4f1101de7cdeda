"""`cross_val_predict` and ensembles replace the labels of `y` by their ranks, 0, 1, 2, ...

They leave the arguments alone, which still speak of the labels. But a user's own 0 and 1 look just
the same, so labels are read as ranks only if the wrapper is seen, or if the doubt changes nothing.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from bnlearn_clr._core.messages import advice, listing
from bnlearn_clr._data import cells
from bnlearn_clr._data.knowledge.classes import natural_order


def as_ranks(order: Sequence[Any], shown: Sequence[int]) -> list[int]:
    """The order of numbers that `class_order` names by other labels, if it is beyond doubt."""
    places = list(range(len(order)))
    if (ranks := _ranks_of(order)) == places and natural_order(order) in (None, list(order)):
        return places
    raise ValueError(
        f"y holds {listing(sorted(shown))}, but class_order is {listing(order)}, and nothing says "
        f"which number is which class. If 0 is {order[0]!r}, "
        + advice("pass {class_order}. ", class_order=places)
        + "If the labels were numbered in sorted order, as by cross_val_predict or an ensemble, "
        + advice("pass {class_order}.", class_order=ranks if ranks != places else places[::-1])
    )


def as_named(given: Any, classes: Sequence[Any]) -> list[Any]:
    """The sorted classes, under the labels that this argument knows them by."""
    if isinstance(given, Mapping | pd.Series) and list(classes) == list(range(len(given))):
        labels = list(dict(given))
        if -1 in cells.positions(labels, classes):
            with suppress(TypeError):  # labels of mixed kinds were never ranked
                return [labels[place] for place in np.argsort(_ranks_of(labels))]
    return list(classes)


def refuse_doubtful_labels(
    given: Any, classes: Sequence[Any], where: str, *readings: Sequence[Any] | None
) -> None:
    """Refuse an argument by label, such as `costs`, that `as_named` could only guess at.

    Each of the `readings` lists labels that are known to stand for 0, 1, 2, ...
    """
    classes = sorted(classes)
    named = as_named(dict(given.T) if isinstance(given, pd.DataFrame) else given, classes)
    known = (classes, natural_order(named), *readings)
    if not any(cells.meanings(named) == cells.meanings(labels or ()) for labels in known):
        raise ValueError(
            f"y holds {listing(classes)}, but {where} names {listing(named)}, and nothing says "
            "which number is which class. Name the classes by their numbers."
        )


def _ranks_of(labels: Sequence[Any]) -> list[int]:
    """Where scikit-learn, which sorts the labels, puts each of them."""
    keys = labels if len(set(map(type, labels))) == 1 else [cells.plain(v, "y") for v in labels]
    return [sorted(keys).index(key) for key in keys]
