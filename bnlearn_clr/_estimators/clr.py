"""The classifier that is one constrained logistic node."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from bnlearn_clr._core.messages import blaming
from bnlearn_clr._cpd_factory.logistic_cpd import LogisticCPD
from bnlearn_clr._cpd_factory.models import MODELS
from bnlearn_clr._data.knowledge import checks
from bnlearn_clr._data.knowledge.knowledge import Knowledge
from bnlearn_clr._estimators.base import NetworkClassifier
from bnlearn_clr._estimators.learners.learner import Fit, Method
from bnlearn_clr._estimators.learners.logistic import LogisticLearner


@dataclass(kw_only=True, eq=False, repr=False)
class CLRClassifier(NetworkClassifier):
    """Constrained logistic regression: a network in which every column is a parent of the class.

    It never builds the full table, so it takes many columns.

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
    levels, class_order, class_name, categorical, bins, missing, missing_values, special_values
    weighting, costs, decision, class_prior
        As in `BNCClassifier`.

    Attributes
    ----------
    coef_, intercept_, log_likelihood_, status_, residual_
    network_, method_, method_reason_, dag_, bin_edges_, classes_, class_order_, class_name_
    """

    _KIND = "CLRClassifier"
    _FITS_NO_ROWS = True  # the prior alone gives a table

    model: str = "auto"
    monotone: Mapping[Any, Any] | None = None
    margin: Mapping[str, Any] | None = None
    interactions: str | Mapping[Any, Any] | None = None
    prior: str | float | None = "auto"
    levels: Mapping[Any, Any] | None = None
    class_order: Any = None
    class_name: str | None = None
    categorical: Any = None
    bins: Mapping[Any, Any] | None = None
    missing: str = "auto"
    missing_values: Mapping[Any, Any] | None = None
    special_values: Mapping[Any, Any] | None = None
    weighting: str = "auto"
    costs: Any = None
    decision: str = "most-probable"
    class_prior: Any = None

    @property
    def coef_(self) -> pd.DataFrame:
        """What each level of each column adds to each logit."""
        return self.network_.coefficients(self._logistic_node())

    @property
    def intercept_(self) -> pd.Series:
        """The logits when every column is at its reference level."""
        return self.network_.intercepts(self._logistic_node())

    @property
    def log_likelihood_(self) -> float:
        """Of the training rows' classes."""
        return float(self._results["log_likelihood"])

    @property
    def status_(self) -> str:
        """How the solver ended, as in `Network.fit_report`."""
        return self.network_._net.node(self.class_name_).cpd.report.status

    @property
    def residual_(self) -> float:
        """How far from the optimum it may have ended."""
        return self.network_._net.node(self.class_name_).cpd.report.residual

    def _logistic_node(self) -> str:
        cpd = self.network_._net.node(self.class_name_).cpd
        if not isinstance(cpd, LogisticCPD):
            raise AttributeError(f"The model {cpd.report.model!r} has no coefficients.")
        return self.class_name_

    def _choose_method(self, knowledge: Knowledge) -> Method:
        with blaming("model"):
            model = checks.choice(self.model, "model", MODELS)
        with blaming("prior"):
            learner = LogisticLearner(model, checks.strength(self.prior))
        return Method("logistic", learner.describe(), learner)

    def _summarize(self, fit: Fit) -> dict[str, Any]:
        return {"log_likelihood": fit.log_likelihood}
