"""What the two classifiers share: the steps of a fit, and everything that follows from one."""

from collections.abc import Iterable, Mapping, Set
from contextlib import AbstractContextManager
from dataclasses import replace
from decimal import Decimal
from typing import TYPE_CHECKING, Any, Self

import networkx as nx
import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils import estimator_html_repr
from sklearn.utils.validation import check_consistent_length, check_is_fitted

from bnlearn_clr._core.files import FilePath
from bnlearn_clr._core.messages import FitWarning, blaming, warn
from bnlearn_clr._core.running import Runner, running
from bnlearn_clr._data import cells, times
from bnlearn_clr._data.frames import as_labels, as_weights
from bnlearn_clr._data.knowledge import checks
from bnlearn_clr._data.knowledge.by_class import read_class_prior
from bnlearn_clr._data.knowledge.classes import without_blanks
from bnlearn_clr._data.knowledge.knowledge import Knowledge, read_missing_values
from bnlearn_clr._data.knowledge.names import Names
from bnlearn_clr._data.knowledge.ranks import refuse_doubtful_labels
from bnlearn_clr._data.knowledge.wrappers import UNWRAPPED, Wrappers
from bnlearn_clr._data.partitions import partitioned
from bnlearn_clr._data.row_order import in_one_order, warn_of_loose_order
from bnlearn_clr._estimators import decisions
from bnlearn_clr._estimators.explaining import ExplainMixin
from bnlearn_clr._estimators.exporting import ExportMixin
from bnlearn_clr._estimators.forgetting import forgetting_rows
from bnlearn_clr._estimators.learners.learner import Fit, Method
from bnlearn_clr._estimators.learners.rows import LabelledRows
from bnlearn_clr._estimators.matching import is_matched, matched_frame
from bnlearn_clr._estimators.partitioned import by_partition
from bnlearn_clr._estimators.predictor import Predictor
from bnlearn_clr._estimators.revising import ReviseMixin
from bnlearn_clr._estimators.training import read_training
from bnlearn_clr._explain.effects import Effects
from bnlearn_clr._io.archive import write_archive
from bnlearn_clr._network.bayes_net import BayesNet
from bnlearn_clr._network.network import Network
from bnlearn_clr._network.provenance_records import network_record
from bnlearn_clr._terms.model import TermModel
from bnlearn_clr._terms.records import to_record

if TYPE_CHECKING:
    from bnlearn_clr._validation.result import Validation


