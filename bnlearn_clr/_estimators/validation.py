"""From a fitted classifier and new rows to the tables that a run would make of them."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bnlearn_clr._core.messages import InputError, blaming, warn
from bnlearn_clr._core.wording import counted
from bnlearn_clr._data.follow_up import follow_up_of
from bnlearn_clr._data.follow_up_slips import warn_of_other_order
from bnlearn_clr._data.frames import as_frame, as_series, checked_weights, computed, refuse_no_rows
from bnlearn_clr._data.knowledge import checks
from bnlearn_clr._data.knowledge.names import Names
from bnlearn_clr._data.partitions import partitioned
from bnlearn_clr._data.row_order import in_one_order
from bnlearn_clr._estimators.decisions import cost_matrix
from bnlearn_clr._estimators.new_rows import class_codes, named_frame, warn_of_absent, weighting_of
from bnlearn_clr._terms.model import TermModel
from bnlearn_clr._validation.censoring import Censoring
from bnlearn_clr._validation.columns import DeclaredColumn
from bnlearn_clr._validation.drift import effective_weights, flag_drift
from bnlearn_clr._validation.evidence import Evidence
from bnlearn_clr._validation.findings import Finding, censored, some
from bnlearn_clr._validation.metrics import METRICS, Answers
from bnlearn_clr._validation.result import Validation
from bnlearn_clr._validation.sampling import Sampling, interval_columns
from bnlearn_clr._validation.subgroups import MOST_SUBGROUP_COLUMNS, Subgroups
from bnlearn_clr._validation.tables import NamedTables, forecast_tables, validation_tables
from bnlearn_clr._validation.tested import Forecast, Tested, events_of
from bnlearn_clr._validation.trained_column import TrainedColumn


def validate(
    classifier: Any,
    X: Any,
    y: Any,
    sample_weight: Any,
    subgroups: Any,
    thresholds: Any,
    follow_up: Any,
) -> Validation:
    with blaming("thresholds"):
        thresholds = [checks.proportion(t, "A threshold") for t in checks.several(thresholds)]
    *given, subgroups = _paired(X, subgroups, y=y, sample_weight=sample_weight, follow_up=follow_up)
    rows = _Rows(classifier, *given)
    with blaming("subgroups"):
        groups = rows.subgroups(subgroups)
    parts = defaultdict(list)
    judge = rows.outcome_tables if rows.metrics else rows.forecast_tables
    for name, table in (*judge(groups, thresholds), ("drift", rows.drift())):
        parts[name].append(table.assign(model=""))
    evidence = Evidence(
        *(rows.target.name, rows.target.classes, rows.target.ordered, rows.costs, rows.metrics),
        models=[""],
        tables={name: pd.concat(tables, ignore_index=True) for name, tables in parts.items()},
        has_chosen_subgroups=subgroups is not None,
        horizon=rows.target.horizon,
    )
    return Validation(evidence, [*rows.notes(evidence.table("drift"))], classifier.history_)


def _paired(X: Any, subgroups: Any, **columns: Any) -> list[Any]:
    """`X`, the columns and the subgroups, in memory and with their rows in one order."""
    if isinstance(subgroups, Mapping):
        groups = {f"subgroups[{name!r}]": values for name, values in subgroups.items()}
        given = [*map(computed, in_one_order(X, **columns, **groups))]
        n_others = 1 + len(columns)
        return [*given[:n_others], dict(zip(subgroups, given[n_others:], strict=True))]
    if isinstance(subgroups, list | tuple | set | pd.Index) and _may_be_names(subgroups, X):
        return [*map(computed, in_one_order(X, **columns)), subgroups]
    return [*map(computed, in_one_order(X, **columns, subgroups=subgroups))]


def _may_be_names(keys: Collection[Any], X: Any) -> bool:
    """As in `_grouping_columns`, more keys than a lazy table has columns are its rows' groups."""
    return not partitioned(X) or len(keys) <= X.shape[1]


def accuracy_by_horizon(
    classifier: Any, X: Any, y: Any, sample_weight: Any, follow_up: Any
) -> float:
    if follow_up is None:
        horizon = classifier._class_horizon()
        raise InputError(
            f"A horizon needs a follow-up, to tell the event {horizon}. "
            "Give follow_up. A search or a cross-validation passes it to score only after "
            "sklearn.set_config(enable_metadata_routing=True).",
            "follow_up",
        )
    rows = _Rows(classifier, X, y, sample_weight, follow_up)
    return 1 - METRICS["error"].score(rows.answers)


