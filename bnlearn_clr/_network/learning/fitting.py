"""Fitting a network so that it can go on learning: the first rows and later ones take one path."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from bnlearn_clr._core.graph import Graph
from bnlearn_clr._core.messages import InputError, listing, warn
from bnlearn_clr._core.running import Runner, running
from bnlearn_clr._cpd_factory.confidence import judged_specs
from bnlearn_clr._cpd_factory.cpd import CPD
from bnlearn_clr._cpd_factory.factory import Factory
from bnlearn_clr._cpd_factory.sampled import refuse_sample
from bnlearn_clr._cpd_factory.specs import spec_for_rows
from bnlearn_clr._cpd_factory.wide import kept
from bnlearn_clr._data.columns import Declarations
from bnlearn_clr._data.data import Counts, Dataset
from bnlearn_clr._data.rows import Rows
from bnlearn_clr._data.table import Table, read_table
from bnlearn_clr._data.variable import Variable
from bnlearn_clr._network.bayes_net import BayesNet
from bnlearn_clr._network.diagnostics import warn_of_local_fits
from bnlearn_clr._network.expert_report import warn_of_expert
from bnlearn_clr._network.inference.em import fit_families, observed_counts
from bnlearn_clr._network.inference.hidden import never_shown, undefined_nodes
from bnlearn_clr._network.learning.recipe import Recipe, recipe_of
from bnlearn_clr._network.node import Node


def nodes_of(
    factory: Factory, graph: Graph, cpds: Sequence[CPD], counts: Sequence[Counts]
) -> tuple[Node, ...]:
    return tuple(
        Node(factory.data.variables[v], own, factory.family(v, own).signs, cpds[v], counts[v])
        for v, own in enumerate(graph.parents)
    )


def fit_with_recipe(
    factory: Factory, graph: Graph, runner: Runner, weighting: str, earlier: BayesNet | None = None
) -> BayesNet:
    """Fit the factory's rows, together with those that an `earlier` network has counted."""
    data, families = factory.data, list(enumerate(graph.parents))
    before = None if earlier is None else recipe_of(earlier)
    counted = [] if earlier is None else [node.counts for node in earlier.nodes]
    observed = list(map(kept, observed_counts(factory, graph, before.observed if before else ())))
    n_rows = factory.total + (counted[0].weights.sum() if counted else 0)
    asked = [factory.family(*own) for own in families]
    asked = [replace(family, spec=spec_for_rows(family, n_rows)) for family in asked]
    factory = Factory(data, judged_specs(asked, observed))
    undefined = undefined_nodes(factory, graph, counted)
    cpds, counts = fit_families(factory, graph, runner, earlier=counted, hidden=undefined)
    hidden = set(never_shown(data))
    if before and counted[0].weights.any():
        hidden &= before.hidden
    recipe = Recipe(tuple(factory.specs), tuple(observed), frozenset(hidden), weighting)
    network = BayesNet(nodes_of(factory, graph, cpds, counts), recipe)
    warn_of_local_fits(factory, network)
    warn_of_expert(network)
    return network


def _as_rows(table: Any) -> Any:
    """A Series, or a mapping of single values, is one row."""
    is_row = isinstance(table, Mapping) and all(map(pd.api.types.is_scalar, table.values()))
    return [dict(table)] if (is_row and table) or isinstance(table, pd.Series) else table


def update(network: BayesNet, given: Any, sample_weight: Any) -> BayesNet:
    for node in network.nodes:
        refuse_sample(node.counts, node.variable.name, "fit it again to the old and the new rows")
    recipe, graph = recipe_of(network), Graph(tuple(node.parents for node in network.nodes))
    with running(progress=True) as runner:
        table = read_table(_as_rows(given), sample_weight)[0]
        _check_columns(network, recipe, table.columns)
        data = _encoded(table, [node.variable for node in network.nodes], recipe.weighting)
        return fit_with_recipe(
            Factory(data, recipe.specs), graph, runner, recipe.weighting, network
        )


def _check_columns(network: BayesNet, recipe: Recipe, columns: Sequence[str]) -> None:
    absent = [name for name in network.names if name not in columns]
    if len(absent) == len(network.names):
        raise ValueError(f"The rows have none of the nodes, which are {listing(network.names)}.")
    if needed := [name for name in absent if network.numbers[name] not in recipe.hidden]:
        raise InputError(
            f"The rows have no column for {listing(needed)}. If it was not recorded, add it as a "
            "blank column.",
            column=needed[0],
        )
    if absent and not network.nodes[0].counts.weights.any():
        warn(f"The rows have no column for {listing(absent)}. Such a node is hidden.")


def _encoded(table: Table, variables: Sequence[Variable], weighting: str) -> Dataset:
    declared = Declarations(
        missing_values={own.name: own.missing_values for own in variables},
        special_values={own.name: own.special_values for own in variables},
        weighting=weighting,
    )
    rows = Rows.of(table.select([own.name for own in variables]), declared)
    columns = rows.columns
    return rows.encode([(own, own.encode(columns[own.name])) for own in variables])
