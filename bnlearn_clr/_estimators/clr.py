"""The classifier that is one constrained logistic node."""

from collections.abc import Mapping
from typing import Any, Self

import pandas as pd

from bnlearn_clr._base.running import running
from bnlearn_clr._cpd_factory.family import MODELS
from bnlearn_clr._cpd_factory.fitter import Fitter
from bnlearn_clr._cpd_factory.tables import LogisticCPD
from bnlearn_clr._data.binning import logistic_bins
from bnlearn_clr._estimators import recipes
from bnlearn_clr._estimators.base import NetworkClassifier
from bnlearn_clr._estimators.training import Training, refuse_no_rows
from bnlearn_clr._hill_climber.graph import Graph
from bnlearn_clr._knowledge import checks
from bnlearn_clr._learners.local import class_log_likelihood, fit_local, report_fits


class CLRClassifier(NetworkClassifier):
    """Constrained logistic regression: a network in which every column is a parent of the class.

    It never builds the full table, so it takes many columns. `docs/api.md` describes every
    argument in full.

    Parameters
    ----------
    model : {"auto", "m1", "m1-ordered", "m2", "m2a", "m2b", "m3", "monotone-table", "table"}
    monotone : dict, optional
        Signs, "+" or "-", by column.
    margin : dict, optional
        The least size of each step: `{"probability": e}`, `{"difference": m}` or `{"ratio": a}`.
    interactions : dict or "all", optional
        Synergies and anti-synergies, such as `{("age", "bmi"): "+"}`.
    prior : "auto", float or None
        The strength of the prior; None is maximum likelihood.
    levels, class_order, class_name, categorical, bins, missing, missing_values
    costs, decision, class_prior
        As in `BNCClassifier`.

    Attributes
    ----------
    coef_, intercept_, log_likelihood_, status_, residual_
    network_, dag_, bin_edges_, classes_, class_order_, class_name_
    """

    _KIND = "CLRClassifier"

    def __init__(
        self,
        *,
        model: str = "auto",
        monotone: Mapping[Any, Any] | None = None,
        margin: Mapping[str, Any] | None = None,
        interactions: str | Mapping[Any, Any] | None = None,
        prior: str | float | None = "auto",
        levels: Mapping[Any, Any] | None = None,
        class_order: Any = None,
        class_name: str | None = None,
        categorical: Any = None,
        bins: Mapping[Any, Any] | None = None,
        missing: str = "state",
        missing_values: Mapping[Any, Any] | None = None,
        costs: Any = None,
        decision: str = "most-probable",
        class_prior: Any = None,
    ) -> None:
        self.model = model
        self.monotone = monotone
        self.margin = margin
        self.interactions = interactions
        self.prior = prior
        self.levels = levels
        self.class_order = class_order
        self.class_name = class_name
        self.categorical = categorical
        self.bins = bins
        self.missing = missing
        self.missing_values = missing_values
        self.costs = costs
        self.decision = decision
        self.class_prior = class_prior

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the class's node. A weight counts as that many rows."""
        training = Training.read(self, X, y, sample_weight)
        refuse_no_rows(training.frame, training.declared)
        fitter = self._fitter(training)
        data = fitter.data
        columns = [
            v for v, own in enumerate(data.variables) if v != data.target and not own.ignored
        ]
        graph = Graph.from_arcs(len(data.sizes), [(column, data.target) for column in columns])
        with running(1, None, progress=False) as runner:
            nodes = fit_local(fitter, graph, runner)
            report_fits(fitter, nodes)
        likelihood = class_log_likelihood(data, nodes)
        return self._finish(nodes, fitter, training.names, {"log_likelihood": likelihood})

    @property
    def coef_(self) -> pd.DataFrame:
        """What each level of each column adds to each logit."""
        return self.network_.coefficients(self._logistic_node())

    @property
    def intercept_(self) -> pd.Series:
        """The logits when every column is at its reference level."""
        return self.network_.intercepts(self._logistic_node())

    def _logistic_node(self) -> str:
        cpd = self.network_._node(self.class_name_).cpd
        if not isinstance(cpd, LogisticCPD):
            raise AttributeError(f"The model {cpd.report.model!r} has no coefficients.")
        return self.class_name_

    def _fitter(self, training: Training) -> Fitter:
        names, target = training.names, str(training.names.target)
        signs = training.signs.arcs | {(c, target): s for c, s in training.signs.columns.items()}
        models = dict.fromkeys(names.columns, "table")
        models[target] = checks.choice(self.model, "model", MODELS)
        data, every = training.encode(logistic_bins), {target: set(names.columns)}
        interactions = recipes.read_interactions(self.interactions, data, names, signs, every)
        if others := sorted({*interactions, *(child for _, child in signs)} - {target}):
            raise ValueError(
                f"{others[0]!r} has no parents in a CLRClassifier, so it takes no signs or "
                "interactions. Use BNCClassifier or CPDFactory."
            )
        margins = recipes.read_margins(self.margin, data, names, signs)
        prior = checks.strength(self.prior)
        own = recipes.make_recipes(data, models, signs, interactions, margins, prior, [target])
        own[data.target] = recipes.allow_class_prior(own[data.target], self, data)
        self._check_decisions(data)
        return Fitter(data, own)

    def _check(self, training: Training) -> None:
        self._fitter(training)

    def _results(self) -> dict[str, Any]:
        return {"log_likelihood": self.log_likelihood_}

    def _restore(self, results: Mapping[str, Any]) -> None:
        report = self.network_._node(self.class_name_).cpd.report
        self.log_likelihood_ = float(results["log_likelihood"])
        self.status_, self.residual_ = report.status, report.residual
