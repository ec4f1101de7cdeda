"""The classifier that learns its structure and its tables."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, Self

import pandas as pd

from bnlearn_clr._core.graph import KINDS
from bnlearn_clr._core.messages import blaming, unknown
from bnlearn_clr._core.running import Runner, running
from bnlearn_clr._data.knowledge import checks
from bnlearn_clr._data.knowledge.knowledge import Knowledge
from bnlearn_clr._estimators.base import NetworkClassifier
from bnlearn_clr._estimators.learners.learner import Fit, Method
from bnlearn_clr._estimators.methods import choose_method
from bnlearn_clr._estimators.options import Options
from bnlearn_clr._estimators.presets import preset_arguments
from bnlearn_clr._estimators.stability import bootstrap_arcs

_TRACE_COLUMNS = ["move", "parent", "child", "gain", "score"]


@dataclass(kw_only=True, eq=False, repr=False)
class BNCClassifier(NetworkClassifier):
    """A Bayesian network classifier. With no arguments it is the most accurate one we have.

    `from_preset` gives the published methods, and a small "scorecard".

    Parameters
    ----------
    monotone : dict, optional
        Signs, "+" or "-", on columns (`{"age": "+"}`) or on arcs (`{("bmi", "bp"): "+"}`).
    levels, bins, missing_values : dict by column, optional
        A column's states in order; its cuts; the values that mean a blank.
    special_values : dict by column, optional
        Codes, such as `{"debt": [-9, -8]}`. Each is a state outside the column's order and sign.
    class_order, class_name, categorical : optional
        The classes from lowest to highest, so that of two the last is the event; the class node's
        name; columns of mere codes.
    missing : {"auto", "state", "marginalize"}
        Whether a blank in training is a state of its own, or is summed out. "auto" makes it a
        state where it is common enough to be learned, and tells the class.
    weighting : {"auto", "counts", "relative"}
        Whether a weight is that many rows, or only the ratios matter. "auto" is relative where the
        weights, or copies of rows, cannot be counts.
    max_columns, max_bins : int, optional
        For a small model: the most columns, which are chosen together for CLL; the most groups of
        each one's values, beside blanks and special values.
    horizon : number or duration, optional
        Predict the event by this time, from `fit(X, event, follow_up=times)`. Rows may be censored.
    structure : "search", "nb", "tan" or arcs
    start : "auto", "empty", "nb", "tan" or arcs
        The graph from which a search begins.
    criterion : {"auto", "cll", "cll-mdl", "loo-cll", "tuned-cll", "likelihood", "mdl", "bdeu"}
    max_parents, required_arcs, forbidden_arcs, perfect
        Limits on the graph. The class counts as a parent.
    tables : {"auto", "local", "tuned", "smooth"}
        Each node fitted alone by `cpd`; tuned together for CLL; or the default's smooth model.
    cpd, margin, interactions, prior, smoothing
        The model of each local table, its constraints and its prior.
    equivalent_sample_size : float
        The prior weight of the "bdeu" score.
    tuning_rows, tuning_iterations, tuning_candidates : int
        For "tuned-cll": its sample, its most iterations, and the moves tuned in each sweep.
    screening, shortlist : int, optional
        For wide data: the candidate parents of each column, and the moves rescored between sweeps.
    costs, decision, class_prior
        A cost matrix (true by predicted); "most-probable" or "median"; the true class frequencies.
    max_time, n_jobs, random_state, progress
        A budget in seconds; threads; the seed of inner splits; a progress bar on a terminal.

    Attributes
    ----------
    network_, method_, method_reason_, dag_, trace_, bin_edges_, classes_, class_order_, class_name_
    """

    _KIND = "BNCClassifier"
    __metadata_request__fit = {"follow_up": True}  # noqa: RUF012

    monotone: Mapping[Any, Any] | None = None
    levels: Mapping[Any, Any] | None = None
    class_order: Any = None
    class_name: str | None = None
    categorical: Any = None
    bins: Mapping[Any, Any] | None = None
    missing: str = "auto"
    missing_values: Mapping[Any, Any] | None = None
    special_values: Mapping[Any, Any] | None = None
    weighting: str = "auto"
    max_columns: int | None = None
    max_bins: int | None = None
    horizon: Any = None
    structure: Any = "search"
    start: Any = "auto"
    criterion: str = "auto"
    max_parents: int | None = None
    required_arcs: Any = None
    forbidden_arcs: Any = None
    perfect: bool = False
    tables: str = "auto"
    cpd: str | Mapping[Any, str] = "auto"
    margin: Mapping[str, Any] | None = None
    interactions: str | Mapping[Any, Any] | None = None
    prior: str | float | None = "auto"
    smoothing: str | float = "auto"
    equivalent_sample_size: float = 10.0
    tuning_rows: int = 200
    tuning_iterations: int = 10
    tuning_candidates: int | None = None
    screening: int | None = None
    shortlist: int | None = None
    costs: Any = None
    decision: str = "most-probable"
    class_prior: Any = None
    max_time: float | None = None
    n_jobs: int | None = None
    random_state: Any = None
    progress: bool = True

    @classmethod
    def from_preset(cls, name: str, **overrides: Any) -> Self:
        """Return a published method such as "tan", or "scorecard", with any arguments changed."""
        for key in overrides:
            if key not in cls._get_param_names():
                raise unknown("argument", key, cls._get_param_names())
        return cls(**preset_arguments(name) | overrides)

    @property
    def trace_(self) -> pd.DataFrame:
        """The search's moves, each with its gain and the score after it."""
        trace = pd.DataFrame(self._results["trace"], columns=_TRACE_COLUMNS)
        return trace.astype({"gain": float, "score": float})

    def arc_stability(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        follow_up: Any = None,
        *,
        n_resamples: int = 50,
    ) -> pd.DataFrame:
        """Refit on bootstrap samples, and tell how often each arc appears.

        `frequency` is the proportion of fits with the arc, and `either_way` that with the arc or
        its reverse. The classifier itself is left as it is.
        """
        return bootstrap_arcs(self, X, y, sample_weight, follow_up, n_resamples)

    def _choose_method(self, knowledge: Knowledge) -> Method:
        options = Options(vars(self), vars(BNCClassifier()), knowledge.names)
        return choose_method(options, knowledge)

    def _running(self, X: Any) -> AbstractContextManager[Runner]:
        with blaming("max_time"):
            seconds = None if self.max_time is None else checks.number(self.max_time, "max_time")
        with blaming("progress"):
            progress = checks.flag(self.progress, "progress")
        with blaming("n_jobs"):
            n_threads = checks.n_threads(self.n_jobs)
        with blaming("random_state"):
            return running(n_threads, seconds, progress, checks.generator(self.random_state))

    def _summarize(self, fit: Fit) -> dict[str, Any]:
        names, trace = fit.network.names, []
        for step in fit.trace:
            kind, u, v = step.move
            trace.append([KINDS[kind], names[u], names[v], step.gain, step.score])
        return {"trace": trace}
