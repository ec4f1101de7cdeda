"""Tables for a structure that the user already has."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd
from sklearn.base import BaseEstimator

from bnlearn_clr._core.running import running
from bnlearn_clr._data.frames import as_weights, integer_labels, is_dask
from bnlearn_clr._data.knowledge.names import Names
from bnlearn_clr._data.table import Table, as_table
from bnlearn_clr._estimators.learners.drawing import Drawing
from bnlearn_clr._estimators.learners.given_graph import TableProblem
from bnlearn_clr._network.network import Network


@dataclass(kw_only=True, eq=False, repr=False)
class CPDFactory(BaseEstimator):
    """Fills the tables of a given network, under signs on its arcs.

    Parameters
    ----------
    model : str or dict by node
        As in `CLRClassifier`. "auto" gives a node frequencies, unless it has signs, or three
        parents or more and fewer rows than configurations, not all of them elicited.
    monotone : dict, optional
        Signs on arcs, such as `{("bmi", "bp"): "+"}`.
    margin, interactions, prior, levels, categorical, bins, missing_values, special_values
        As in `CLRClassifier`. A number with more than five values is cut at its quartiles,
        or past a spike at those of its other values.
    missing : {"marginalize", "state"}
        Blanks are summed out by EM unless they are to be a state of their own.
    weighting : {"auto", "counts", "relative"}
        As in `BNCClassifier`.
    expert : Network, pgmpy model, path or dict by node, optional
        Elicited tables, laid out like `Network.table`. A dict may leave out nodes and rows. Their
        states are declared states.
    confidence : float, "auto" or dict by node
        How many rows an elicited table is worth in all, spread evenly over the configurations that
        it gives. "auto" judges that from how well the expert predicts the rows.
    fixed : list of nodes, optional
        These keep the expert's table.
    """

    model: str | Mapping[Any, str] = "auto"
    monotone: Mapping[Any, Any] | None = None
    margin: Mapping[str, Any] | None = None
    interactions: str | Mapping[Any, Any] | None = None
    prior: str | float | None = "auto"
    levels: Mapping[Any, Any] | None = None
    categorical: Any = None
    bins: Mapping[Any, Any] | None = None
    missing: str = "marginalize"
    missing_values: Mapping[Any, Any] | None = None
    special_values: Mapping[Any, Any] | None = None
    weighting: str = "auto"
    expert: Any = None
    confidence: str | float | Mapping[Any, Any] = "auto"
    fixed: Any = None

    def fit_network(self, arcs: Any, data: Any, sample_weight: Any = None) -> Network:
        """Fit a list of arcs, a `networkx.DiGraph`, a pgmpy model or a `Network` to a table.

        With a list, every column is a node. With a graph, its nodes are, and no others; the `sign`
        of each arc holds, and a model's states are declared. A node with no column is hidden, if
        `expert`, `levels` or the model knows it.
        """
        with running(progress=True) as runner:
            problem = self._problem([] if arcs is None else arcs, data, sample_weight)
            return problem.fit(problem.graph, runner)

    def pgmpy_estimator(self) -> Any:
        """Return an estimator for pgmpy's own `model.fit(data, estimator=...)`."""
        from bnlearn_clr._estimators.pgmpy_estimator import FactoryEstimator

        return FactoryEstimator(self)

    def _problem(
        self, arcs: Any, data: Any, sample_weight: Any, *, runs_are_states: bool = False
    ) -> TableProblem:
        """`arcs` is None where they are yet to be learned."""
        if self.expert is not None and _has_nothing(data):
            table, own_names = Table.of(pd.DataFrame(), as_weights(sample_weight, 0)), True
        else:
            table, own_names = as_table(data, sample_weight)
        names = Names(table.columns, None, own_names, integer_labels(data))
        drawing = Drawing.read(arcs, names, vars(self))
        return TableProblem.pose(table, drawing, vars(self), runs_are_states=runs_are_states)


def _has_nothing(data: Any) -> bool:
    """Whether it has neither rows nor columns."""
    if isinstance(data, list | tuple | dict):
        return not data
    return data is None or (not is_dask(data) and getattr(data, "shape", None) == (0, 0))
