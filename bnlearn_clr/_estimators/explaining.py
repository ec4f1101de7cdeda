"""A fitted classifier in the forms that people read."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from bnlearn_clr._core.messages import FitWarning, blaming, unknown, warn
from bnlearn_clr._data import cells
from bnlearn_clr._data.horizon import Horizon
from bnlearn_clr._data.knowledge import checks
from bnlearn_clr._data.knowledge.names import Names
from bnlearn_clr._estimators.matching import matched_frame
from bnlearn_clr._explain import frames, rows
from bnlearn_clr._explain.effects import Effects
from bnlearn_clr._explain.families import split_by_family
from bnlearn_clr._network.network import Network
from bnlearn_clr._terms.model import NoTerms

_MOST_REASONS = 100  # unless there are more columns


class ExplainMixin:
    network_: Network
    class_name_: str
    class_order_: np.ndarray
    _columns: tuple[str, ...]
    _names: Names
    _effects: Effects
    _encode: Callable[[Any], tuple[np.ndarray, pd.Index]]

    def explain(
        self, X: Any, by: str = "family", *, label: Any = None, against: Any = None
    ) -> pd.DataFrame:
        """Split each row's log-odds of `label` against another class exactly.

        `by="term"` gives `intercept`, an entry per column and one per interaction. Each depends on
        its own columns only, and averages 0 over the training rows. What blanks add is in
        `summed out`. The default pair is the highest class against the lowest. For an ordinal
        logistic node, the log-odds is of `label` or beyond, against the classes on the other side.

        `by="family"` gives an entry for each node whose family holds the class. Families with a
        blank share the entry `(summed out)`. With three or more classes, the default pair is each
        row's most probable class against its next.

        The index is (row, label, against).
        """
        with blaming("by"):
            checks.choice(by, "by", ("family", "term"))
        codes, index = self._encode(X)
        pair = self._class_code(label), self._class_code(against)
        network, effects = self.network_._net, self._effects
        if by == "term":
            parts, first, second = rows.split_by_term(effects, network, codes, *pair)
        else:
            parts, first, second = split_by_family(network, effects.model.target, codes, *pair)
        levels = [index.to_flat_index(), self.class_order_[first], self.class_order_[second]]
        frame = pd.DataFrame(
            parts, pd.MultiIndex.from_arrays(levels, names=["row", "label", "against"])
        )
        if horizon := self._class_horizon():  # not as a column, since the columns add up
            frame.attrs["horizon"], frame.columns.name = str(horizon), f"log-odds {horizon}"
        return frame

    def effects(self, level: float = 0.9) -> pd.DataFrame:
        """Return the tables behind `explain(by="term")`, with a credible interval for each cell.

        The columns are `term`, `state`, `effect`, `lower`, `upper` and the training `rows`. An
        interaction's state is a tuple. With three or more classes there is also `class`.
        `attrs["columns"]` gives each term's input columns.
        """
        with blaming("level"):
            level = checks.proportion(level, "level")
        effects = self._terms()
        if effects.standard_errors is None:
            warn("This model does not hold what intervals need. Refit it to get them.", FitWarning)
        frame = frames.effects_frame(effects, level)
        return self._titled(frame, "log-odds of", 1) if len(self.class_order_) == 2 else frame

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each input column's share of the mean absolute effects over the training rows.

        An interaction counts equally for its columns. The shares sum to 1, or are all 0.
        """
        try:
            return self._terms().importances()
        except NoTerms as error:  # `hasattr` must be able to say no
            raise AttributeError(str(error)) from None

    def reasons(self, X: Any, n: int = 4, label: Any = None) -> pd.DataFrame:
        """Return the `n` columns that push each row most towards `label`, by default the event.

        `reason_1` is a column's name, and `size_1` what it adds to the log-odds beyond an average
        training row, with an equal share of its interactions. After all those pairs, `state_1` is
        the row's state in that column, as in `effects`. All three are NA once no column pushes.
        """
        (codes, index), code = self._encode(X), self._class_code(label)
        with blaming("n"):
            if checks.whole(n, "n", 1) > (most := max(len(self._columns), _MOST_REASONS)):
                raise ValueError(f"A row can have at most {most:,} reasons, not {n:,}.")
        towards = len(self.class_order_) - 1 if code is None else code
        pushes = rows.pushes(self._effects, self.network_._net, codes, towards)
        names, sizes, states = rows.strongest(self._effects, codes, pushes, n)
        table: dict[str, Any] = {}
        for rank in range(n):
            table[f"reason_{rank + 1}"] = names[:, rank]
            table[f"size_{rank + 1}"] = sizes[:, rank]
        for rank in range(n):  # as objects, or a state 3 would become 3.0 beside a blank
            table[f"state_{rank + 1}"] = pd.Series(states[:, rank], dtype=object)
        return self._titled(pd.DataFrame(table).set_axis(index), "reasons for", towards)

    def scorecard(
        self, points: float = 600, odds: float = 50, doubling: float = 20, *, label: Any = None
    ) -> pd.DataFrame:
        """Return the `points` and training `rows` of each `term` and `state`, for two classes.

        A row scores `points` at these `odds` on `label`, and `doubling` more at twice the odds.
        By default `label` is not the event, so that more points mean less risk. The columns that
        `max_columns` left out have no rows. Nor has a blank that is summed out: count about 0.
        """
        terms, scale = self._terms(), {"points": points, "odds": odds, "doubling": doubling}
        for name, value in scale.items():
            with blaming(name):
                scale[name] = checks.number(value, name, zero=name == "points")
        if len(self.class_order_) != 2:
            raise ValueError(
                f"A scorecard is for two classes, and this model has {len(self.class_order_)}. "
                "Use effects(), or fit one class against the rest."
            )
        code = self._class_code(label) or 0
        return self._titled(
            frames.scorecard_frame(terms, code, **scale), "points against", 1 - code
        )

    def _titled(self, frame: pd.DataFrame, words: str, code: int) -> pd.DataFrame:
        """Name the class that it speaks of, and any horizon, for a reader and for a program."""
        frame.attrs["event"] = event = self.network_.states(self.class_name_)[code]
        frame.columns.name = f"{words} {event}"
        if horizon := self._class_horizon():
            frame.attrs["horizon"], frame.columns.name = str(horizon), f"{words} {event} {horizon}"
            # A CSV file keeps only the columns. A wide one would crowd the others out of a print.
            frame["horizon"] = horizon.spelled(horizon.time) if horizon.duration else horizon.time
        return frame

    def _class_horizon(self) -> Horizon | None:
        return self.network_._net.node(self.class_name_).variable.horizon

    def _terms(self) -> Effects:
        check_is_fitted(self)
        return self._effects

    def _cells(self, X: Any) -> pd.DataFrame:
        """The raw values of `X`, under the names that the model knows its columns by."""
        check_is_fitted(self)
        return matched_frame(self, self._names, X).set_axis(self._columns, axis=1)

    def _class_code(self, label: Any) -> int | None:
        if label is None:
            return None
        states = self.network_.states(self.class_name_)
        if (code := cells.positions([label], states)[0]) < 0:
            raise unknown("class", label, states)
        return code
