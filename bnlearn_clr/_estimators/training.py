"""From the user's table and declarations to encoded rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bnlearn_clr._base.messages import warn
from bnlearn_clr._data import cells
from bnlearn_clr._data.binning import BinRule
from bnlearn_clr._data.columns import ColumnReader, Declarations
from bnlearn_clr._data.copies import copies_as_weights
from bnlearn_clr._data.data import Data
from bnlearn_clr._data.frames import as_frame, as_weights
from bnlearn_clr._knowledge import checks
from bnlearn_clr._knowledge.signs import Names, Signs, read_signs
from bnlearn_clr._knowledge.target import as_labels, learn_target


def read_declarations(settings: Any, names: Names, signs: Signs) -> Declarations:
    """Read the arguments about columns, which every estimator has."""
    declared = Declarations(
        levels=names.mapping(
            settings.levels,
            "levels",
            lambda name, values: checks.ordered_values(values, f"levels[{name!r}]"),
        ),
        bins=names.mapping(
            settings.bins, "bins", lambda name, values: checks.cuts(values, f"bins[{name!r}]")
        ),
        missing_values=names.mapping(settings.missing_values, "missing_values", _missing_values),
        categorical={names.node(k, "categorical") for k in checks.several(settings.categorical)},
        signed=signs.nodes,
        blank_is_state=checks.choice(settings.missing, "missing", ("state", "marginalize"))
        == "state",
    )
    for name in declared.bins:
        if name in declared.levels or name in declared.categorical or name == names.target:
            raise ValueError(
                f"{name!r} has bins, so it cannot be categorical, have levels or be y."
            )
    return declared


def _missing_values(name: str, values: Any) -> tuple[Any, ...]:
    plain = (
        value if isinstance(value, float) and np.isinf(value) else cells.plain(value, name)
        for value in checks.several(values)
        if value is not None and value == value
    )
    return tuple(str(value) if isinstance(value, cells.DATES) else value for value in plain)


def refuse_no_rows(frame: pd.DataFrame, declared: Declarations | None = None) -> None:
    """No rows will do only where every state is declared."""
    if len(frame):
        return
    message = f"The table is empty: found 0 sample(s) (shape={frame.shape})"
    if declared is None:
        raise ValueError(f"{message} while a minimum of 1 is required.")
    for name, column in frame.items():
        if name not in {*declared.levels, *declared.bins} and column.dtype != "category":
            raise ValueError(f"{message}, and column {name!r} has no declared levels.")


@dataclass(frozen=True)
class Training:
    """A classifier's input, checked but not yet encoded."""

    frame: pd.DataFrame
    labels: pd.Series
    weights: np.ndarray
    names: Names
    signs: Signs
    declared: Declarations
    class_order: tuple[Any, ...] | None

    @classmethod
    def read(cls, settings: Any, X: Any, y: Any, sample_weight: Any) -> "Training":
        frame, own_names = as_frame(X)
        labels = as_labels(y)
        if len(labels) != len(frame):
            raise ValueError(
                f"Found inconsistent numbers of samples: X has {len(frame)} rows, y {len(labels)}."
            )
        names = Names(tuple(frame.columns), _class_name(settings, labels, frame), own_names)
        signs = read_signs(settings.monotone, names)
        declared = read_declarations(settings, names, signs)
        order = declared.levels.get(str(names.target))
        if settings.class_order is not None:
            order = checks.ordered_values(settings.class_order, "class_order")
        return cls(
            frame, labels, as_weights(sample_weight, len(frame)), names, signs, declared, order
        )

    def encode(self, rule: BinRule, *, validated: bool = False) -> Data:
        """`validated` says that the fit will hold some rows out."""
        name, kept = str(self.names.target), np.flatnonzero(self.weights)
        target = learn_target(
            self.labels if len(kept) == len(self.labels) else self.labels.iloc[kept],
            name,
            self.class_order,
            self.declared.missing_values.get(name, ()),
            signed=bool(self.signs.columns) or name in self.signs.nodes,
        )
        known = target.codes >= 0
        if not known.all():
            warn(f"{np.count_nonzero(~known):,} row(s) have no class, and were dropped.")
        kept, classes = kept[known], target.codes[known]
        frame = self.frame if len(kept) == len(self.frame) else self.frame.iloc[kept]
        reader = ColumnReader(self.declared, rule, classes, self.weights[kept])
        columns = [reader.learn(str(name), column) for name, column in frame.items()]
        data = Data.from_columns([*columns, (target.variable, classes)], reader.weights, name)
        return copies_as_weights(data, frame) if validated else data


def _class_name(settings: Any, labels: pd.Series, frame: pd.DataFrame) -> str:
    name = settings.class_name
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