class _Rows:
    """The rows with a weight above 0, and what the model says of them.

    `actual` is -1 where a row has no outcome. There are `metrics` if any row has one. With a
    horizon it is the outcome by then, and 0 in a censored row, whose outcome has no weight.
    """

    def __init__(self, classifier: Any, X: Any, y: Any, sample_weight: Any, follow_up: Any) -> None:
        model: TermModel = classifier._effects.model
        self.names: Names = classifier._names
        self.target = model.variables[model.target]
        self.trained = _trained_columns(model, self.names.columns)
        self.learned_blanks = [own.name for own in model.variables if own.has_blank]
        self.left_out = [own.name for own in model.variables if own.is_left_out]
        self.bins = self.names.mapping(classifier._arguments["bins"], "bins", lambda _, cuts: cuts)

        given = named_frame(classifier, self.names, X)
        refuse_no_rows(given)
        weights, actual = checked_weights(sample_weight, len(given)), np.full(len(given), -1)
        if not weights.any():
            raise InputError("Every weight is 0, so no row is left to judge by.", "sample_weight")
        if y is not None:
            actual = class_codes(y, self.target, classifier.missing_values, len(given))
        self.kept = weights > 0
        time = follow_up_of(follow_up, self.target.horizon, self.kept & (actual >= 0))
        self.given, self.weights, self.actual = given, weights[self.kept], actual[self.kept]
        self.n_blank = 0 if y is None else int((self.actual < 0).sum())
        if self.n_blank:
            warn(self._blank_outcomes())
        used = (name for name, column in self.trained.items() if not column.variable.ignored)
        self.absent = [name for name in used if name not in given]
        if self.absent:
            warn_of_absent(self.absent, [name for name in given if name not in self.names])
        self.frame = given.reindex(columns=self.names.columns)[self.kept]

        order, proba = classifier._order(), classifier._probabilities(classifier._codes(self.frame))
        self.proba, self.costs = proba[:, order], None
        self.predicted = np.argsort(order)[
            classifier.classes_.searchsorted(classifier._decide(proba))
        ]
        if classifier.costs is not None:
            costs = cost_matrix(classifier.costs, classifier.classes_.tolist())
            self.costs = costs[np.ix_(order, order)]
        weighting = weighting_of(classifier)
        self.sampling = Sampling.of(self.frame, self.actual + 1, self.weights, weighting, None)
        self.events = events_of(self.target.classes, self.target.ordered)
        if time is not None:
            warn_of_other_order(follow_up, y)
            self._censor(time[self.kept])

    @property
    def answers(self) -> Answers:
        """Those of the rows that have an outcome."""
        rows = np.flatnonzero(self.actual >= 0)
        weights = self.sampling.outcome_weights(rows, self.weights[rows])
        return Answers(
            self.actual[rows], self.predicted[rows], self.proba[rows], weights, self.costs
        )

    @property
    def metrics(self) -> list[str]:
        if (self.actual < 0).all():
            return []
        ranked = ["rps"] * (self.target.ordered and self.target.size > 2)
        return ["log_loss", "auc", "brier", "error", *ranked, *["cost"] * (self.costs is not None)]

    def outcome_tables(self, subgroups: Subgroups, thresholds: Sequence[float]) -> NamedTables:
        rows = np.flatnonzero(self.actual >= 0)
        tested = Tested([rows], [self.answers], self.sampling)
        scores = {"rows": self.sampling.count(rows)}
        for name in self.metrics:
            estimate = tested.over_folds(METRICS[name].linearize)
            scores |= interval_columns(name, estimate.score_interval(METRICS[name]))
        yield "scores", pd.DataFrame([scores])
        yield from validation_tables(tested, self.events, subgroups, self.metrics, thresholds)

    def forecast_tables(self, subgroups: Subgroups, thresholds: Sequence[float]) -> NamedTables:
        rows = np.arange(len(self.frame))
        yield "scores", pd.DataFrame([{"rows": self.sampling.count(rows)}])
        for event in self.events:
            forecast = Forecast(rows, event.risk(self.proba), self.weights, self.sampling)
            yield from forecast_tables(forecast, event, subgroups, thresholds, self.costs)

    def drift(self) -> pd.DataFrame:
        weights = effective_weights(np.arange(len(self.frame)), self.weights, self.sampling)
        rows = [
            {"name": name, **column.drift(self.frame[name], weights)}
            for name, column in self.trained.items()
        ]
        return flag_drift(pd.DataFrame(rows).assign(dataset="", kind="column", fold=1))

    def notes(self, drift: pd.DataFrame) -> Iterator[Finding]:
        if self.absent:
            yield Finding("data", "check", f"The rows lack {some(self.absent)}, taken as blank.")
        yield from _unmeasured(drift, self.absent, self.learned_blanks)
        if self.n_blank:
            yield Finding("data", "check", self._blank_outcomes())
        if self.sampling.censoring and self.target.horizon:
            yield from censored(self.sampling.censoring, self.target.horizon)
        if old := [name for name, column in self.trained.items() if column.lacks_range]:
            text = (
                f"The model holds no training range for {some(old)}, so numbers beyond it are not "
                "counted, nor any training blanks that it summed out. Its file is of an early "
                "format; refit to get them."
            )
            warn(text)
            yield Finding("data", "note", text)

    def subgroups(self, asked: Any) -> Subgroups:
        """By default, of the first columns that the model reads and that vary."""
        if asked is None:
            read = (name for name, own in self.trained.items() if not own.variable.ignored)
            varied = [name for name in read if self.frame[name].nunique(dropna=False) > 1]
            asked = varied[:MOST_SUBGROUP_COLUMNS]
        return {
            name: self._declared(name, values[self.kept]).subgroups(self.weights)
            for name, values in _grouping_columns(asked, self.given, self.names).items()
        }

    def _censor(self, time: np.ndarray) -> None:
        assert self.target.horizon is not None
        columns = [  # not an id or a counter, which in a sorted file would tell the time itself
            self._declared(name, self.frame[name])
            for name, own in self.trained.items()
            if not own.variable.ignored or name in self.left_out
        ]
        known, horizon = self.actual >= 0, self.target.horizon.time
        censoring = Censoring.of(
            time, self.actual == 1, horizon, self.weights * known, self.sampling.counts, columns
        )
        self.actual = np.where(known, censoring.occurred, -1)
        self.sampling = replace(self.sampling, censoring=censoring)

    def _declared(self, name: str, values: pd.Series) -> DeclaredColumn:
        own = self.trained[name].variable if name in self.trained else None
        if own is None or own.ignored:
            levels = [*values.cat.categories] if values.dtype == "category" else []
            return DeclaredColumn(name, values, levels=levels)
        cuts = self.bins.get(name)
        return DeclaredColumn(
            name,
            values,
            is_categorical=not own.is_number,
            levels=() if own.is_number else own.states[: own.n_levels],
            cuts=own.edges if own.edges and isinstance(cuts, list | tuple) else (),
            blanks=(*own.missing_values, *own.coding.nines),
            specials=own.special_values,
        )

    def _blank_outcomes(self) -> str:
        if self.n_blank == len(self.actual):
            return "No row has an outcome, so there is only what needs none."
        return f"The outcome is blank in {counted(self.n_blank, 'row')}, which only drift counts."


