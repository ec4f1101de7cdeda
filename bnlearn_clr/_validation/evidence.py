"""What one data set says of some models, as the findings and the page read it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bnlearn_clr._core.wording import as_suffix
from bnlearn_clr._data.horizon import Horizon


@dataclass(frozen=True)
class Evidence:
    """`tables` are named as a run's files, and have the column `model`.

    The `models` come best first. A lone model may be named "". `classes` are in their order.
    """

    target: str
    classes: Sequence[Any]
    ordered: bool
    costs: np.ndarray | None
    metrics: Sequence[str]
    models: Sequence[str]
    tables: Mapping[str, pd.DataFrame]
    has_chosen_subgroups: bool
    horizon: Horizon | None = None

    @property
    def by_horizon(self) -> str:
        """Words to follow an event's name, if there is a horizon."""
        return as_suffix(self.horizon)

    def label(self, event: Any) -> str:
        return f"{self.target} = {event}{self.by_horizon}"

    def table(self, name: str, **keys: Any) -> pd.DataFrame:
        return rows_of(self.tables, name, **keys)


def rows_of(tables: Mapping[str, pd.DataFrame], name: str, **keys: Any) -> pd.DataFrame:
    """The rows that have these values. A table that does not apply has none."""
    table = tables.get(name, pd.DataFrame(columns=[*keys]))
    matches = np.ones(len(table), bool)
    for key, value in keys.items():
        matches &= table[key].to_numpy() == value
    return table[matches]
