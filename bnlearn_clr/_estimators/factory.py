"""Tables for a structure that the user already has."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from bnlearn_clr._base.running import running
from bnlearn_clr._cpd_factory.fitter import Fitter
from bnlearn_clr._data.binning import quartile_bins
from bnlearn_clr._data.columns import ColumnReader
from bnlearn_clr._data.data import Data
from bnlearn_clr._data.frames import as_frame, as_weights
from bnlearn_clr._estimators import recipes
from bnlearn_clr._estimators.training import read_declarations, refuse_no_rows
from bnlearn_clr._hill_climber.graph import Graph
from bnlearn_clr._knowledge import checks
from bnlearn_clr._knowledge.signs import NamedArc, Names, Signs, read_signs
from bnlearn_clr._learners.local import fit_local, report_fits
from bnlearn_clr._learners.search import refuse_cycle
from bnlearn_clr._network.network import Network


class CPDFactory(BaseEstimator):
    """Fills the tables of a given network, under signs on its arcs.

    Parameters
    ----------
    model : str or dict by node
        As in `CLRClassifier`. "auto" gives a node frequencies, unless it has signs, or three
        parents or more and fewer rows than parent settings.
    monotone : dict, optional
        Signs on arcs, such as `{("bmi", "bp"): "+"}`.
    margin, interactions, prior, levels, categorical, bins, missing_values
        As in `CLRClassifier`. A number with more than five values is cut at its quartiles.
    missing : {"marginalize", "state"}
        Blanks are summed out by EM unless they are to be a state of their own.
    """

    def __init__(
        self,
        *,
        model: str | Mapping[Any, str] = "auto",
        monotone: Mapping[Any, Any] | None = None,
        margin: Mapping[str, Any] | None = None,
        interactions: str | Mapping[Any, Any] | None = None,
        prior: str | float | None = "auto",
        levels: Mapping[Any, Any] | None = None,
        categorical: Any = None,
        bins: Mapping[Any, Any] | None = None,
        missing: str = "marginalize",
        missing_values: Mapping[Any, Any] | None = None,
    ) -> None:
        self.model = model
        self.monotone = monotone
        self.margin = margin
        self.interactions = interactions
        self.prior = prior
        self.levels = levels
        self.categorical = categorical
        self.bins = bins
        self.missing = missing
        self.missing_values = missing_values

    def fit_network(self, arcs: Any, data: Any, sample_weight: Any = None) -> Network:
        """Fit a list of arcs, a `networkx.DiGraph` or a pgmpy model to a table.

        With a list, every column is a node. With a graph, its nodes are, and no others.
        """
        frame, own_names = as_frame(data)
        names = Names(tuple(frame.columns), None, own_names)
        named_arcs, signs = names.arcs(arcs, "arcs"), read_signs(self.monotone, names)
        if hasattr(arcs, "nodes"):
            frame = frame[[names.node(node, "the graph") for node in arcs.nodes()]]
        _refuse_stray_signs(signs, named_arcs)
        declared, weights = (
            read_declarations(self, names, signs),
            as_weights(sample_weight, len(frame)),
        )
        refuse_no_rows(frame, declared)
        kept = np.flatnonzero(weights)
        reader = ColumnReader(declared, quartile_bins, np.zeros(len(kept), int), weights[kept])
        columns = [reader.learn(str(name), column) for name, column in frame.iloc[kept].items()]
        if not columns:
            raise ValueError("The graph has no nodes.")
        rows = Data.from_columns(columns, reader.weights)
        numbered = [(rows.numbers[u], rows.numbers[v]) for u, v in named_arcs]
        refuse_cycle(rows, numbered)
        graph = Graph.from_arcs(len(columns), numbered)
        fitter = self._fitter(rows, graph, names, signs)
        with running(1, None, progress=True) as runner:
            nodes = fit_local(fitter, graph, runner)
            report_fits(fitter, nodes)
        return Network(nodes)

    def pgmpy_estimator(self) -> Any:
        """Return an estimator for pgmpy's own `model.fit(data, estimator=...)`."""
        from bnlearn_clr._estimators.pgmpy_estimator import FactoryEstimator

        return FactoryEstimator(self)

    def _fitter(self, data: Data, graph: Graph, names: Names, signs: Signs) -> Fitter:
        nodes = list(data.numbers)
        parents = {nodes[v]: {nodes[u] for u in own} for v, own in enumerate(graph.parents)}
        interactions = recipes.read_interactions(
            self.interactions, data, names, signs.arcs, parents
        )
        for child, terms in interactions.items():
            for name in {name for term in terms for name in term.parents} - parents.get(
                child, set()
            ):
                raise ValueError(f"An interaction of {child!r} names {name!r}, which is no parent.")
        sparse = [
            nodes[v]
            for v, own in enumerate(graph.parents)
            if len(own) >= 3 and math.prod(data.shape(own)) > data.weights.sum()
        ]
        models, prior = (
            recipes.read_models(self.model, names, "model"),
            checks.strength(self.prior),
        )
        margins = recipes.read_margins(self.margin, data, names, signs.arcs)
        own = recipes.make_recipes(data, models, signs.arcs, interactions, margins, prior, sparse)
        return Fitter(data, own)


def _refuse_stray_signs(signs: Signs, arcs: list[NamedArc]) -> None:
    for column in signs.columns:
        raise ValueError(
            f"CPDFactory takes signs on arcs only: write ({column!r}, child), not {column!r}."
        )
    for parent, child in sorted(set(signs.arcs) - set(arcs)):
        raise ValueError(f"monotone signs the arc {parent} -> {child}, which the structure lacks.")