def _unmeasured(drift: pd.DataFrame, absent: list[str], learned: list[str]) -> Iterator[Finding]:
    """Columns that have turned blank. Other drift may be larger, and must not hide them."""
    names = [*drift["name"][drift["drifted"] & (drift["blank"] - drift["train_blank"] > 0.5)]]
    if present := [name for name in names if name not in absent]:
        text = f"Most or all rows are blank in {some(present)}, unlike the training rows."
        yield Finding("drift", "check", text)
    if telling := [name for name in names if name in learned]:
        text = (
            f"A blank in {some(telling)} moves the risk as it did in the training rows. That "
            "misleads if these rows are blank only because it is not measured here."
        )
        yield Finding("drift", "check", text)


def _trained_columns(model: TermModel, names: Sequence[str]) -> dict[str, TrainedColumn]:
    numbers = {variable.name: v for v, variable in enumerate(model.variables)}
    n_rows = float(model.counts.count(()))
    return {
        name: TrainedColumn.of(model.variables[v], model.counts.count((v,)), n_rows)
        for name, v in ((name, numbers[name]) for name in names)
    }


def _grouping_columns(asked: Any, given: pd.DataFrame, names: Names) -> dict[str, pd.Series]:
    """From columns' names, or from each row's group: as one column, a dict or a frame of them."""
    keys = checks.several(asked)
    if isinstance(asked, Mapping):
        columns = dict(asked)
    elif hasattr(asked, "columns"):
        columns = dict(as_frame(asked)[0].items())
    elif any(isinstance(key, pd.Series | np.ndarray | list) for key in keys):
        raise TypeError("subgroups takes several columns as their names, or as a dict or a frame.")
    elif len(keys) > given.shape[1] or len(keys) == len(given) > len({*keys} & {*given.columns}):
        columns = {getattr(asked, "name", None) or "subgroup": asked}
    else:
        if not names.own_names:
            keys = [names.node(key, "subgroups") if key not in given else key for key in keys]
        known = Names(tuple(given.columns))
        return {name: given[name] for name in (known.node(key, "subgroups") for key in keys)}
    for name, values in columns.items():
        series = as_series(values)
        columns[name] = series = pd.Series(values) if series is None else series
        if len(series) != len(given):
            raise ValueError(f"subgroups has {len(series)} rows of {name!r}, and X {len(given)}.")
    return {str(name): values for name, values in columns.items()}