class NetworkClassifier(
    ExplainMixin, ExportMixin, ReviseMixin, Predictor, ClassifierMixin, BaseEstimator
):
    _KIND: str
    _FITS_NO_ROWS = False
    __metadata_request__score = {"follow_up": True}  # noqa: RUF012
    class_prior: Any
    missing_values: Any

    def fit(self, X: Any, y: Any, sample_weight: Any = None, follow_up: Any = None) -> Self:
        """Learn the network. `weighting` says what a weight means.

        With a `horizon`, `y` says whether the event ended each row's `follow_up`.
        """
        with self._running(X) as runner:
            rows, knowledge = self._read(X, y, sample_weight, follow_up)
            method = self._choose_method(knowledge)
            fit = method.learner.fit(rows, knowledge, runner)
            model, network = forgetting_rows(fit.model, fit.network, method.name)
        if runner.ran_out:
            warn(
                f"max_time={runner.seconds:g} ran out: this is the best network so far.", FitWarning
            )
        results = {"method": method.name, "method_reason": method.reason, **self._summarize(fit)}
        self._adopt(model, network, knowledge.names, results)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the network's exact posterior, with a column for each of `classes_`.

        The rows of a Dask table stay on its workers, here and in `predict`.
        """
        if partitioned(X):
            return by_partition(self.predict_proba, X)
        return self._probabilities(self._encode(X)[0])

    def predict_interval(self, X: Any, level: float = 0.9) -> tuple[np.ndarray, np.ndarray]:
        """Return the lower and upper ends of a credible interval around each of `predict_proba`.

        It tells how far the training rows leave each probability in doubt, if the model's form is
        right.
        """
        with blaming("level"):
            level = checks.proportion(level, "level")
        codes, _ = self._encode(X)
        model, network = self._effects.model, self.network_._net
        if model.uncertainty is None:
            raise ValueError("This model does not hold what intervals need. Refit it to get them.")
        fitted, order = network.posterior(codes, model.target), np.argsort(self._order())
        hidden = model.hidden_variances(codes)
        lower, upper = model.uncertainty.bounds(network, model.target, codes, fitted, level, hidden)
        return np.minimum(lower, fitted)[:, order], np.maximum(upper, fitted)[:, order]

    def predict(self, X: Any) -> np.ndarray:
        """Return the most probable class, the median class, or that of least expected cost."""
        if partitioned(X):
            return by_partition(self.predict, X)
        return self._decide(self.predict_proba(X))

    def score(self, X: Any, y: Any, sample_weight: Any = None, follow_up: Any = None) -> float:
        """Return the accuracy of `predict`. As in `fit`, a row without a class does not count.

        With a horizon it is that of the outcome by then, allowing for censoring as `validate` does.
        """
        check_is_fitted(self)
        X, y, sample_weight, follow_up = in_one_order(
            X, y=y, sample_weight=sample_weight, follow_up=follow_up
        )
        if follow_up is not None or self._class_horizon():
            from bnlearn_clr._estimators.validation import accuracy_by_horizon  # slow to load

            return accuracy_by_horizon(self, X, y, sample_weight, follow_up)
        predicted, labels = np.asarray(self.predict(X)), as_labels(y)
        check_consistent_length(predicted, labels)
        blanks = read_missing_values((self.missing_values or {}).get(self.class_name_), "y")
        index, values = cells.distinct(labels, self.class_name_, blanks)
        states = self.network_.states(self.class_name_)
        codes, kept = cells.positions(values, states), without_blanks([*states, *values])
        pairs = list(zip(values, codes, strict=True))
        known = np.array([*(code >= 0 or value in kept for value, code in pairs), False])[index]
        spelled = [value if code < 0 else self.class_order_[code] for value, code in pairs]
        weights = as_weights(sample_weight, len(known))[known]
        predicted, truth = predicted[known], np.array([spelled[i] for i in index[known]])
        if isinstance(self.classes_[0], pd.Interval | bytes):  # scikit-learn's metrics refuse these
            return float(np.average(predicted == truth, weights=weights))
        return float(accuracy_score(truth, predicted, sample_weight=weights))

    def validate(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        subgroups: Any = None,
        thresholds: Any = None,
        follow_up: Any = None,
    ) -> "Validation":
        """Judge this model on these rows, with no refit. Without `y`, only what needs no outcome.

        The result has `scores`, `calibration`, `thresholds`, `subgroups`, `drift` and `export`.
        `X` may have other columns too, and one that it lacks counts as blank. `subgroups` names
        columns of `X`, or gives each row's group. `thresholds` are the risks at which to flag.
        A model with a horizon needs each row's `follow_up` beside `y`, and allows for censoring.
        """
        check_is_fitted(self)
        from bnlearn_clr._estimators.validation import validate  # SciPy's statistics load slowly

        return validate(self, X, y, sample_weight, subgroups, thresholds, follow_up)

    def discretize(self, X: Any) -> pd.DataFrame:
        """Return `X` as the network's state names. A value that is summed out is NA."""
        codes, index = self._encode(X)
        network = self.network_
        states = {
            name: network._net.node(name).variable.decode(codes[network._net.numbers[name]])
            for name in self._columns
        }
        return pd.DataFrame(states, index, dtype=object)

    def save(self, path: FilePath) -> None:
        """Write a file that `bnlearn_clr.load` reads. It states the arguments of the fit."""
        check_is_fitted(self)
        # A model from an old file may still hold its rows.
        model, network = forgetting_rows(self._effects.model, self.network_._net, self.method_)
        deciding = {"costs": self.costs, "decision": self.decision}  # `predict` reads these anew
        record = {
            "kind": self._KIND,
            "arguments": self._arguments | _plain(deciding),
            "class_name": self.class_name_,
            "columns": list(self._columns),
            "own_names": hasattr(self, "feature_names_in_"),
            "column_labels": self._names.labels,
            "results": self._results,
            **network_record(network),
            **to_record(model),
        }
        write_archive(path, record)

    def __sklearn_clone__(self) -> Self:
        """A wrapper may send the clone to another process, from which it cannot be seen."""
        twin = super().__sklearn_clone__()
        if (wrappers := Wrappers.around(self)) != UNWRAPPED:
            twin._wrappers = wrappers
        return twin

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "network_")

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        if not self.__sklearn_is_fitted__():
            return super()._repr_mimebundle_(**options)
        return {"text/plain": repr(self), "text/html": self._html_repr()}

    def _html_repr(self) -> str:
        """What scikit-learn's `_repr_html_` shows: the network, once there is one."""
        if not self.__sklearn_is_fitted__():
            return estimator_html_repr(self)
        from bnlearn_clr.plots._notebook import network_html

        return network_html(self)

    def _choose_method(self, knowledge: Knowledge) -> Method:
        raise NotImplementedError

    def _running(self, X: Any) -> AbstractContextManager[Runner]:
        return running(progress=partitioned(X))

    def _summarize(self, fit: Fit) -> dict[str, Any]:
        """What a saved file keeps of the fit, beyond the network and the method."""
        raise NotImplementedError

    def _read(
        self, X: Any, y: Any, sample_weight: Any, follow_up: Any
    ) -> tuple[LabelledRows, Knowledge]:
        rows, knowledge = read_training(
            vars(self),
            X,
            y,
            sample_weight,
            follow_up,
            may_be_empty=self._FITS_NO_ROWS,
            wrappers=Wrappers.around(self),
        )
        decisions.check(rows.target, self.decision, self.costs)
        readings = knowledge.class_order, knowledge.names.wrappers.labels
        for name in ("costs", "class_prior"):
            with blaming(name):
                refuse_doubtful_labels(getattr(self, name), rows.target.classes, name, *readings)
        if self.class_prior is not None:
            with blaming("class_prior"):
                read_class_prior(self.class_prior, rows.target.classes)
        return rows, knowledge

    def _check(self, X: Any, y: Any, sample_weight: Any, follow_up: Any = None) -> Knowledge:
        """Refuse what `fit` would, without learning anything."""
        self._running(X)
        rows, knowledge = self._read(X, y, sample_weight, follow_up)
        self._choose_method(knowledge).learner.prepare(rows, knowledge)
        return knowledge

    def _adopt(
        self, model: TermModel, network: BayesNet, names: Names, results: Mapping[str, Any]
    ) -> None:
        self.__dict__.pop("_wrappers", None)
        self._hold(Network(network), replace(names, wrappers=UNWRAPPED))
        self._effects = Effects(model, names.columns)
        self.dag_: nx.DiGraph = self.network_._visible_graph()
        self.bin_edges_ = self.network_.bin_edges
        self.n_features_in_ = len(names.columns)
        if names.own_names:
            self.feature_names_in_ = np.array(names.columns, object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_
        self._results, self._arguments = results, _plain(self.get_params(deep=False))
        if horizon := self._class_horizon():
            self._arguments["horizon"] = horizon.argument
        self.method_, self.method_reason_ = str(results["method"]), str(results["method_reason"])

    def _encode(self, X: Any) -> tuple[np.ndarray, pd.Index]:
        check_is_fitted(self)
        if not is_matched(self._names, X):
            warn_of_loose_order(X)
            X = matched_frame(self, self._names, X)
        return self._codes(X), X.index


def _plain(value: Any) -> Any:
    """An argument in the types that a saved file holds. A live random generator becomes None."""
    if isinstance(value, pd.DataFrame):
        value = value.to_dict(orient="index")
    elif isinstance(value, nx.Graph):
        value = list(value.edges())
    if isinstance(value, Mapping):
        return {_plain(key): _plain(item) for key, item in value.items()}
    if isinstance(value, pd.Series) and not isinstance(value.index, pd.RangeIndex):
        return _plain(value.to_dict())
    if isinstance(value, Iterable) and not isinstance(value, str | bytes):
        items = sorted(value, key=repr) if isinstance(value, Set) else value
        return (tuple if isinstance(value, tuple) else list)(map(_plain, items))
    if isinstance(value, np.random.RandomState | np.random.Generator):
        return None
    if isinstance(value, (bytes, Decimal, *times.DURATIONS, *times.DATES)):
        return cells.as_state(cells.plain(value, "an argument"))
    if isinstance(value, np.generic):
        value = float(str(value)) if isinstance(value, np.floating) else value.item()
    return value if value is None or isinstance(value, str | int | float) else str(value)
