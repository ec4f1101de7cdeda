"""The two ways to score a row that the terms cannot, and the rows that each leaves out."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Protocol

import networkx as nx
import numpy as np

from bnlearn_clr._core.graph import Nodes
from bnlearn_clr._core.limits import MAX_EXACT_CONFIGURATIONS
from bnlearn_clr._data.variable import UNKNOWN
from bnlearn_clr._explain.effects import Effects
from bnlearn_clr._explain.sql.elimination import Elimination
from bnlearn_clr._explain.sql.logits import weighing
from bnlearn_clr._explain.sql.steps import chained, clause, passed, select
from bnlearn_clr._network.bayes_net import BayesNet
from bnlearn_clr._terms.log_joint import LogFactor, log_factors, wide_families
from bnlearn_clr._terms.model import TermModel

_LOG_ZERO = -1e5


class Summing(Protocol):
    """It reads the `columns`, and sums over the `unknown` nodes.

    If there are `wide` nodes, a row gets NULL in the case that `left_out` describes.
    """

    factors: list[LogFactor]
    columns: set[int]
    unknown: set[int]
    wide: list[int]
    left_out: str

    def limit(self, codes: Mapping[int, str]) -> str:
        """If there are `wide` nodes, the test that a row must pass."""

    def write(self, sql: Elimination) -> str:
        """Add the steps, and return the SELECT that gives the probabilities as `summed`."""


class OverFactors:
    """Variable elimination, among the factors that can bear on the class."""

    left_out = "it needs summing out, and has a blank or an unseen value in such a node's family"

    def __init__(self, model: TermModel, network: BayesNet) -> None:
        self.target, self.sizes = model.target, [variable.size for variable in network.variables]
        hidden = range(len(model.variables), len(self.sizes))
        self.hidden, never_known = max(hidden, default=None), {model.target, *hidden}
        factors, families = log_factors(model, network), wide_families(model, network)
        scopes, blank = [nodes for nodes, _ in factors], blank_columns(model)

        reached = _joined(self.target, [*scopes, *families.values()], blank | never_known) & blank
        self.wide = [v for v, family in families.items() if reached.intersection(family)]
        self.required = blank & {u for v in self.wide for u in families[v]}
        self.unknown = _joined(self.target, scopes, blank - self.required | never_known)
        self.factors = [
            (tuple(v for v in nodes if self.sizes[v] > 1), np.maximum(table.squeeze(), _LOG_ZERO))
            for nodes, table in factors
            if table.size > 1 and self.unknown.intersection(nodes)
        ]
        self.columns = self.required.union(*(nodes for nodes, _ in self.factors)) - never_known

    def limit(self, codes: Mapping[int, str]) -> str:
        return f"{chained([codes[v] for v in sorted(self.required)])} IS NOT NULL"

    def write(self, sql: Elimination) -> str:
        state = sql.names[self.target]
        shares = sql.shares(sql.scores(self.factors, self.target, self.hidden), [state])
        parts = [f"CASE WHEN {state} = {k} THEN share END" for k in range(self.sizes[self.target])]
        return _means(sql, shares, parts)


class OverCompletions:
    """For a logistic class with independent parents: the terms' mean answer, over every way to
    fill in the blanks. The class's table is never written out."""

    left_out = f"its blanks and unseen values have over {MAX_EXACT_CONFIGURATIONS:,} configurations"

    def __init__(self, effects: Effects, network: BayesNet, columns: set[int]) -> None:
        self.effects, self.columns, self.unknown = effects, columns, columns
        priors = {v: network.nodes[v].cpd.table() for v in sorted(columns)}
        self.factors: list[LogFactor] = [
            ((v,), np.log(np.maximum(prior, 1e-300))) for v, prior in priors.items()
        ]
        self.sizes = {v: len(priors[v]) for v in sorted(columns & blank_columns(effects.model))}
        is_wide = math.prod(self.sizes.values()) > MAX_EXACT_CONFIGURATIONS
        self.wide = [effects.model.target] if is_wide else []

    def limit(self, codes: Mapping[int, str]) -> str:
        bits = [
            f"CASE WHEN {codes[v]} IS NULL THEN {math.log2(size):.9f} ELSE 0 END"
            for v, size in self.sizes.items()
        ]
        return f"{chained(bits)} < {math.log2(MAX_EXACT_CONFIGURATIONS + 0.5):.9f}"

    def write(self, sql: Elimination) -> str:
        names = [sql.names[v] for v in sorted(self.columns)]
        source = sql.shares(sql.completions(self.factors), names)
        for step in weighing(self.effects, sql.names, sql.dialect):
            body = select(passed([*sql.ids, "share"]) | step, source, sql.dialect.fence)
            source = sql.tables.add(body)
        n_classes = self.effects.model.link.n_classes
        return _means(sql, source, [f"share * (weight{k} / total)" for k in range(n_classes)])


def blank_columns(model: TermModel) -> set[int]:
    """Those that some cell leaves unknown."""
    return {
        v
        for v, variable in enumerate(model.variables)
        if v != model.target
        and variable.size > 1
        and UNKNOWN in (variable.coding.blank, variable.coding.other)
    }


def _joined(target: int, scopes: Iterable[Nodes], unknown: Collection[int]) -> set[int]:
    """The target, and the nodes that a path of `unknown` ones leads to."""
    graph = nx.empty_graph([target])
    for nodes in scopes:
        nx.add_path(graph, [v for v in nodes if v in unknown])
    return set(nx.node_connected_component(graph, target))


def _means(sql: Elimination, source: str, parts: Sequence[str]) -> str:
    summed = sql.dialect.packed([f"SUM({part}) / SUM(share)" for part in parts])
    return select(passed(sql.ids) | {"summed": summed}, source, clause("GROUP BY", sql.ids))
