"""Revising a fitted classifier, without its training rows."""

from collections.abc import Callable

import pandas as pd

from bnlearn_clr._explain.effects import Effects


class ReviseMixin:
    _terms: Callable[[], Effects]

    @property
    def history_(self) -> pd.DataFrame:
        """A row for each `revision` since the fit, oldest first, with its `detail` in words."""
        history = [*self._terms().model.history]
        return pd.DataFrame(history, columns=["revision", "detail"], dtype=object)
